import type { Counts } from "../base/tokens.ts";
import { type Item, isStep, type StoredMessage } from "../conversation/item.ts";
import { type ModelProfile, SHORT_LIFE_MS } from "../model/profile.ts";
import type { TokenCounter } from "./token-counter.ts";

export type Cold = "first request" | "model changed" | "compacted" | "cache expired";

/** A cache of the kind "recent" looks back this many endings: user messages, and the last results of steps. */
const RECENT_ENDINGS = 20;

/**
 * What can be known of the provider's prompt cache. Nothing reports it, so it is inferred from the session. Both the
 * timing of batches and the account of Pi alone go by this.
 */
export class Cache {
	/** The last request that reached the provider. A refresh moves its time. */
	last?: { model: string; time: number; tokens: number; cached: boolean };
	/** Where that request had our breakpoint. */
	breakpoint?: string;
	/** What has changed since that request: by a compaction, and by our decisions. */
	compacted = false;
	changed: Set<string> | "all" = new Set();
	/** The longest pause that this model's cache has outlived, and the shortest longer one that has emptied it. */
	#outlivedMs = 0;
	#lostMs = Infinity;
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

	/** What the replies have shown wins over what is declared. Past a life that is only a guess, the chance fades. */
	#chanceOfOutliving({ lifetimeMs, leastLifeMs }: ModelProfile, pauseMs: number): number {
		if (pauseMs >= this.#lostMs) return 0;
		const lifeMs = Math.max(lifetimeMs ?? leastLifeMs, this.#outlivedMs);
		if (pauseMs <= lifeMs) return 1;
		return lifeMs === lifetimeMs ? 0 : lifeMs / (2 * pauseMs);
	}

	/** The chance that the cache still holds the last request at `time`. */
	chanceOfWarm(profile: ModelProfile, time: number): number {
		if (this.last?.model !== profile.answeredBy || this.compacted) return 0;
		return this.#chanceOfOutliving(profile, time - this.last.time);
	}

	/** Why a request sent at `time` is sure to miss the cache even without a batch, if it is. */
	coldness(profile: ModelProfile, time: number): Cold | undefined {
		if (!this.last) return "first request";
		if (this.last.model !== profile.answeredBy) return "model changed";
		if (this.compacted) return "compacted";
		return this.chanceOfWarm(profile, time) === 0 ? "cache expired" : undefined;
	}

	/** Whether the cache had outlived the pause before a request, going by that request's usage where it tells. */
	hasOutlived(profile: ModelProfile, time: number, { cacheRead }: Counts): boolean {
		const { last } = this;
		if (last?.model !== profile.answeredBy) return false;
		if (this.isContinued) return cacheRead > last.tokens / 2;
		if (cacheRead > this.#sharedTokens) return true;
		// A rewrite can find no more than the system prompt however warm the cache is.
		const chance = this.#chanceOfOutliving(profile, time - this.usedAt);
		return cacheRead > 0 ? chance > 0 : last.cached && chance === 1;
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
	}

	noteChange(messages: readonly StoredMessage[] | "all"): void {
		this.#ends = this.#ends.filter((end) => messages !== "all" && messages.every(({ itemIndex }) => end < itemIndex));
		if (messages === "all") this.changed = "all";
		else if (this.changed !== "all") this.changed = this.changed.union(new Set(messages.map(({ id }) => id)));
	}

	/** Moves on to a request that ended with the item `end`. Its usage is all zero where the provider reported none. */
	noteRequest(profile: ModelProfile, time: number, usage: Counts, breakpoint: string | undefined, end: number): void {
		const last = this.last?.model === profile.answeredBy ? this.last : undefined;
		const isWarm = last?.cached ? this.hasOutlived(profile, time, usage) : !this.coldness(profile, time);
		this.#ends = isWarm && !this.compacted ? [...this.#ends.slice(-RECENT_ENDINGS), end] : [end];
		if (!last) [this.#outlivedMs, this.#lostMs] = [0, Infinity];
		else if (last.cached && usage.sent > 0) this.#learn(time - this.usedAt, isWarm, usage);
		if (usage.sent > 0) this.#sharedTokens = Math.min(this.#sharedTokens, usage.sent);
		const cached = usage.cacheRead + usage.cacheWrite > 0 || Boolean(last?.cached);
		this.last = { model: profile.answeredBy, time, tokens: usage.sent || (last?.tokens ?? 0), cached };
		this.breakpoint = breakpoint;
		this.compacted = false;
		this.changed = new Set();
	}

	#learn(pauseMs: number, hasOutlived: boolean, { cacheRead }: Counts): void {
		// A miss after so short a pause has some other cause.
		if (pauseMs <= SHORT_LIFE_MS) return;
		if (hasOutlived) {
			this.#outlivedMs = Math.max(this.#outlivedMs, pauseMs);
			if (pauseMs >= this.#lostMs) this.#lostMs = Infinity;
		} else if (this.isContinued || cacheRead === 0) {
			this.#lostMs = Math.min(this.#lostMs, pauseMs);
			if (pauseMs <= this.#outlivedMs) this.#outlivedMs = 0;
		}
	}
}
