import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { sumOf } from "../base/messages.ts";
import { argsTokens, type Counts, FRAME_TOKENS, usageOf } from "../base/tokens.ts";
import { type Call, OWN_TOOLS } from "../conversation/call.ts";
import { callsIn, type StoredMessage } from "../conversation/item.ts";
import { type Cause, isOurCompaction } from "../edits/decision.ts";
import type { Source } from "../edits/render.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";
import { reasoningDropped } from "../model/profiles.ts";
import type { Cache } from "./cache.ts";
import { PiAlone } from "./pi-alone.ts";
import type { Refetches } from "./refetches.ts";
import { type ByCause, noneByCause, type TokenCounter } from "./token-counter.ts";

/** The size of one request, as sent and as Pi alone would have sent it. */
export type Point = Pick<Receipt, "sent" | "unpruned">;

/** One answered request, against the request that Pi alone would have sent. */
export interface Receipt {
	readonly time: number;
	readonly model: string;
	readonly sent: number;
	readonly unpruned: number;
	/** Tokens that we kept from being sent. Negative for a request that Pi alone would not have made. */
	readonly tokens: number;
	readonly removed: ByCause;
	/** Dollars for a removed token, and dollars saved after all our costs. Undefined where money cannot be told. */
	readonly money: { perToken: number; net: number } | undefined;
}

/** What a run of requests came to. */
export interface Bill {
	tokens: number;
	/** Uncached input, cache reads, cache writes and summaries. For a model with no prices, in stand-in units. */
	cost: number;
	/** Requests that did not begin with the whole one before, at a time when the cache still held that. */
	rewrites: number;
}

type Stays = (stored: StoredMessage) => boolean;

interface Books extends Source {
	readonly cache: Cache;
	readonly counter: TokenCounter;
	readonly refetches: Refetches;
}

/** Pi's estimate of the context and ours differ by about this much. */
const NEARLY = 0.95;
/** A cache that works has had a hit by this request. */
const FIRST_HIT_BY = 5;

function callTokens(calls: readonly Call[]): number {
	return sumOf(calls, ({ args }) => FRAME_TOKENS + argsTokens(args));
}

function inputCost(profile: ModelProfile, usage: Counts, size: number, hit: number): number {
	const rates = ratesAt(profile, size);
	const unwritten = usage.cacheWrite > 0 ? Math.min(usage.input, size - hit) : size - hit;
	return hit * rates.hit + unwritten * rates.input + (size - hit - unwritten) * rates.miss;
}

/** The session's bill, against that of Pi alone. */
export class Savings {
	readonly alone = new PiAlone();
	readonly receipts: Receipt[] = [];
	readonly with: Bill = { tokens: 0, cost: 0, rewrites: 0 };
	readonly without: Bill = { tokens: 0, cost: 0, rewrites: 0 };
	/** The messages since the last answered request, and what our summaries have cost since then. */
	fresh: StoredMessage[] = [];
	owed = 0;
	/** The saving after all our costs, and the output that Pi alone would have paid for too. In the units of a bill. */
	net = 0;
	output = 0;
	/** The part of `net` that is real money. */
	dollars?: number;
	/** Tokens that the cache served, and tokens that it would have but for our rewrites. */
	cached = 0;
	reprocessed = 0;
	/** Compactions that Pi alone would not have made at that point. */
	compactions = 0;
	/** The largest request that Pi alone would have sent. */
	peak = 0;
	reasoningDropped = 0;

