import type { AssistantMessage } from "@earendil-works/pi-ai";
import { usageOf } from "../base/tokens.ts";
import type { ModelProfile } from "../model/profile.ts";

/** What can be known of the provider's prompt cache. Nothing reports it, so it is inferred from the session. */
export interface Cache {
	/** The last request that got a reply. A refresh by Pi's cache warming moves its time. */
	last: { model: string; time: number; tokens: number; cached: boolean } | undefined;
	compacted: boolean;
	/** What our decisions have changed since that request. */
	changed: Set<string> | "all";
	/** The longest pause that this model's cache has outlived, and the shortest longer one that has emptied it. */
	pauses: { outlivedMs: number; lostMs: number };
	/** Where that request had our breakpoint. */
	breakpoint: string | undefined;
	/** The provider has refused a request over its cache marks, so we add none. */
	breakpointRefused: boolean;
}

export type Cold = "first request" | "model changed" | "compacted" | "cache expired";

/** Calling a warm cache cold costs a whole rewrite; the opposite mistake only delays a prune. */
const ASSUMED_LIFE_MS = 3_600_000;

export function emptyCache(): Cache {
	return {
		last: undefined,
		compacted: false,
		changed: new Set(),
		pauses: { outlivedMs: 0, lostMs: Infinity },
		breakpoint: undefined,
		breakpointRefused: false,
	};
}

export function isRewritten({ changed }: Cache): boolean {
	return changed === "all" || changed.size > 0;
}

/** The chance that the cache has outlived a pause until `time`. Past the life that it is known to have, that fades. */
export function chanceOfWarm({ last, pauses }: Cache, profile: ModelProfile, time: number): number {
	const life = profile.lifetimeMs ?? Math.max(profile.leastLifeMs, pauses.outlivedMs);
	const pause = time - (last?.time ?? time);
	return pause > life ? life / (2 * pause) : 1;
}

export function mayHaveExpired(cache: Cache, profile: ModelProfile, time: number): boolean {
	return chanceOfWarm(cache, profile, time) < 1;
}

/** Why a request sent at `time` would miss the cache even without us, if it would. */
export function coldness(cache: Cache, profile: ModelProfile, time: number): Cold | undefined {
	const { last, compacted, pauses } = cache;
	if (!last) return "first request";
	if (last.model !== profile.answeredBy) return "model changed";
	if (compacted) return "compacted";
	const isSure = profile.lifetimeMs !== undefined || time - last.time >= Math.min(pauses.lostMs, ASSUMED_LIFE_MS);
	return isSure && mayHaveExpired(cache, profile, time) ? "cache expired" : undefined;
}

/** Moves on to the request that `reply` answered, and learns from its usage whether the cache outlived a pause. */
export function noteRequest(cache: Cache, profile: ModelProfile, reply: AssistantMessage): void {
	const { last, pauses } = cache;
	const { sent, cacheRead, cacheWrite } = usageOf(reply);
	const sameModel = last?.model === profile.answeredBy;
	const pause = reply.timestamp - (last?.time ?? 0);
	if (!sameModel) cache.pauses = emptyCache().pauses;
	else if (cacheRead > last.tokens / 2) {
		pauses.outlivedMs = Math.max(pauses.outlivedMs, pause);
		if (pause >= pauses.lostMs) pauses.lostMs = Infinity;
	} else if (
		last.cached &&
		mayHaveExpired(cache, profile, reply.timestamp) &&
		(cacheRead === 0 || !(cache.compacted || isRewritten(cache)))
	) {
		pauses.lostMs = Math.min(pauses.lostMs, pause);
	}
	const cached = cacheRead + cacheWrite > 0 || (sameModel && last.cached);
	cache.last = { model: profile.answeredBy, time: reply.timestamp, tokens: sent, cached };
	cache.compacted = false;
	cache.changed = new Set();
}
