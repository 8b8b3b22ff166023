// The one decision about what a compaction takes, and the one function that carries it out.

import { sumOf } from "../base/messages.ts";
import { storedTokens, textTokens } from "../base/tokens.ts";
import { cutKeeping, type Item, isStep, type StoredMessage } from "../conversation/item.ts";
import { EARLY } from "../cost/token-counter.ts";
import type { Batch } from "../edits/decision.ts";
import { beatsCompacting, clears } from "../pruning/line.ts";
import { batchOf, type Pending, pendingIn } from "../pruning/pending.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { digestBudget, fixedTokens, leftInWindow, lineOf, recentBudget } from "../pruning/room.ts";
import { STUB_TOKENS } from "../pruning/strategies/strategy.ts";
import { type Cut, type DigestCompaction, writeDigest } from "./digest.ts";
import { firstLimit, isNearlyDue, type Limit, limitReached, piCanCompact, storedContext } from "./limits.ts";
import { pinsBefore } from "./pins.ts";

/**
 * Why Pi compacts by itself. Its check at "pi's line" also comes out so when we say that a compaction is due. It takes
 * some rate limits for an overflow. Its `/compact` needs no plan.
 */
export type Moment = "pi's line" | "overflow" | "rate limit";
export type Reason = Limit["reason"] | "overflow" | "rate limit" | "asked";

export interface DigestPlan {
	readonly do: "digest";
	readonly cut: Cut;
	readonly reason: Reason;
	/** The digest, where it had to be written to decide. */
	readonly written?: DigestCompaction;
}

export type CompactionPlan =
	/** Pi is not to compact either. */
	| { readonly do: "nothing" }
	/** Pruning makes enough room. */
	| { readonly do: "batch"; readonly batch: Batch }
	| DigestPlan
	/** Pi's summariser compacts, or another extension does. */
	| { readonly do: "ask pi" };

/** Why `/dcp compact` would do no good. */
export type Unplanned = "all is recent" | "pi keeps all" | "no gain";

interface SizedCut extends Cut {
	/** The provider's tokens for what follows the digest: the recent messages and the pins. */
	readonly kept: number;
}

const NOTHING = { do: "nothing" } as const;
const ASK_PI = { do: "ask pi" } as const;
/** A compaction that the user asks for must take this share off the request, or it only loses the cache. */
const LEAST_GAIN = 0.05;

const messagesOf = ({ first, results }: Item): StoredMessage[] => [first, ...results];

/** What a message takes up after a compaction, whose first request prunes all that is pending at no cost. */
function sizeOncePruned(
	{ counter, tools, protection }: PlanInput,
	{ proposals }: Pending,
): (one: StoredMessage) => number {
	const isTaken = tools.recall && protection.backOff.debt === 0;
	const leaving = isTaken ? proposals.filter(({ prune }) => prune?.by !== "failed") : [];
	const going = new Set(leaving.flatMap(({ calls }) => calls.map(({ id }) => id)));
	return ({ id }) => counter.scale * (going.has(id) ? STUB_TOKENS : counter.shownTokens(id));
}

/** The room for a digest, in estimated tokens, beside messages that take `kept` of the provider's tokens. */
function digestRoom(input: PlanInput, kept: number): number {
	const { counter } = input;
	const margin = counter.atMost(1);
	const providerTokens = digestBudget(input, margin * kept);
	return providerTokens / (margin * counter.scale);
}

/** The cut before a message, from which on the context takes `recent` tokens. Undefined where nothing lies before it. */
function cutBefore(input: PlanInput, firstKept: StoredMessage | undefined, recent: number): SizedCut | undefined {
	if (!firstKept || firstKept.itemIndex === 0) return undefined;
	const kept = recent + input.counter.scale * pinsBefore(input, firstKept.itemIndex).tokens;
	return { firstKept: firstKept.id, room: digestRoom(input, kept), kept };
}

/** Where a digest would cut. */
function usualCut(input: PlanInput, pending = pendingIn(input)): SizedCut | undefined {
	const { conversation, counter, tuning, profile } = input;
	const items = storedContext(input).flatMap((one) =>
		one.message.role === "toolResult" ? [] : (conversation.itemOf(one.id) ?? []),
	);
	const sizeOf = sizeOncePruned(input, pending);
	const budget = recentBudget(input);
	// What stays must be small unpruned too: Pi copies it for each request, and alone must still be able to compact it.
	const compactable = tuning.storedShare * profile.compaction.above - digestBudget(input, budget);
	const storedBudget = Math.min(compactable, profile.compaction.kept);
	// The newest step or request stays however large it is, since the model has not answered it yet.
	const newest = items.findLastIndex((item) => isStep(item) || item.first.message.role === "user");
	let recent = 0;
	let stored = 0;
	let firstKept: StoredMessage | undefined;
	for (const [at, item] of [...items.entries()].reverse()) {
		const size = sumOf(messagesOf(item), sizeOf);
		stored += counter.scale * sumOf(messagesOf(item), ({ message, tokens }) => storedTokens(message, tokens));
		if (at < newest && (recent + size > budget || stored > storedBudget)) break;
		recent += size;
		firstKept = item.first;
	}
	return cutBefore(input, firstKept, recent);
}

/** Where Pi's own compaction would cut. */
function pisCut(input: PlanInput): SizedCut | undefined {
	const context = storedContext(input);
	const recent = context.slice(cutKeeping(context, input.profile.compaction.kept));
	return cutBefore(input, recent[0], sumOf(recent, sizeOncePruned(input, pendingIn(input))));
}

