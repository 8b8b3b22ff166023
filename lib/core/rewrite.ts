import { coldness, isInDoubt } from "./cache.ts";
import { scaleOf, shownTokens } from "./gauge.ts";
import { cutInputOf } from "./ledger.ts";
import { type Scene, sizeOf } from "./scene.ts";
import { type Rates, ratesAt } from "./tariff.ts";

/** The price of changing the request that is about to be sent. */
export interface RewritePrices {
	readonly rates: Rates;
	/** The provider's tokens for each estimated one. */
	readonly scale: number;
	/** Whether a change to this message still finds the cache entry at our mark. */
	readonly behindMark: (index: number) => boolean;
	/** Dollars lost by changing the message at `index` and later ones so that they shrink by `saving` estimated tokens. */
	readonly of: (index: number, saving: number) => number;
}

/** The first message that decisions already taken will change in this request. */
function firstChanged({ branch, transcript }: Scene): number {
	if (branch.cache.changed === "all") return 0;
	let first = Infinity;
	for (const id of branch.cache.changed) {
		const replyId = cutInputOf(branch.ledger, id) && branch.history.live.get(id)?.call?.replyId;
		first = Math.min(first, transcript.indexOf.get(replyId || id) ?? Infinity);
	}
	return first;
}

/** `later` prices a change made on the next request, which finds the cache warm however it is now. */
export function rewritePrices(scene: Scene, when: "now" | "later" = "now"): RewritePrices {
	const { branch, transcript, tariff, now } = scene;
	const { gauge, cache, ledger } = branch;
	const rates = ratesAt(tariff, sizeOf(scene));
	const scale = scaleOf(gauge);
	const before = [0];
	for (const slot of transcript.slots) before.push((before.at(-1) ?? 0) + (slot ? shownTokens(gauge, slot.id) : 0));

	const mark = scene.markHeld ? (transcript.indexOf.get(ledger.mark ?? "") ?? Infinity) : Infinity;
	const reused = (index: number): number => {
		if (tariff.cache === "prefix") return before[index] ?? 0;
		// Where reasoning must be left out after a change, the change reaches back to the first thinking block.
		return index > mark && tariff.reasoning !== "refused" ? (before[mark + 1] ?? 0) : 0;
	};
	let cached = before.at(-1) ?? 0;
	if (when === "now") {
		const changed = firstChanged(scene);
		const lastReply = transcript.indexOf.get(branch.history.lastReply?.id ?? "") ?? 0;
		cached = changed < lastReply ? reused(changed) : (before[lastReply] ?? 0);
		if (coldness(cache, tariff, now)) cached = 0;
	}
	const odds = when === "now" && isInDoubt(cache, tariff, now) ? 0.5 : 1;
	return {
		rates,
		scale,
		behindMark: (index) => cached > 0 && tariff.cache === "marked" && reused(index) > 0,
		of: (index, saving) => odds * scale * Math.max(0, cached - reused(index) - saving) * (rates.miss - rates.hit),
	};
}
