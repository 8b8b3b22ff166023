import { sumOf } from "../base/messages.ts";
import { type Counts, callTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { StoredMessage } from "../conversation/item.ts";
import type { Ledger } from "../edits/ledger.ts";
import type { ModelProfile } from "../model/profile.ts";
import type { Cache } from "./cache.ts";
import { compactionByPi } from "./pi-summary.ts";
import type { TokenCounter } from "./token-counter.ts";

/** A real request that was answered, and the state in which it was made. */
export interface Answered {
	readonly ledger: Ledger;
	readonly cache: Cache;
	readonly counter: TokenCounter;
	readonly profile: ModelProfile;
	readonly usage: Counts;
	/** Whether the cache would have served the request before it again. */
	readonly wasWarm: boolean;
	/** The calls of the step before it that only compressed or fetched text back. Pi alone would not have made them. */
	readonly ourCalls: readonly Call[];
	/** That step had no other calls, so Pi alone would not have made this request either. */
	readonly isAllOurs: boolean;
}

/** The request that Pi alone would have sent in its place, in the provider's tokens. */
export interface RequestAlone {
	readonly size: number;
	/** The part of it that the cache would have served. */
	readonly hit: number;
	/** Dollars for a compaction before it. */
	readonly summariser: number;
}

/** The session as it would stand without pi-dcp. Sizes are in the provider's tokens. */
export class PiAlone {
	/** The system prompt and Pi's own tools. */
	fixed = 0;
	/** Compactions that it needed at times when the real session had none. */
	compactions = 0;
	readonly #context = new Map<StoredMessage, number>();
	/** The messages since the last answered request. */
	#fresh: StoredMessage[] = [];
	#summary = 0;
	#size = 0;
	/** How much of the next request a warm cache would serve. */
	#cached = 0;
	/** The same for each model, should the user switch back to it. */
	readonly #cachedBy = new Map<string, number>();
	#hasDiverged = false;

	/** Until we first take something out, its size follows from the real one. */
	get hasDiverged(): boolean {
		return this.#hasDiverged;
	}

	/** The size of its last request. */
	get size(): number {
		return this.#size;
	}

	get hasJustCompacted(): boolean {
		return this.#cached === this.fixed;
	}

	/** The step with which its context begins. */
	get firstStep(): number {
		return this.#context.keys().next().value?.step ?? 0;
	}

	/** The estimated size of the messages since the last answered request. */
	get freshTokens(): number {
		return sumOf(this.#fresh, ({ tokens }) => tokens);
	}

	isFresh(stored: StoredMessage): boolean {
		return this.#fresh.includes(stored);
	}

	/** Pi adds its estimate of the new messages to the size of the last request. */
	isOverLine({ compaction }: ModelProfile, lastRequest = this.#size): boolean {
		return compaction.enabled && lastRequest + this.freshTokens > compaction.above;
	}

	add(stored: StoredMessage): void {
		this.#fresh.push(stored);
	}

	resize(stored: StoredMessage, change: number): void {
		if (this.#context.has(stored)) this.#carry(stored, change);
	}

	/** The real session has had a compaction that Pi alone would not have made. */
	diverge(): void {
		this.#hasDiverged = true;
	}

	/** Keeps the messages that pass `stays`, behind a summary of this size. */
	cut(stays: (stored: StoredMessage) => boolean, summary = 0): void {
		for (const stored of this.#context.keys()) if (!stays(stored)) this.#context.delete(stored);
		this.#fresh = this.#fresh.filter(stays);
		this.#summary = summary;
		this.#size = this.fixed + summary + sumOf([...this.#context.values()], Number);
		this.#cached = this.fixed;
		this.#cachedBy.clear();
	}

	/** Moves on to the request that it would have sent in place of a real one. */
	follow(real: Answered): RequestAlone {
		const compacts = real.ledger.isActive && !real.isAllOurs && this.isOverLine(real.profile);
		this.#takeFresh(real);
		const summariser = compacts ? this.#compact(real) : 0;
		const size = Math.round(this.#size);
		const servable = compacts ? Math.min(size, this.#cached) : size;
		const hit = Math.max(0, Math.min(servable, this.#served(real)));
		if (!real.isAllOurs) this.#cached = size;
		this.#cachedBy.set(real.profile.answeredBy, this.#cached);
		return { size, hit, summariser };
	}

	#carry(stored: StoredMessage, tokens: number): void {
		this.#context.set(stored, (this.#context.get(stored) ?? 0) + tokens);
		this.#size += tokens;
	}

	/**
	 * Takes in the new messages, less our calls. What the provider counted beyond our estimate is theirs too, unless we
	 * rewrote the request: then it corrects our estimate of what we took out.
	 */
	#takeFresh({ counter, cache, ledger, usage: { sent }, ourCalls, isAllOurs }: Answered): void {
		const theirs = ({ message, call, tokens }: StoredMessage): number => {
			if (message.role === "assistant") return isAllOurs ? 0 : tokens - callTokens(ourCalls);
			return call && ourCalls.includes(call) ? 0 : tokens;
		};
		const isComparable = sent > 0 && counter.anchor && cache.isContinued;
		const correction = isComparable ? (sent - counter.contextTokens()) / (this.freshTokens || 1) : 0;
		for (const stored of this.#fresh.splice(0)) this.#carry(stored, (counter.scale + correction) * theirs(stored));
		this.#hasDiverged ||= ledger.hasPruned;
		if (sent === 0 || (counter.anchor && this.#hasDiverged)) return;
		const size = Math.max(0, sent + counter.netRemoved(ledger));
		if (!counter.anchor) this.fixed = Math.max(0, size - this.#size);
		this.#size = size;
	}

	/** Returns what its summariser costs. */
	#compact({ profile, counter }: Answered): number {
		const messages = [...this.#context.keys()];
		const compaction = compactionByPi(profile, messages, this.#summary, counter.scale);
		if (!compaction) return 0;
		const kept = new Set(messages.slice(compaction.cut));
		this.cut((stored) => kept.has(stored), compaction.tokens);
		this.compactions++;
		this.diverge();
		return compaction.dollars;
	}

	/** How much of its request the cache would have served. */
	#served({ cache, profile, usage: { cacheRead, sent }, wasWarm }: Answered): number {
		if (!cache.last || (cache.compacted && this.hasJustCompacted)) return cacheRead;
		if (!wasWarm) return Math.min(cacheRead, cache.isContinued ? Infinity : this.fixed);
		if (cache.last.model !== profile.answeredBy) return this.#cachedBy.get(profile.answeredBy) ?? this.fixed;
		// Where we changed nothing, the real request shows how the cache stood.
		if (cache.isContinued) return this.#cached - cache.last.tokens + cacheRead;
		// After `/tree`, the cache can hold the new messages too.
		return Math.max(this.#cached, this.#size - (sent - cacheRead));
	}
}
