import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { sumOf } from "../base/messages.ts";
import type { StoredMessage } from "../conversation/conversation.ts";
import type { Cause } from "../edits/decision.ts";
import { isOurCompaction } from "../edits/decision.ts";
import type { Source } from "../edits/render.ts";
import { callsOnlyOurTools } from "../edits/stubs.ts";
import type { ModelProfile } from "../model/profile.ts";
import { ratesAt } from "../model/profile.ts";
import type { Cache } from "./cache.ts";
import { coldness, isRewritten } from "./cache.ts";
import type { PiAlone } from "./pi-alone.ts";
import { carry, compactAlone, cutContext, emptyPiAlone } from "./pi-alone.ts";
import type { ByCause, TokenCounter } from "./token-counter.ts";
import {
	contextTokens,
	inputTokens,
	noneByCause,
	ownCallTokens,
	ownTokens,
	scaleOf,
	totalOf,
} from "./token-counter.ts";

/** One answered request, against the request that Pi alone would have sent. */
export interface Receipt {
	readonly time: number;
	readonly model: string;
	readonly sent: number;
	readonly unpruned: number;
	/** Tokens that we kept from being sent. Negative for a request that Pi alone would not have made. */
	readonly tokens: number;
	readonly removed: ByCause;
	/** Dollars for a removed token, and dollars saved after all our costs. Undefined for a model with no prices. */
	readonly money: { perToken: number; net: number } | undefined;
}

/** What a run of requests came to. */
export interface Bill {
	tokens: number;
	/** Uncached input, cache reads, cache writes and summaries. For a model with no prices, in stand-in units. */
	cost: number;
	rewrites: number;
}

export interface Savings {
	readonly alone: PiAlone;
	readonly receipts: Receipt[];
	readonly with: Bill;
	readonly without: Bill;
	/** The messages since the last answered request. */
	fresh: StoredMessage[];
	/** What our own summaries have cost since then. */
	owed: number;
	dollars: number | undefined;
	cached: number;
	/** The largest request that Pi alone would have sent. */
	peak: number;
	reasoningDropped: number;
}

interface Books extends Source {
	readonly savings: Savings;
	readonly cache: Cache;
	readonly counter: TokenCounter;
}

/** Pi's estimate of the context and ours differ by about this much. */
const NEARLY = 0.95;

export function emptySavings(): Savings {
	const bills = { with: { tokens: 0, cost: 0, rewrites: 0 }, without: { tokens: 0, cost: 0, rewrites: 0 } };
	const totals = { owed: 0, dollars: undefined, cached: 0, peak: 0, reasoningDropped: 0 };
	return { alone: emptyPiAlone(), receipts: [], fresh: [], ...bills, ...totals };
}

function reasoningDropped({ diagnostics = [] }: AssistantMessage): number {
	return diagnostics
		.filter(({ type }) => type.endsWith("_input_transformations"))
		.flatMap(({ details }) => details?.transformations ?? []).length;
}

/**
 * Gives Pi alone the new messages, less our own calls. What the provider counted beyond our estimate is theirs too,
 * unless we rewrote the request: then it corrects our estimate of what we took out.
 */
function growAlone({ savings, counter, cache, ledger }: Books, surprise: number): void {
	const { alone, fresh } = savings;
	const scale = scaleOf(counter);
	const theirs = (stored: StoredMessage): number => stored.tokens - ownTokens(stored);
	if (!cache.last) alone.size = alone.fixed = Math.max(0, surprise - scale * (ledger.setup?.toolTokens ?? 0));
	const isComparable = cache.last && !isRewritten(cache) && !cache.compacted;
	const correction = isComparable ? surprise / (sumOf(fresh, ({ tokens }) => tokens) || 1) : 0;
	for (const stored of fresh) carry(alone, stored, (scale + correction) * theirs(stored));
}

/** How much of Pi alone's request the cache would have served. */
function aloneHit({ savings, cache }: Books, { usage, timestamp }: AssistantMessage, profile: ModelProfile): number {
	const { cached } = savings.alone;
	const { last } = cache;
	if (!last) return usage.cacheRead;
	// Where we changed nothing, the real request shows how the cache stood. Elsewhere it has to be inferred.
	if (!isRewritten(cache) && !cache.compacted)
		return usage.cacheRead > last.tokens / 2 ? cached - last.tokens + usage.cacheRead : usage.cacheRead;
	const isWarm = last.cached && !coldness({ ...cache, compacted: false }, profile, timestamp);
	return isWarm ? cached : usage.cacheRead;
}

