// The one decision about compaction. Pi's handlers and replay only carry it out.

import { sumOf } from "../base/messages.ts";
import { summariserTokens, textTokens } from "../base/tokens.ts";
import { cutKeeping, type Item, isStep, type StoredMessage } from "../conversation/item.ts";
import { transcriptOf } from "../conversation/transcript.ts";
import { EARLY } from "../cost/token-counter.ts";
import type { Batch } from "../edits/decision.ts";
import { beatsCompacting, clears } from "../pruning/line.ts";
import { batchOf, type Pending, pendingIn } from "../pruning/pending.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { digestBudget, fixedTokens, leftInWindow, lineOf, recentBudget } from "../pruning/room.ts";
import { STUB_TOKENS } from "../pruning/strategies/strategy.ts";
import { type Cut, writeDigest } from "./digest.ts";
import { pinsBefore } from "./pins.ts";

/**
 * "second overflow" is where Pi gives up, since its one compaction was not enough. "asked" is `/dcp compact`. Pi's own
 * `/compact` needs no plan.
 */
export type Moment = "pi's line" | "overflow" | "second overflow" | "end of step" | "end of run" | "asked";

export type CompactionPlan =
	/** At Pi's line, this means that Pi is not to compact either. */
	| { readonly do: "nothing" }
	/** Pruning makes enough room. */
	| { readonly do: "batch"; readonly batch: Batch }
	| { readonly do: "digest"; readonly cut: Cut }
	/** Pi's summariser compacts, or another extension does. */
	| { readonly do: "ask pi" };

interface SizedCut extends Cut {
	/** The provider's tokens for what follows the digest: the recent messages and the pins. */
	readonly kept: number;
}

const NOTHING = { do: "nothing" } as const;
const ASK_PI = { do: "ask pi" } as const;

const messagesOf = ({ first, results }: Item): StoredMessage[] => [first, ...results];

function storedContext({ conversation }: PlanInput): StoredMessage[] {
	return [...conversation.live.values()].filter(({ message }) => message.role !== "compactionSummary");
}

/** Pi asks for no compaction while the stored messages are fewer than it would keep, however large their summary is. */
export function piCanCompact(input: PlanInput): boolean {
	return cutKeeping(storedContext(input), input.profile.compaction.kept) > 0;
}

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
	return digestBudget(input, counter.atMost(kept)) / counter.atMost(counter.scale);
}

