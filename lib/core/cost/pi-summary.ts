// What a compaction by Pi's own summariser comes to. No model is asked, so this is an estimate.

import { sumOf } from "../base/messages.ts";
import { summariserTokens } from "../base/tokens.ts";
import { cutKeeping, type StoredMessage } from "../conversation/item.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";

/** Pi's summaries are taken to be this share of what they summarise, up to this size. */
const SUMMARY_SHARE = 0.1;
const SUMMARY_TOKENS = 3000;

export interface PiSummary {
	/** The size of the summary, in the provider's tokens. */
	readonly tokens: number;
	readonly dollars: number;
}

/** One request to the summariser, which reads so many of the provider's tokens. It is never cached. */
export function summaryOfTokens(profile: ModelProfile, read: number): PiSummary {
	const tokens = Math.min(SUMMARY_SHARE * read, SUMMARY_TOKENS);
	const { input, output } = ratesAt(profile, read);
	return { tokens, dollars: read * input + tokens * output };
}

/**
 * Pi's compaction of `messages`, which follow a summary of `previous` tokens. It keeps those from the index `cut` on.
 * Undefined where Pi would find nothing to compact.
 */
export function compactionByPi(
	profile: ModelProfile,
	messages: readonly StoredMessage[],
	previous: number,
	scale: number,
): (PiSummary & { cut: number }) | undefined {
	const cut = cutKeeping(messages, profile.compaction.kept);
	if (cut <= 0) return undefined;
	const read = (from: number, to: number): number =>
		scale * sumOf(messages.slice(from, to), ({ message, tokens }) => summariserTokens(message, tokens));
	// Where the cut splits a turn, Pi summarises the turn's beginning by itself.
	const lastUser = messages.slice(0, cut + 1).findLastIndex(({ message }) => message.role === "user");
	// A turn that began before the last compaction does not count as split.
	const turn = lastUser < 0 ? cut : lastUser;
	const older = turn > 0 ? summaryOfTokens(profile, previous + read(0, turn)) : { tokens: previous, dollars: 0 };
	const recent = summaryOfTokens(profile, read(turn, cut));
	return { cut, tokens: older.tokens + recent.tokens, dollars: older.dollars + recent.dollars };
}
