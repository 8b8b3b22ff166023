import { ratesAt } from "../model/profile.ts";
import { avoidsDearerTier, beatsCompacting, clears } from "./line.ts";
import type { Pending } from "./pending.ts";
import type { PlanInput } from "./plan-input.ts";
import type { Proposal } from "./strategies/strategy.ts";

/** Either the proposals to commit and why, or why they wait. */
export interface Verdict {
	readonly commit?: readonly Proposal[];
	readonly why: string;
}

/** With compaction on, we step in once a request has used this share of the room that Pi keeps for the reply. */
const RESERVE_USED = 0.75;
/** No batch can take out more, or cost less. */
const BEST_CASE = { tokens: Infinity, price: 0 };
const NOT_YET = { why: "pruning would not pay yet: it makes the provider refill its cache" };

function isWindowNearlyFull({ tuning, profile, size }: PlanInput, pendingTokens: number): boolean {
	const { compaction, window } = profile;
	if (!compaction.enabled) return clears(tuning, compaction.above, size(), pendingTokens);
	// Pi asks us at its line, but it can underestimate the context and ask late.
	const reserve = window - compaction.above;
	return size() > compaction.above + RESERVE_USED * reserve;
}

/** Why everything that is pending is committed, whatever has been wasted so far. */
function reasonForAll(input: PlanInput, { tokens, price }: Pick<Pending, "tokens" | "price">): string | undefined {
	const { config, cache, profile, now } = input;
	if (config.timing.mode === "immediate") return "immediate mode";
	if (isWindowNearlyFull(input, tokens)) return "window nearly full";
	if (avoidsDearerTier(input, tokens, price)) return "dearer price tier";
	return input.protection.backOff.debt > 0 ? undefined : cache.coldness(profile, now);
}

function isSoonAfterBatch({ branch, conversation, tuning }: PlanInput): boolean {
	return conversation.step - (branch.batchedAfter?.step ?? -Infinity) < tuning.stepsBetweenBatches;
}

/** Whether a batch must wait whatever is pending, so that a request need not work that out. */
export function isTooSoonForAny(input: PlanInput): boolean {
	const { cache, profile, now } = input;
	const { hit, miss } = ratesAt(profile, input.size());
	const losesCache = cache.isContinued && cache.chanceOfWarm(profile, now) === 1 && miss > hit;
	return losesCache && isSoonAfterBatch(input) && !reasonForAll(input, BEST_CASE);
}

/**
 * Waiting wastes a read of the pending text on every request; committing costs a rewrite once. Nobody knows how long
 * the session will last, so we commit when the waste has reached what waiting can spare of that price.
 * A batch may leave out the oldest proposals, where the cache before them is worth more than they are.
 */
export function timing(input: PlanInput, pending: Pending): Verdict {
	if (isTooSoonForAny(input)) return NOT_YET;
	const why = reasonForAll(input, pending);
	if (why) return { commit: pending.proposals, why };

	const { tuning, profile, conversation, counter, cache, protection } = input;
	const { prices } = pending;
	const midTurn = conversation.turnStarts.at(-1) !== conversation.step && profile.reasoning !== "free";
	const reluctance = midTurn ? tuning.midTurnReasoning : 1;
	// The sort is stable, so a fold comes after the prunes within it, and is never committed without them.
	const newestFirst = pending.proposals.toSorted((a, b) => b.index - a.index);
	let best = { count: 0, saving: 0, waste: 0, price: Infinity, whole: 0 };
	let saving = 0;
	let waste = 0;
	const ofHeld = prices.ofHeld();
	const perToken = counter.scale * prices.rates.hit;
	for (const [nth, proposal] of newestFirst.entries()) {
		saving += proposal.saving;
		waste += proposal.saving * (conversation.step - proposal.since + 1) * perToken;
		const whole = prices.of(proposal.index, saving);
		const ofOlder = Math.max(0, whole - ofHeld);
		const sparedByWaiting = whole - (1 - tuning.chanceOfLastBatch) * ofOlder;
		const price = sparedByWaiting * reluctance + protection.backOff.debt;
		if (waste - price >= best.waste - best.price) best = { count: nth + 1, saving, waste, price, whole };
	}
	const isWarm = cache.chanceOfWarm(profile, input.now) === 1;
	const isTooSoon = isWarm && best.whole > 0 && isSoonAfterBatch(input);
	if (best.waste < best.price || isTooSoon) return NOT_YET;
	if (best.whole > 0 && !beatsCompacting(input, prices.rates, counter.scale * best.saving, best.whole * reluctance)) {
		return { why: "a compaction will soon take them out, at no extra cost" };
	}
	const commit = newestFirst.slice(0, best.count).reverse();
	if (!isWarm) return { commit, why: "the cache has probably expired" };
	return { commit, why: cache.isRewritten ? "the cache is refilled anyway" : "it now saves more than it costs" };
}
