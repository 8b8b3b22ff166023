import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ModelProfile } from "../model/profile.ts";

/** What can be known of the provider's prompt cache. Nothing reports it, so it is inferred from the session. */
export interface Cache {
	/** The last request that got a reply. A refresh by Pi's cache warming moves its time. */
	last: { model: string; time: number; tokens: number; cached: boolean } | undefined;
	compacted: boolean;
	/** What our decisions have changed since that request. */
	changed: Set<string> | "all";
	/** The longest pause that this model's cache has outlived, and whether a pause has ever emptied it. */
	pauses: { outlivedMs: number; lost: boolean };
	/** Where that request had our breakpoint. */
	breakpoint: string | undefined;
	/** The provider has refused a request over its cache marks, so we add none. */
	breakpointRefused: boolean;
}

export type Cold = "first request" | "model changed" | "compacted" | "cache expired";

/** No provider documents a shorter life. */
export const SHORTEST_LIFE_MS = 300_000;
/** Calling a warm cache cold costs a whole rewrite; the opposite mistake only delays a prune. */
const ASSUMED_LIFE_MS = 3_600_000;

export function emptyCache(): Cache {
	return {
		last: undefined,
		compacted: false,
		changed: new Set(),
		pauses: { outlivedMs: 0, lost: false },
		breakpoint: undefined,
		breakpointRefused: false,
	};
}

export function isRewritten({ changed }: Cache): boolean {
	return changed === "all" || changed.size > 0;
}

function provenLife({ pauses }: Cache): number {
	return Math.max(SHORTEST_LIFE_MS, pauses.outlivedMs);
}

/** Why a request sent at `time` would miss the cache even without us, if it would. */
export function coldness(cache: Cache, profile: ModelProfile, time: number): Cold | undefined {
	const { last, compacted, pauses } = cache;
	if (!last) return "first request";
	if (last.model !== profile.model) return "model changed";
	if (compacted) return "compacted";
	const life = profile.lifetimeMs ?? Math.max(provenLife(cache), pauses.lost ? 0 : ASSUMED_LIFE_MS);
	return time - last.time > life ? "cache expired" : undefined;
}

/** The cache is assumed to be warm, but the pause is longer than any that it is known to outlive. */
export function isInDoubt(cache: Cache, profile: ModelProfile, time: number): boolean {
	return profile.lifetimeMs === undefined && time - (cache.last?.time ?? time) > provenLife(cache);
}

/** Moves on to the request that `reply` answered, and learns from its usage whether the cache outlived a pause. */
export function noteRequest(cache: Cache, { model }: ModelProfile, { usage, timestamp }: AssistantMessage): void {
	const { last, pauses } = cache;
	const { input = 0, cacheRead = 0, cacheWrite = 0 } = usage ?? {};
	const sameModel = last?.model === model;
	if (!sameModel) cache.pauses = emptyCache().pauses;
	else if (cacheRead > last.tokens / 2) pauses.outlivedMs = Math.max(pauses.outlivedMs, timestamp - last.time);
	else if (last.cached && !cache.compacted && !isRewritten(cache))
		pauses.lost ||= timestamp - last.time > SHORTEST_LIFE_MS;
	const cached = cacheRead + cacheWrite > 0 || (sameModel && last.cached);
	cache.last = { model, time: timestamp, tokens: input + cacheRead + cacheWrite, cached };
	cache.compacted = false;
	cache.changed = new Set();
}
