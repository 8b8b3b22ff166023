import { sumOf } from "../base/messages.ts";
import { type Rates, ratesAt, servedBefore } from "../model/profile.ts";
import { keepingOf } from "./kept.ts";
import type { PlanInput } from "./plan-input.ts";

/** The price of changing the request that is about to be sent. */
export interface RewritePrices {
	readonly rates: Rates;
	/** The provider's tokens in the next request that the cache will not serve, as it stands. */
	readonly uncached: number;
	/** Dollars lost by changing the message at `index` and later ones so that they shrink by `saving` estimated tokens. */
	readonly of: (index: number, saving: number) => number;
	/** Dollars lost by rewriting what is recent or still in use. Every batch has such a part, whenever it comes. */
	readonly ofHeld: () => number;
}

/** The first message that decisions already taken will change in this request. */
function firstChanged({ cache: { changed }, transcript }: PlanInput): number {
	if (changed === "all") return 0;
	return changed.values().reduce((first, id) => Math.min(first, transcript.indexOf.get(id) ?? Infinity), Infinity);
}

/** The first thinking that is still sent, as an index into the transcript. */
export function firstThinking({ counter, transcript }: PlanInput): number {
	const index = transcript.stored.findIndex((one) => one && counter.sizes.get(one.id)?.thinks);
	return index < 0 ? Infinity : index;
}

/** The ids of the messages at which the cache has an entry to resume from. */
export function cacheEntries({ profile, cache, conversation, counter, breakpointHeld }: PlanInput): string[] {
	const recent = profile.cache === "recent" ? cache.recentEntries(conversation.items, counter) : [];
	return breakpointHeld && cache.breakpoint ? [cache.breakpoint, ...recent] : recent;
}

/** The estimated size of the recent steps and of the results in use, before the message at the index `end`. */
function heldTokens(input: PlanInput, end: number): number {
	const { conversation, counter, protection, transcript } = input;
	const { whyKept } = keepingOf(input);
	return sumOf(transcript.stored.slice(0, end), (one) => {
		const tokens = one ? counter.shownTokens(one.id) : 0;
		if (!one || tokens === 0) return 0;
		const isRecent = one.step > conversation.step - protection.patience;
		return isRecent || (one.call && whyKept(one.call)?.as === "needed") ? tokens : 0;
	});
}

export function rewritePrices(input: PlanInput): RewritePrices {
	const { conversation, counter, cache, transcript, profile, now } = input;
	const rates = ratesAt(profile, input.size());
	const { scale } = counter;
	/** At each index of the transcript, the estimated size of all that comes before it. */
	const before = [0];
	for (const one of transcript.stored) before.push((before.at(-1) ?? 0) + (one ? counter.shownTokens(one.id) : 0));

	const entries = cacheEntries(input).flatMap((id) => transcript.indexOf.get(id) ?? []);
	// Where stale thinking must be left out, any change reaches back to the first thinking block.
	const reach = profile.reasoning === "refused" ? firstThinking(input) : Infinity;
	const reusedIfChanged = (index: number): number =>
		before[servedBefore(profile, Math.min(index, reach), entries)] ?? 0;
	const changed = firstChanged(input);
	const { lastReply } = conversation;
	// Without that reply, another extension has changed the request, and nothing is known to be cached.
	const answered = lastReply && transcript.has(lastReply.id) ? transcript.positionOf(lastReply.id) : 0;
	const cachedIfWarm = changed < answered ? reusedIfChanged(changed) : (before[answered] ?? 0);
	const cached = cache.coldness(profile, now) ? 0 : cachedIfWarm;
	const dollarsPerLostToken = cache.chanceOfWarm(profile, now) * scale * (rates.miss - rates.hit);
	return {
		rates,
		ofHeld: () => dollarsPerLostToken * heldTokens(input, answered),
		uncached: scale * ((before.at(-1) ?? 0) - cached),
		of: (index, saving) => dollarsPerLostToken * Math.max(0, cached - reusedIfChanged(index) - saving),
	};
}
