import { lastReply } from "../conversation/conversation.ts";
import { chanceOfWarm, coldness } from "../cost/cache.ts";
import { scaleOf, shownTokens } from "../cost/token-counter.ts";
import { type Rates, RECENT_MESSAGES, ratesAt } from "../model/profile.ts";
import { type PlanInput, sizeOf } from "../state/plan-input.ts";
import { firstThinking } from "./strategies/fold-steps.ts";

/** The price of changing the request that is about to be sent. */
export interface RewritePrices {
	readonly rates: Rates;
	/** The provider's tokens for each estimated one. */
	readonly scale: number;
	/** The provider's tokens in the next request that the cache will not serve, as it stands. */
	readonly uncached: number;
	/** Dollars lost by changing the message at `index` and later ones so that they shrink by `saving` estimated tokens. */
	readonly of: (index: number, saving: number) => number;
}

/** The first message that decisions already taken will change in this request. */
function firstChanged({ branch, transcript }: PlanInput): number {
	if (branch.cache.changed === "all") return 0;
	let first = Infinity;
	for (const id of branch.cache.changed) first = Math.min(first, transcript.indexOf.get(id) ?? Infinity);
	return first;
}

/** `later` prices a change made on the next request, which finds the cache warm however it is now. */
export function rewritePrices(input: PlanInput, when: "now" | "later" = "now"): RewritePrices {
	const { branch, transcript, profile, now } = input;
	const { counter, cache } = branch;
	const rates = ratesAt(profile, sizeOf(input));
	const scale = scaleOf(counter);
	const before = [0];
	for (const one of transcript.stored) before.push((before.at(-1) ?? 0) + (one ? shownTokens(counter, one.id) : 0));

	const mark = input.breakpointHeld ? (transcript.indexOf.get(cache.breakpoint ?? "") ?? Infinity) : Infinity;
	// Where stale thinking must be left out, any change reaches back to the first thinking block.
	const reach = profile.reasoning === "refused" ? firstThinking(input) : Infinity;
	const reused = (index: number): number => {
		const first = Math.min(index, reach);
		if (profile.cache === "prefix") return before[first] ?? 0;
		if (profile.cache === "recent")
			return transcript.messages.length - first < RECENT_MESSAGES ? (before[first] ?? 0) : 0;
		return first > mark ? (before[mark + 1] ?? 0) : 0;
	};
	let cached = before.at(-1) ?? 0;
	if (when === "now") {
		const changed = firstChanged(input);
		const answered = transcript.indexOf.get(lastReply(branch.conversation)?.id ?? "") ?? 0;
		cached = changed < answered ? reused(changed) : (before[answered] ?? 0);
		if (coldness(cache, profile, now)) cached = 0;
	}
	const odds = when === "now" ? chanceOfWarm(cache, profile, now) : 1;
	return {
		rates,
		scale,
		uncached: scale * ((before.at(-1) ?? 0) - cached),
		of: (index, saving) => odds * scale * Math.max(0, cached - reused(index) - saving) * (rates.miss - rates.hit),
	};
}