	get #freshTokens(): number {
		return sumOf(this.fresh, ({ tokens }) => tokens);
	}

	/** Pi adds its estimate of the new messages to the size of the last request. */
	isOverPisLine({ compaction }: ModelProfile, last = this.alone.size): boolean {
		return compaction.enabled && last + this.#freshTokens > compaction.above;
	}

	/** Why the bill cannot be told from what the provider reports, if it cannot. */
	whyNoFigure({ conversation: { lastReply }, ledger }: Source, { priced, base }: ModelProfile): string | undefined {
		const isUnreported = this.receipts.length === 0 && lastReply && usageOf(lastReply.message).sent === 0;
		if (ledger.setup && isUnreported) return "the provider reports no usage";
		const hidesHits = priced && base.hit < base.input && this.cached === 0 && this.receipts.length >= FIRST_HIT_BY;
		return hidesHits ? "the provider reports no cache hits, so what it bills cannot be told" : undefined;
	}

	/**
	 * Books a compaction that keeps the messages which pass `stays`. Call it before they are cut. Returns whether Pi alone
	 * would have made it too: one that the user asked for, or one by Pi at a time when it was due to compact anyway.
	 */
	chargeCompaction({ counter }: Books, entry: CompactionEntry, profile: ModelProfile, stays: Stays): boolean {
		const { enabled, above } = profile.compaction;
		const isAutomatic = (enabled && counter.contextTokens() > NEARLY * above) || counter.isTooLargeToLeave(profile);
		if (isOurCompaction(entry) || (isAutomatic && !this.isOverPisLine(profile))) {
			this.compactions++;
			this.owed += usageOf(entry).dollars;
			return false;
		}
		this.alone.cut(stays, 0);
		this.fresh = this.fresh.filter(stays);
		return true;
	}

	/**
	 * Gives Pi alone the new messages, less our calls. What the provider counted beyond our estimate is theirs too,
	 * unless we rewrote the request: then it corrects our estimate of what we took out.
	 */
	#growAlone({ counter, cache, ledger }: Books, sent: number, ours: readonly Call[], isAllOurs: boolean): void {
		const { alone } = this;
		const theirs = ({ message, call, tokens }: StoredMessage): number => {
			if (message.role === "assistant") return isAllOurs ? 0 : tokens - callTokens(ours);
			return call && ours.includes(call) ? 0 : tokens;
		};
		const isComparable = sent > 0 && counter.anchor && cache.isContinued;
		const correction = isComparable ? (sent - counter.contextTokens()) / (this.#freshTokens || 1) : 0;
		for (const stored of this.fresh) alone.carry(stored, (counter.scale + correction) * theirs(stored));
		// Until we have taken something out, its size follows from the real one.
		if (sent > 0 && (!counter.anchor || (!ledger.hasPruned && this.compactions + alone.compactions === 0))) {
			const size = Math.max(0, sent + counter.netRemoved(ledger));
			if (!counter.anchor) alone.fixed = Math.max(0, size - alone.size);
			alone.size = size;
		}
	}

	/** How much of Pi alone's request the cache would have served. */
	#aloneHit(cache: Cache, { cacheRead }: Counts, wasWarm: boolean): number {
		const { cached, fixed } = this.alone;
		if (!cache.last || (cache.compacted && cached === fixed)) return cacheRead;
		if (!cache.isContinued) return wasWarm ? cached : cacheRead;
		// Where we changed nothing, the real request shows how the cache stood.
		return cacheRead > cache.last.tokens / 2 ? cached - cache.last.tokens + cacheRead : cacheRead;
	}

	/** Books the request that `reply` answered. Call it before the reply itself is counted. */
	charge(books: Books, reply: AssistantMessage, usage: Counts, profile: ModelProfile): void {
		const { counter, cache, ledger, conversation, refetches } = books;
		const { alone } = this;
		const { scale } = counter;
		const { sent } = usage;
		const time = reply.timestamp;
		const added = scale * this.#freshTokens;
		// Of a step that only fetched text back or compressed, and the step after it, Pi alone would have needed just one.
		const step = conversation.steps.at(-1);
		const calls = step && this.fresh.includes(step.first) ? callsIn(step) : [];
		const ours = calls.filter(({ id, tool }) => OWN_TOOLS.includes(tool) || refetches.byId.has(id));
		const isAllOurs = ours.length > 0 && ours.length === calls.length;
		const compacts = ledger.isActive && !isAllOurs && this.isOverPisLine(profile);
		this.#growAlone(books, sent, ours, isAllOurs);
		const summariser = compacts ? alone.compact(profile, scale) : 0;
		const unpruned = Math.round(alone.size);
		const wasWarm = cache.wasWarm(profile, time, usage);
		const hit = Math.min(unpruned, compacts ? alone.cached : Infinity, this.#aloneHit(cache, usage, wasWarm));
		this.fresh = [];
		if (!isAllOurs) alone.cached = unpruned;
		if (sent === 0 || !ledger.setup) return;

		const rates = ratesAt(profile, unpruned);
		const paid = this.owed + inputCost(profile, usage, sent, usage.cacheRead);
		const paidAlone = isAllOurs ? 0 : summariser + inputCost(profile, usage, unpruned, Math.max(0, hit));
		const ourOutput = isAllOurs ? usageOf(conversation.lastReply?.message ?? {}).output : scale * callTokens(ours);
		const net = paidAlone - paid - rates.output * ourOutput;
		const tokens = (isAllOurs ? 0 : unpruned) - sent;
		const wouldHit = cache.last?.cached ? wasWarm : !cache.coldness(profile, time);
		const isOurRewrite = cache.isRewritten && !cache.compacted && wouldHit;
		this.owed = 0;
		this.net += net;
		this.output += rates.output * (usage.output - ourOutput);
		this.with.tokens += sent;
		this.with.cost += paid;
		this.with.rewrites += Number(isOurRewrite);
		this.without.tokens += sent + tokens;
		this.without.cost += paidAlone;
		this.cached += usage.cacheRead;
		this.reprocessed += isOurRewrite ? Math.max(0, Math.round(sent - usage.cacheRead - added)) : 0;
		this.peak = Math.max(this.peak, unpruned);
		// Providers report a dropped block again on every later request.
		this.reasoningDropped = Math.max(this.reasoningDropped, reasoningDropped(reply));

		const credited = Math.max(0, Math.min(scale, tokens / (counter.totalRemoved || 1)));
		const removed = noneByCause();
		for (const cause of Object.keys(removed) as Cause[]) removed[cause] = credited * counter.removed[cause];
		const isMoney = profile.billing === "money" && !this.whyNoFigure(books, profile);
		const money = isMoney ? { perToken: hit > unpruned / 2 ? rates.hit : rates.miss, net } : undefined;
		this.receipts.push({ time, model: profile.answeredBy, sent, unpruned, tokens, removed, money });
		if (money) this.dollars = (this.dollars ?? 0) + net;
	}
}