/** Where a digest would cut. Undefined where nothing would lie before the cut. */
function cutOf(input: PlanInput, pending: Pending): SizedCut | undefined {
	const { conversation, counter, tuning, profile } = input;
	const items = storedContext(input).flatMap((one) =>
		one.message.role === "toolResult" ? [] : (conversation.itemOf(one.id) ?? []),
	);
	const sizeOf = sizeOncePruned(input, pending);
	const budget = recentBudget(input);
	// What stays must be small unpruned too, so that Pi alone could compact it after an uninstall.
	const storedBudget = tuning.storedShare * profile.compaction.above - digestBudget(input, budget);
	// The newest step or request stays however large it is, since the model has not answered it yet.
	const newest = items.findLastIndex((item) => isStep(item) || item.first.message.role === "user");
	let kept = 0;
	let stored = 0;
	let firstKept: StoredMessage | undefined;
	for (const [at, item] of [...items.entries()].reverse()) {
		const size = sumOf(messagesOf(item), sizeOf);
		stored += counter.scale * sumOf(messagesOf(item), ({ message, tokens }) => summariserTokens(message, tokens));
		if (at < newest && (kept + size > budget || stored > storedBudget)) break;
		kept += size;
		firstKept = item.first;
	}
	if (!firstKept || firstKept.itemIndex === 0) return undefined;
	kept += counter.scale * pinsBefore(input, firstKept.itemIndex).tokens;
	return { firstKept: firstKept.id, room: digestRoom(input, kept), kept };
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

/** A cut that keeps no message, for when even the newest is too large. Call it after a failed reply has been stored. */
function cutOfAll(input: PlanInput): Cut | undefined {
	const { branch, conversation, counter } = input;
	if (!storedContext(input).some(({ message, call }) => call || message.role === "user")) return undefined;
	// A model can ask again and again for what did not fit. Without this cut the run ends, as it would in Pi alone.
	if (goesInCircles(input)) return undefined;
	const pinned = counter.scale * pinsBefore(input, conversation.items.length).tokens;
	return { firstKept: [...branch.order.keys()].at(-1) ?? "", room: digestRoom(input, pinned), takesAll: true };
}

/** The size of the request after a digest at this cut. */
function sizeAfter(input: PlanInput, cut: SizedCut): number {
	const { summary } = writeDigest(input, cut, transcriptOf(input.conversation.unremoved()));
	return fixedTokens(input) + input.counter.scale * textTokens(summary) + cut.kept;
}

/** A digest at this cut if the config wants digests, and otherwise Pi's own compaction. */
function compactionByMode(input: PlanInput, cut: Cut | undefined): CompactionPlan {
	return cut && input.config.compaction.mode === "digest" ? { do: "digest", cut } : ASK_PI;
}

/** At or near the line: a batch if that gets clear of it for less, and otherwise a compaction. */
function makeRoom(input: PlanInput): CompactionPlan {
	const { tuning, counter, profile, size } = input;
	const pending = pendingIn(input);
	const { proposals, tokens, price, prices } = pending;
	const cut = cutOf(input, pending);
	const helps = clears(tuning, Math.min(size(), lineOf(input)), size(), tokens) && !counter.isTooLargeToLeave(profile);
	if (helps && (!cut || beatsCompacting(input, prices.rates, tokens, price, sizeAfter(input, cut)))) {
		return { do: "batch", batch: batchOf(input, proposals, "window nearly full") };
	}
	return compactionByMode(input, cut);
}

/** Why we must compact although Pi has not asked, once the session has reached this share of a limit. */
function whyDue(input: PlanInput, share: number): "stored size" | "line" | undefined {
	const { ledger, counter, profile } = input;
	const { enabled, above } = profile.compaction;
	if (!enabled || input.power().state !== "on") return undefined;
	// Pruning keeps Pi from compacting, so the stored context would grow until Pi alone could no longer compact it.
	if (ledger.hasPruned && counter.isTooLargeToLeave(profile, share)) return "stored size";
	// Pi knows nothing of the user's lower line.
	if (lineOf(input) < above) return input.size() > share * lineOf(input) ? "line" : undefined;
	// Past its own line, Pi does nothing where the digest is most of the request.
	const isNearWindow = input.size() > (share * (above + profile.window)) / 2;
	return isNearWindow && !piCanCompact(input) ? "line" : undefined;
}

/** Whether the end of this step or of this run may bring a compaction. */
export function isNearlyDue(input: PlanInput): boolean {
	return whyDue(input, EARLY) !== undefined;
}

/** Only a batch or a digest can be put in without ending the run. */
function atEndOfStep(input: PlanInput): CompactionPlan {
	const why = whyDue(input, 1);
	// Where another extension wrote the last compaction, the next is left to it too.
	if (!why || input.branch.summarised?.entry.fromHook) return NOTHING;
	const plan = makeRoom(input);
	return plan.do === "ask pi" ? NOTHING : plan;
}

/** A compaction between runs takes Pi's ordinary route. A batch has no need to come early. */
function atEndOfRun(input: PlanInput): CompactionPlan {
	const why = whyDue(input, EARLY);
	if (!why || !piCanCompact(input)) return NOTHING;
	const plan = why === "line" ? makeRoom(input) : compactionByMode(input, cutOf(input, pendingIn(input)));
	return plan.do === "batch" ? NOTHING : plan;
}

function atPisLine(input: PlanInput): CompactionPlan {
	const { counter, ledger, profile } = input;
	// After a failed request, or with no usage, Pi estimates from the unpruned history.
	const isBelowLine = counter.atMost(input.size()) < profile.compaction.above;
	return isBelowLine && counter.netRemoved(ledger) > 0 ? NOTHING : makeRoom(input);
}

function digest(cut: Cut | undefined): CompactionPlan {
	return cut ? { do: "digest", cut } : NOTHING;
}

/** Where Pi's summariser cannot help, the run would end in an error. So a digest is written then, whatever the mode. */
function atOverflow(input: PlanInput): CompactionPlan {
	const usual = cutOf(input, pendingIn(input));
	const kept = usual?.kept ?? input.size() - fixedTokens(input);
	const cut = leftInWindow(input, kept) > 0 ? usual : cutOfAll(input);
	return cut && !piCanCompact(input) ? digest(cut) : compactionByMode(input, cut);
}

export function planCompaction(input: PlanInput, moment: Moment): CompactionPlan {
	if (moment === "end of step") return atEndOfStep(input);
	if (moment === "end of run") return atEndOfRun(input);
	if (input.power().state !== "on") return ASK_PI;
	if (moment === "pi's line") return atPisLine(input);
	if (moment === "overflow") return atOverflow(input);
	if (moment === "asked") return digest(cutOf(input, pendingIn(input)));
	// A second overflow. It also comes here when Pi's compaction is off, and so made no first attempt.
	return input.profile.compaction.enabled ? digest(cutOfAll(input)) : NOTHING;
}