function inputCost(profile: ModelProfile, usage: Usage, size: number, hit: number): number {
	const rates = ratesAt(profile, size);
	const unwritten = usage.cacheWrite > 0 ? Math.min(usage.input, size - hit) : size - hit;
	return hit * rates.hit + unwritten * rates.input + (size - hit - unwritten) * rates.miss;
}

/** Pi adds its estimate of the new messages to the size of the last request. */
export function isOverPisLine({ fresh }: Savings, last: number, { compaction }: ModelProfile): boolean {
	return compaction.enabled && last + sumOf(fresh, ({ tokens }) => tokens) > compaction.above;
}

/** Pi's summariser could no longer read the stored context in one request, were pi-dcp removed. */
export function isTooLargeToLeave(counter: TokenCounter, { compaction }: ModelProfile): boolean {
	return compaction.enabled && scaleOf(counter) * counter.summarised > compaction.above;
}

/**
 * Books a compaction that keeps the messages which pass `stays`. Call it before they are cut. Returns whether Pi alone
 * would have made it too: one that the user asked for, or one by Pi at a time when it was due to compact anyway.
 */
export function chargeCompaction(
	{ savings, counter }: Books,
	entry: CompactionEntry,
	profile: ModelProfile,
	stays: (stored: StoredMessage) => boolean,
): boolean {
	const { enabled, above } = profile.compaction;
	const isAutomatic = (enabled && contextTokens(counter, 0) > NEARLY * above) || isTooLargeToLeave(counter, profile);
	if (isOurCompaction(entry) || (isAutomatic && !isOverPisLine(savings, savings.alone.size, profile))) {
		savings.owed += Number(entry.usage?.cost?.total) || 0;
		return false;
	}
	cutContext(savings.alone, stays, 0);
	savings.fresh = savings.fresh.filter(stays);
	savings.without.rewrites++;
	return true;
}

/** Books the request that `reply` answered. Call it before the reply itself is counted. */
export function charge(books: Books, reply: AssistantMessage, profile: ModelProfile): void {
	const { savings, counter, cache, ledger } = books;
	const { alone, fresh } = savings;
	const { usage } = reply;
	const sent = inputTokens(usage);
	const scale = scaleOf(counter);
	const compacts = ledger.setup && isOverPisLine(savings, savings.alone.size, profile);
	growAlone(books, sent && sent - contextTokens(counter, 0));
	const summariser = compacts ? compactAlone(alone, profile, scale) : 0;
	// Of a step that only called our tools and the one after it, Pi alone would have needed just one request.
	const [previous] = fresh;
	const extra = previous?.message.role === "assistant" && callsOnlyOurTools(previous.message);
	const unpruned = Math.round(alone.size);
	const hit = Math.max(0, Math.min(unpruned, aloneHit(books, reply, profile)));
	savings.fresh = [];
	if (!extra) alone.cached = unpruned;
	if (sent === 0 || !ledger.setup) return;

	const rates = ratesAt(profile, unpruned);
	const paid = savings.owed + inputCost(profile, usage, sent, usage.cacheRead);
	savings.owed = 0;
	const paidAlone = summariser + (extra ? 0 : inputCost(profile, usage, unpruned, hit));
	const ownCalls = callsOnlyOurTools(reply) ? usage.output : scale * ownCallTokens(reply);
	const net = paidAlone - paid - ownCalls * rates.output;
	const tokens = (extra ? 0 : unpruned) - sent;
	const credited = Math.max(0, Math.min(scale, tokens / (totalOf(counter.removed) || 1)));
	const removed = noneByCause();
	for (const cause of Object.keys(removed) as Cause[]) removed[cause] = credited * counter.removed[cause];
	const money = profile.priced ? { perToken: hit > unpruned / 2 ? rates.hit : rates.miss, net } : undefined;
	savings.receipts.push({ time: reply.timestamp, model: profile.model, sent, unpruned, tokens, removed, money });

	savings.with.tokens += sent;
	savings.with.cost += paid;
	savings.with.rewrites += Number(isRewritten(cache) && cache.last !== undefined);
	savings.without.tokens += extra ? 0 : unpruned;
	savings.without.cost += paidAlone;
	savings.cached += usage.cacheRead;
	savings.peak = Math.max(savings.peak, unpruned);
	// Providers report a dropped block again on every later request.
	savings.reasoningDropped = Math.max(savings.reasoningDropped, reasoningDropped(reply));
	if (money) savings.dollars = (savings.dollars ?? 0) + net;
}
