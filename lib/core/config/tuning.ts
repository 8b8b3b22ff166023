import type { Config } from "./schema.ts";

/** The tuning that has no config key. Each field has its reason beside its value in `BALANCED`. */
export type Tuning = typeof BALANCED;

const BALANCED = {
	/** A line is near within this share of it. A batch must win that much room, or another would be due at once. */
	lineMargin: 0.1,
	/** In the middle of a turn, the reasoning that a rewrite loses is still in use. */
	midTurnReasoning: 2,
	/** A refill also costs time, and on some models reasoning. So a warm cache is left alone this long after a batch. */
	stepsBetweenBatches: 25,
	/** Older text that stays is rewritten by this batch or by the next. Waiting spares it only if the session ends first. */
	chanceOfLastBatch: 0.4,
	/** Smaller output can wait for the next full rewrite, so it does not hold our cache breakpoint back. */
	unsettledTokens: 200,

	/** What a compaction drops is priced as if this share of it had to be fetched again. */
	contextLoss: 0.4,

	/** The protected window gives way where it would fill more than this share of the room below Pi's line. */
	protectedShare: 0.5,
	/** Enough of a command to tell what it did, in the line that a digest gives it. */
	targetChars: 60,
	/** A compaction leaves the stored context at most this share of what Pi alone can compact, or the next is soon due. */
	storedShare: 0.45,
	/** Of the room between the system prompt and the line, a compaction leaves these shares to the digest, the recent steps and pins. */
	digestShare: 0.36,
	recentShare: 0.14,
	pinShare: 0.35,
	/** A digest is read again with every request, so it is no larger than this however large the window. */
	mostDigestTokens: 36_000,

	/** Edits of one file come in runs; this many steps without one end the run. */
	editRunSteps: 3,
	/** Output that is likely to be needed again is kept this many times longer than other output. */
	likelyNeeded: 3,
	/** The newest read of a smaller file never ages. By default none is kept: it costs more than the re-reads it spares. */
	keptFileTokens: 0,
	/** A refetch now and then is the price of pruning. So many within `refetchSteps` say that we prune too soon. */
	tooManyRefetches: 3,
	/** When this many steps within `refetchSteps` refetch, what they fetched never ages out again. */
	lastingRefetches: 6,
	refetchSteps: 20,
	/** A small edit changes a few lines of a file. Where fewer than this share recur, a read shows other code. */
	sameLines: 0.8,
	/** Enough of a failed argument to recognise the attempt, and the length from which a cut outweighs its mark. */
	keptChars: 80,
	longChars: 200,

	/** After so many nudges that were not followed, or so many refused calls, a turn gets no more nudges. */
	mostNudges: 4,
	mostRefusals: 3,
	/** A nudge names a span of at least this many tokens. Less is not worth the model's attention. */
	leastSpanTokens: 2000,
	/** A model's summary is priced as this share of what it covers, and as at least so many tokens. */
	summaryShare: 0.1,
	leastSummaryTokens: 1000,
};

/** A preset sets only keys that the first-run file leaves out, so a value in a file is always the user's choice. */
export const PRESETS: Record<Config["preset"], { keys: Record<string, unknown>; tuning: Tuning }> = {
	balanced: { keys: {}, tuning: BALANCED },
	cautious: {
		keys: { turnProtection: { maxSteps: 15 }, strategies: { agedOutput: { steps: 15 } } },
		tuning: { ...BALANCED, likelyNeeded: 2, editRunSteps: 20, keptFileTokens: 2500 },
	},
	aggressive: {
		keys: {
			compaction: { at: 100_000 },
			turnProtection: { maxSteps: 2 },
			strategies: { agedOutput: { steps: 2, minTokens: 20 } },
		},
		tuning: {
			...BALANCED,
			stepsBetweenBatches: 10,
			editRunSteps: 1,
			likelyNeeded: 1,
			targetChars: 24,
			lastingRefetches: 10,
			tooManyRefetches: 5,
		},
	},
};