/** Whether the model has made its newest call twice more since it last learned or tried anything new in this turn. */
function goesInCircles({ conversation }: PlanInput): boolean {
	const ofTurn = conversation.calls.filter(({ turn }) => turn === conversation.turn);
	// Outputs are compared by their size, since they often hold a time or the name of a temporary file.
	const calls = ofTurn.map(({ signature, tokens }) => `${signature} ${tokens}`);
	const lastNew = calls.findLastIndex((call, at) => calls.indexOf(call) === at);
	const repeats = calls.slice(lastNew + 1).filter((call) => call === calls.at(-1));
	return repeats.length >= 2;
}

/** A cut that keeps no message, for when even the newest is too large. It lies at the entry that is last by then. */
function cutOfAll(input: PlanInput): Cut | undefined {
	const { branch, conversation, counter } = input;
	const lastEntry = [...branch.order.keys()].at(-1);
	const hasMessages = storedContext(input).some(({ message, call }) => call || message.role === "user");
	// A model can ask again and again for what did not fit. Without this cut the run ends, as it would in Pi alone.
	if (!lastEntry || !hasMessages || goesInCircles(input)) return undefined;
	const pinned = counter.scale * pinsBefore(input, conversation.items.length).tokens;
	return { firstKept: lastEntry, room: digestRoom(input, pinned), takesAll: true };
}

/** The usual cut, unless what it keeps leaves the model no room to answer. */
function cutThatFits(input: PlanInput): Cut | undefined {
	const usual = usualCut(input);
	const kept = usual?.kept ?? input.size() - fixedTokens(input);
	return leftInWindow(input, kept) > 0 ? usual : cutOfAll(input);
}

/** A digest at this cut if the config wants digests, and otherwise Pi's own compaction. */
function compactionByMode({ config }: PlanInput, cut: Cut | undefined, reason: Reason): CompactionPlan {
	if (!cut || config.compaction.mode === "pi") return ASK_PI;
	return { do: "digest", cut, reason };
}

/** The size of the request after this digest. */
function sizeAfter(input: PlanInput, { kept }: SizedCut, { summary }: DigestCompaction): number {
	return fixedTokens(input) + input.counter.scale * textTokens(summary) + kept;
}

/** At or near the line: a batch if that gets clear of it for less, and otherwise a compaction. */
function makeRoom(input: PlanInput, reason: Reason): CompactionPlan {
	const { tuning, counter, profile, size } = input;
	const pending = pendingIn(input);
	const { proposals, tokens, price, prices } = pending;
	const cut = usualCut(input, pending);
	const helps = clears(tuning, Math.min(size(), lineOf(input)), size(), tokens) && !counter.isTooLargeToLeave(profile);
	if (!helps) return compactionByMode(input, cut, reason);
	const batch = { do: "batch", batch: batchOf(input, proposals, "window nearly full") } as const;
	if (!cut) return batch;
	const written = writeDigest(input, cut);
	if (beatsCompacting(input, prices.rates, tokens, price, sizeAfter(input, cut, written))) return batch;
	const plan = compactionByMode(input, cut, reason);
	return plan.do === "digest" ? { ...plan, written } : plan;
}

function atPisLine(input: PlanInput): CompactionPlan {
	const { counter, ledger, profile } = input;
	const reached = limitReached(input, EARLY);
	if (reached?.reason === "stored size") return compactionByMode(input, usualCut(input), reached.reason);
	// After a failed request, or with no usage, Pi estimates from the unpruned history.
	const isBelowLine = counter.atMost(input.size()) < profile.compaction.above;
	if (!reached && isBelowLine && counter.netRemoved(ledger) > 0) return NOTHING;
	return makeRoom(input, firstLimit(input)?.reason ?? "window");
}

export function planCompaction(input: PlanInput, moment: Moment): CompactionPlan {
	if (input.power().state !== "on") return ASK_PI;
	if (moment === "pi's line") return atPisLine(input);
	return compactionByMode(input, moment === "overflow" ? cutThatFits(input) : pisCut(input), moment);
}

/** The compaction that is due now that a run has ended, if one is. A batch has no need to come early. */
export function planAfterRun(input: PlanInput): CompactionPlan | undefined {
	const plan = isNearlyDue(input) ? atPisLine(input) : undefined;
	return plan?.do === "batch" ? undefined : plan;
}

/** The plan for `/dcp compact`, or why there is none. */
export function planAsked(input: PlanInput, focus?: string): DigestPlan | Unplanned {
	const usual = usualCut(input);
	if (!usual) return "all is recent";
	if (!piCanCompact(input)) return "pi keeps all";
	const cut = { ...usual, focus };
	const written = writeDigest(input, cut);
	if (sizeAfter(input, cut, written) > (1 - LEAST_GAIN) * input.size()) return "no gain";
	return { do: "digest", cut, reason: "asked", written };
}

/**
 * The digest for an overflow that Pi has given up on. The run would end in an error, so it is written whatever the mode.
 * `hasTried` says that a compaction for this window has not been enough.
 */
export function planRescue(input: PlanInput, hasTried: boolean): DigestPlan | undefined {
	if (input.power().state !== "on" || !input.profile.compaction.enabled) return undefined;
	const cut = hasTried ? cutOfAll(input) : cutThatFits(input);
	return cut && { do: "digest", cut, reason: "overflow" };
}

/** Records the plan's batch, or returns its digest. `note` is a second model's, on the steps that leave. */
export function carryOut(
	input: PlanInput,
	plan: CompactionPlan,
	record: (batch: Batch) => void,
	note?: string,
): DigestCompaction | undefined {
	if (plan.do === "batch") record(plan.batch);
	if (plan.do !== "digest") return undefined;
	if (plan.written && !note) return plan.written;
	return writeDigest(input, plan.cut, note);
}
