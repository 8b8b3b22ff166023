import type { Policy } from "../config/policy.ts";
import { coldness, isRewritten } from "../cost/cache.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { sizeOf } from "../state/plan-input.ts";
import type { RewritePrices } from "./rewrite.ts";
import type { Proposal } from "./strategies/strategy.ts";

/** Either the prunes to commit and why, or how far the waste so far has come toward the price of a rewrite. */
export type Verdict =
	| { readonly commit: readonly Proposal[]; readonly why: string }
	| { readonly commit?: undefined; readonly waste: number; readonly price: number };

export function savingOf(proposals: readonly Proposal[]): number {
	return proposals.reduce((sum, { saving }) => sum + saving, 0);
}

/** The message that a proposal changes. */
export function placeOf({ transcript }: PlanInput, { call, prune }: Proposal): number {
	return transcript.indexOf.get(prune.by === "failed" ? (call.replyId ?? "") : call.id) ?? 0;
}

export function clears({ lineMargin }: Policy, line: number, size: number, saving: number): boolean {
	return size > (1 - lineMargin) * line && size - saving < Math.min(size, line) - lineMargin * line;
}

function reasonForAll(input: PlanInput, saving: number): string | undefined {
	const { config, policy, branch, profile, now } = input;
	const size = sizeOf(input);
	if (config.timing.mode === "immediate") return "immediate mode";
	if (clears(policy, profile.compaction.above, size, saving)) return "window nearly full";
	if (profile.tiers.some(({ above }) => clears(policy, above, size, saving))) return "dearer price tier";
	return coldness(branch.cache, profile, now);
}

/**
 * Waiting wastes a read of the pending text on every request; committing costs a rewrite once. Nobody knows how long
 * the session will last, so we commit when the waste has reached the price: at worst about twice the best choice.
 * A batch may leave out the oldest prunes, where the cache before them is worth more than they are.
 */
export function timing(input: PlanInput, pending: readonly Proposal[], prices: RewritePrices): Verdict {
	const why = reasonForAll(input, prices.scale * savingOf(pending));
	if (why) return { commit: pending, why };

	const { conversation, cache } = input.branch;
	const rewriting = isRewritten(cache);
	const midTurn = conversation.turnStarts.at(-1) !== conversation.step && input.profile.reasoning !== "free";
	const reluctance =
		(midTurn ? input.policy.midTurnReasoning : 1) * (input.profile.lifetimeMs ? 1 : input.policy.chanceOfPause);
	const least = rewriting ? 0 : input.policy.leastPriceInReads * sizeOf(input) * prices.rates.hit;
	const newestFirst = pending
		.map((proposal) => ({ proposal, place: placeOf(input, proposal) }))
		.sort((a, b) => b.place - a.place);
	let best = { count: 0, waste: 0, price: Infinity };
	let saving = 0;
	let waste = 0;
	for (const [index, { proposal, place }] of newestFirst.entries()) {
		saving += proposal.saving;
		waste += proposal.saving * prices.scale * (conversation.step - proposal.since + 1) * prices.rates.hit;
		const price = Math.max(least, prices.of(place, saving)) * reluctance;
		if (waste - price >= best.waste - best.price) best = { count: index + 1, waste, price };
	}
	if (best.waste < best.price) return best;
	const commit = newestFirst.slice(0, best.count).map(({ proposal }) => proposal);
	return { commit: commit.reverse(), why: rewriting ? "already rewriting" : "savings repay the rewrite" };
}
