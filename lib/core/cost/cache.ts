import type { Counts } from "../base/tokens.ts";
import { type Item, isStep, type StoredMessage } from "../conversation/item.ts";
import type { ModelProfile } from "../model/profile.ts";
import type { TokenCounter } from "./token-counter.ts";

export type Cold = "first request" | "model changed" | "compacted" | "cache expired";

/** Calling a warm cache cold costs a whole rewrite; the opposite mistake only delays a prune. */
const ASSUMED_LIFE_MS = 3_600_000;
/** A cache of the kind "recent" looks back this many endings: user messages, and the last results of steps. */
const RECENT_ENDINGS = 20;

/** What can be known of the provider's prompt cache. Nothing reports it, so it is inferred from the session. */
export class Cache {
	/** The last request that got a reply. A refresh by Pi's cache warming moves its time. */
	last?: { model: string; time: number; tokens: number; cached: boolean };
	/** Where that request had our breakpoint. */
	breakpoint?: string;
	/** What has changed since that request: by a compaction, and by our decisions. */
	compacted = false;
	changed: Set<string> | "all" = new Set();
	/** The provider has refused a request over its cache marks, so we add none. */
	breakpointRefused = false;
	/** The longest pause that this model's cache has outlived, and the shortest longer one that has emptied it. */
	#outlivedMs = 0;
	#lostMs = Infinity;
	/** The indexes of the items with which requests ended, as far as the text up to there is still the same. */
	#ends: number[] = [];

	get isRewritten(): boolean {
		return this.changed === "all" || this.changed.size > 0;
	}

	/** Whether the next request begins with the whole of the last. */
	get isContinued(): boolean {
		return !this.isRewritten && !this.compacted;
	}

	/** The chance that the cache has outlived a pause until `time`. Past the life that it is known to have, that fades. */
	chanceOfWarm(profile: ModelProfile, time: number): number {
		const life = profile.lifetimeMs ?? Math.max(profile.leastLifeMs, this.#outlivedMs);
		const pause = time - (this.last?.time ?? time);
		return pause > life ? life / (2 * pause) : 1;
	}

	/** Why a request sent at `time` would miss the cache even without us, if it would. */
	coldness(profile: ModelProfile, time: number, compacted = this.compacted): Cold | undefined {
		if (!this.last) return "first request";
		if (this.last.model !== profile.answeredBy) return "model changed";
		if (compacted) return "compacted";
		const isSure = profile.lifetimeMs !== undefined || time - this.last.time >= Math.min(this.#lostMs, ASSUMED_LIFE_MS);
		return isSure && this.chanceOfWarm(profile, time) < 1 ? "cache expired" : undefined;
	}

	/** Whether it would have served the last request again. A rewrite that finds not even the system prompt says no. */
	wasWarm(profile: ModelProfile, time: number, { cacheRead }: Counts): boolean {
		const isEmpty = cacheRead === 0 && this.chanceOfWarm(profile, time) < 1;
		return Boolean(this.last?.cached) && !isEmpty && !this.coldness(profile, time, false);
	}

	/** The ids of the messages at which a cache of the kind "recent" would find an entry. */
	recentEntries(items: readonly Item[], counter: TokenCounter): string[] {
		const shown = items.filter(({ first }) => counter.shownTokens(first.id) > 0);
		const endings = shown.filter((item) => item.results.length > 0 || !isStep(item));
		const found = endings.slice(-RECENT_ENDINGS).filter(({ first }) => this.#ends.includes(first.itemIndex));
		return found.map(({ first, results }) => (results.at(-1) ?? first).id);
	}

	noteWarming(time: number): void {
		if (this.last) this.last.time = time;
	}

	noteCompaction(): void {
		this.compacted = true;
	}

	noteChange(messages: readonly StoredMessage[] | "all"): void {
		this.#ends = this.#ends.filter((end) => messages !== "all" && messages.every(({ itemIndex }) => end < itemIndex));
		if (messages === "all") this.changed = "all";
		else if (this.changed !== "all") this.changed = this.changed.union(new Set(messages.map(({ id }) => id)));
	}

	noteError(message: string): void {
		if (/cache_?(?:control|point)/i.test(message)) this.breakpointRefused = true;
	}

	/** Moves on to an answered request that ended with the item `end`, and learns whether the cache outlived a pause. */
	noteRequest(profile: ModelProfile, time: number, usage: Counts, breakpoint: string | undefined, end: number): void {
		this.#ends = this.coldness(profile, time) ? [end] : [...this.#ends.slice(-RECENT_ENDINGS), end];
		const { sent, cacheRead, cacheWrite } = usage;
		const last = this.last?.model === profile.answeredBy ? this.last : undefined;
		if (!last) [this.#outlivedMs, this.#lostMs] = [0, Infinity];
		else if (cacheRead > last.tokens / 2) {
			this.#outlivedMs = Math.max(this.#outlivedMs, time - last.time);
			if (time - last.time >= this.#lostMs) this.#lostMs = Infinity;
		} else if (last.cached && this.chanceOfWarm(profile, time) < 1 && (cacheRead === 0 || this.isContinued)) {
			this.#lostMs = Math.min(this.#lostMs, time - last.time);
		}
		const cached = cacheRead + cacheWrite > 0 || Boolean(last?.cached);
		this.last = { model: profile.answeredBy, time, tokens: sent, cached };
		this.breakpoint = breakpoint;
		this.compacted = false;
		this.changed = new Set();
	}
}
