import type { Counts } from "../base/tokens.ts";
import { type Item, isStep, type StoredMessage } from "../conversation/item.ts";
import type { ModelProfile } from "../model/profile.ts";
import { CacheLife } from "./cache-life.ts";
import type { TokenCounter } from "./token-counter.ts";

export type Cold = "first request" | "model changed" | "compacted" | "cache expired";

/** A cache of the kind "recent" looks back this many endings: user messages, and the last results of steps. */
const RECENT_ENDINGS = 20;

/** The last request that reached one model. A refresh moves its time. */
interface Request {
	readonly model: string;
	time: number;
	readonly tokens: number;
	/** Whether this model has ever reported a cache. */
	readonly cached: boolean;
	readonly life: CacheLife;
	/** Whether the text is still that of this request. */
	isContinued: boolean;
}

/**
 * What can be known of the provider's prompt cache. Nothing reports it, so it is inferred from the session. Both the
 * timing of batches and the account of Pi alone go by this.
 */
export class Cache {
	/** The last request that reached any model. */
	last?: Request;
	/** Where that request had our breakpoint. */
	breakpoint?: string;
	/** What has changed since that request: by a compaction, and by our decisions. */
	compacted = false;
	changed: Set<string> | "all" = new Set();
	/** Each model has a cache of its own, which is still there after a switch and back. */
	readonly #byModel = new Map<string, Request>();
	/** The smallest request so far. Other sessions may keep that much cached, since they share our system prompt. */
	#sharedTokens = Infinity;
	/** The time of the last request on another branch. It kept Pi alone's text cached, but perhaps not ours. */
	#detourTime = 0;
	/** The indexes of the items with which requests ended, as far as the text up to there is still the same. */
	#ends: number[] = [];

	get isRewritten(): boolean {
		return this.changed === "all" || this.changed.size > 0;
	}

	/** Whether the next request begins with the whole of the last. */
	get isContinued(): boolean {
		return !this.isRewritten && !this.compacted;
	}

	/** When the session last used the cache, on any branch. */
	get usedAt(): number {
		return Math.max(this.last?.time ?? 0, this.#detourTime);
	}

	/** The chance that the cache still holds this model's last request at `time`, and can serve some of the next. */
	chanceOfWarm(profile: ModelProfile, time: number): number {
		const own = this.#byModel.get(profile.answeredBy);
		if (!own || this.compacted || (own !== this.last && !own.isContinued)) return 0;
		return own.life.chanceOfOutliving(profile, time - own.time);
	}

	/** Why a request sent at `time` is sure to miss the cache even without a batch, if it is. */
	coldness(profile: ModelProfile, time: number): Cold | undefined {
		if (!this.last) return "first request";
		if (this.chanceOfWarm(profile, time) > 0) return undefined;
		if (this.last.model !== profile.answeredBy) return "model changed";
		return this.compacted ? "compacted" : "cache expired";
	}

	/** Whether the cache had outlived the pause before a request, going by that request's usage where it tells. */
	hasOutlived(profile: ModelProfile, time: number, { cacheRead }: Counts): boolean {
		const own = this.#byModel.get(profile.answeredBy);
		if (!own) return false;
		if (own.isContinued) return cacheRead > own.tokens / 2;
		if (cacheRead > this.#sharedTokens) return true;
		// Only in a prefix cache does a request on another branch keep this one's text alive.
		const usedAt = own === this.last && profile.cache === "prefix" ? this.usedAt : own.time;
		const chance = own.life.chanceOfOutliving(profile, time - usedAt);
		// A rewrite can find no more than the system prompt however warm the cache is.
		return cacheRead > 0 ? chance > 0 : own.cached && chance === 1;
	}

	/** The same, also for a model that reports no cache. */
	wasWarm(profile: ModelProfile, time: number, usage: Counts): boolean {
		const isReported = this.#byModel.get(profile.answeredBy)?.cached;
		return isReported ? this.hasOutlived(profile, time, usage) : !this.coldness(profile, time);
	}

	/** The ids of the messages at which a cache of the kind "recent" would find an entry. */
	recentEntries(items: readonly Item[], counter: TokenCounter): string[] {
		const shown = items.filter(({ first }) => counter.shownTokens(first.id) > 0);
		const endings = shown.filter((item) => item.results.length > 0 || !isStep(item));
		const found = endings.slice(-RECENT_ENDINGS).filter(({ first }) => this.#ends.includes(first.itemIndex));
		return found.map(({ first, results }) => (results.at(-1) ?? first).id);
	}

	noteRefresh(time: number): void {
		if (this.last) this.last.time = Math.max(this.last.time, time);
	}

	/** A request was made on another branch. With `isSameText`, it began with the text that this branch sends. */
	noteDetour(time: number, isSameText: boolean): void {
		this.#detourTime = time;
		if (isSameText) this.noteRefresh(time);
	}

	noteCompaction(): void {
		this.compacted = true;
		for (const request of this.#byModel.values()) request.isContinued = false;
	}

	noteChange(messages: readonly StoredMessage[] | "all"): void {
		this.#ends = this.#ends.filter((end) => messages !== "all" && messages.every(({ itemIndex }) => end < itemIndex));
		for (const request of this.#byModel.values()) request.isContinued = false;
		if (messages === "all") this.changed = "all";
		else if (this.changed !== "all") this.changed = this.changed.union(new Set(messages.map(({ id }) => id)));
	}

	/** Moves on to a request that ended with the item `end`. Its usage is all zero where the provider reported none. */
	noteRequest(profile: ModelProfile, time: number, usage: Counts, breakpoint: string | undefined, end: number): void {
		const own = this.#byModel.get(profile.answeredBy);
		const isSameModel = own !== undefined && own === this.last;
		const isWarm = isSameModel && this.wasWarm(profile, time, usage);
		this.#ends = isWarm && !this.compacted ? [...this.#ends.slice(-RECENT_ENDINGS), end] : [end];
		if (isSameModel && own.cached && usage.sent > 0) {
			if (isWarm) own.life.noteHit(time - this.usedAt);
			else if (own.isContinued || usage.cacheRead === 0) own.life.noteMiss(profile, time - this.usedAt);
		}
		if (usage.sent > 0) this.#sharedTokens = Math.min(this.#sharedTokens, usage.sent);
		this.last = {
			model: profile.answeredBy,
			time,
			tokens: usage.sent || (own?.tokens ?? 0),
			cached: usage.cacheRead + usage.cacheWrite > 0 || Boolean(own?.cached),
			life: own?.life ?? new CacheLife(),
			isContinued: true,
		};
		this.#byModel.set(profile.answeredBy, this.last);
		this.breakpoint = breakpoint;
		this.compacted = false;
		this.changed = new Set();
	}
}
