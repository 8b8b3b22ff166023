import { avoidsDearerTier, beatsCompacting, clears } from "./line.ts";
import type { Pending } from "./pending.ts";
import type { PlanInput } from "./plan-input.ts";
import type { Proposal } from "./strategies/strategy.ts";

/** Either the proposals to commit and why, or why they wait. */
export interface Verdict {
	readonly commit?: readonly Proposal[];
	readonly why: string;
	/** How far the waste so far has come toward the price of a rewrite, where that is what they wait for. */
	readonly progress?: number;
}

function reasonForAll(input: PlanInput, { tokens, price }: Pending): string | undefined {
	const { config, policy, cache, profile, now, size } = input;
	const { enabled, above } = profile.compaction;
	if (config.timing.mode === "immediate") return "immediate mode";
	// With compaction on, Pi asks us at its line. Its estimate can be far too low, so the window is watched as well.
	if (enabled ? size() > (above + 3 * profile.window) / 4 : clears(policy, above, size(), tokens))
		return "window nearly full";
	if (avoidsDearerTier(input, tokens, price)) return "dearer price tier";
	return input.protection.backOff.debt > 0 ? undefined : cache.coldness(profile, now);
}

/**
 * Waiting wastes a read of the pending text on every request; committing costs a rewrite once. Nobody knows how long
 * the session will last, so we commit when the waste has reached the price: at worst about twice the best choice.
 * A batch may leave out the oldest proposals, where the cache before them is worth more than they are.
 */
export function timing(input: PlanInput, pending: Pending): Verdict {
	const why = reasonForAll(input, pending);
	if (why) return { commit: pending.proposals, why };

	const { policy, profile, conversation, counter, cache, protection } = input;
	const { prices } = pending;
	const midTurn = conversation.turnStarts.at(-1) !== conversation.step && profile.reasoning !== "free";
	const reluctance = midTurn ? policy.midTurnReasoning : 1;
	const least = cache.isRewritten ? 0 : policy.leastPriceInReads * input.size() * prices.rates.hit;
	// The sort is stable, so a fold comes after the prunes within it, and is never committed without them.
	const newestFirst = pending.proposals.toSorted((a, b) => b.place - a.place);
	let best = { count: 0, saving: 0, waste: 0, price: Infinity, value: -Infinity };
	let saving = 0;
	let waste = 0;
	const perToken = counter.scale * prices.rates.hit;
	for (const [index, proposal] of newestFirst.entries()) {
		saving += proposal.saving;
		waste += proposal.saving * (conversation.step - proposal.since + 1) * perToken;
		const price = Math.max(least, prices.of(proposal.place, saving)) * reluctance + protection.backOff.debt;
		const value = waste + policy.requestsAhead * saving * perToken - price;
		if (value >= best.value) best = { count: index + 1, saving, waste, price, value };
	}
	if (best.waste < best.price) {
		const progress = best.waste / best.price;
		const share = Math.floor(100 * progress);
		return { why: `the reads they would have saved cover only ${share}% of a cache rewrite`, progress };
	}
	if (best.price > 0 && !beatsCompacting(input, prices.rates, counter.scale * best.saving, best.price)) {
		return { why: "a compaction will come before a cache rewrite could repay" };
	}
	const commit = newestFirst.slice(0, best.count).reverse();
	return { commit, why: cache.isRewritten ? "already rewriting" : "savings repay the rewrite" };
}
