import { coldness, isRewritten } from "./cache.ts";
import type { RewritePrices } from "./rewrite.ts";
import { type Scene, sizeOf } from "./scene.ts";
import type { Proposal } from "./strategies/strategy.ts";

/** Either the prunes to commit and why, or how far the waste so far has come toward the price of a rewrite. */
export type Verdict =
	| { readonly commit: readonly Proposal[]; readonly why: string }
	| { readonly commit?: undefined; readonly waste: number; readonly price: number };

/** A line is near within this share of it. A batch must win that much room, or another would be due at once. */
const MARGIN = 0.1;
/** A rewrite also costs time, and on some models reasoning. It is never priced below this many reads of the context. */
const LEAST_PRICE_IN_READS = 0.5;
/** Pi does not keep a cache of unknown lifetime warm, so waiting keeps the chance that a pause makes the commit free. */
const CHANCE_OF_PAUSE = 1.1;
/** In the middle of a turn, the reasoning that a rewrite loses is still in use. */
const MID_TURN_REASONING = 2;

export function savingOf(proposals: readonly Proposal[]): number {
	return proposals.reduce((sum, { saving }) => sum + saving, 0);
}

/** The message that a proposal changes. */
export function placeOf({ transcript }: Scene, { call, prune }: Proposal): number {
	return transcript.indexOf.get(prune.by === "failed" ? (call.replyId ?? "") : call.id) ?? 0;
}

export function clears(line: number, size: number, saving: number): boolean {
	return size > (1 - MARGIN) * line && size - saving < Math.min(size, line) - MARGIN * line;
}

function reasonForAll(scene: Scene, saving: number): string | undefined {
	const { config, branch, tariff, now } = scene;
	const size = sizeOf(scene);
	if (config.timing.mode === "immediate") return "immediate mode";
	if (clears(tariff.compaction.above, size, saving)) return "window nearly full";
	if (tariff.tiers.some(({ above }) => clears(above, size, saving))) return "dearer price tier";
	return coldness(branch.cache, tariff, now);
}

/**
 * Waiting wastes a read of the pending text on every request; committing costs a rewrite once. Nobody knows how long
 * the session will last, so we commit when the waste has reached the price: at worst about twice the best choice.
 * A batch may leave out the oldest prunes, where the cache before them is worth more than they are.
 */
export function timing(scene: Scene, pending: readonly Proposal[], prices: RewritePrices): Verdict {
	const why = reasonForAll(scene, prices.scale * savingOf(pending));
	if (why) return { commit: pending, why };

	const { history, cache } = scene.branch;
	const rewriting = isRewritten(cache);
	const midTurn = history.turnStarts.at(-1) !== history.step && scene.tariff.reasoning !== "free";
	const reluctance = (midTurn ? MID_TURN_REASONING : 1) * (scene.tariff.lifetimeMs ? 1 : CHANCE_OF_PAUSE);
	const least = rewriting ? 0 : LEAST_PRICE_IN_READS * sizeOf(scene) * prices.rates.hit;
	const newestFirst = pending
		.map((proposal) => ({ proposal, place: placeOf(scene, proposal) }))
		.sort((a, b) => b.place - a.place);
	let best = { count: 0, waste: 0, price: Infinity };
	let saving = 0;
	let waste = 0;
	for (const [index, { proposal, place }] of newestFirst.entries()) {
		saving += proposal.saving;
		waste += proposal.saving * prices.scale * (history.step - proposal.since + 1) * prices.rates.hit;
		const price = Math.max(least, prices.of(place, saving)) * reluctance;
		if (waste - price >= best.waste - best.price) best = { count: index + 1, waste, price };
	}
	if (best.waste < best.price) return best;
	const commit = newestFirst.slice(0, best.count).map(({ proposal }) => proposal);
	return { commit: commit.reverse(), why: rewriting ? "already rewriting" : "savings repay the rewrite" };
}
