import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { sumOf } from "../base/messages.ts";
import { argsTokens, type Counts, FRAME_TOKENS, usageOf } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { type Conversation, callsIn, lastReply, type StoredMessage } from "../conversation/conversation.ts";
import { type Cause, isOurCompaction } from "../edits/decision.ts";
import type { Source } from "../edits/render.ts";
import { isOwnTool } from "../edits/stubs.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";
import { reasoningDropped } from "../model/profiles.ts";
import { type Cache, coldness, isRewritten, mayHaveExpired } from "./cache.ts";
import { carry, compactAlone, cutContext, emptyPiAlone, type PiAlone } from "./pi-alone.ts";
import type { Refetches } from "./refetches.ts";
import {
	type ByCause,
	contextTokens,
	netRemoved,
	noneByCause,
	scaleOf,
	type TokenCounter,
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

export interface Savings {
	readonly alone: PiAlone;
	readonly receipts: Receipt[];
	readonly with: Bill;
	readonly without: Bill;
	/** The messages since the last answered request, and what our summaries have cost since then. */
	fresh: StoredMessage[];
	owed: number;
	/** The saving after all our costs, and the output that Pi alone would have paid for too. In the units of a bill. */
	net: number;
	output: number;
	/** The part of `net` that is real money. */
	dollars: number | undefined;
	/** Tokens that the cache served, and tokens that it would have but for our rewrites. */
	cached: number;
	reprocessed: number;
	/** Compactions that Pi alone would not have made at that point. */
	compactions: number;
	/** The largest request that Pi alone would have sent. */
	peak: number;
	reasoningDropped: number;
}

interface Books extends Source {
	readonly savings: Savings;
	readonly cache: Cache;
	readonly counter: TokenCounter;
	readonly refetches: Refetches;
}

/** Pi's estimate of the context and ours differ by about this much. */
const NEARLY = 0.95;
/** A cache that works has had a hit by this request. */
const FIRST_HIT_BY = 5;

export function emptySavings(): Savings {
	const bill = (): Bill => ({ tokens: 0, cost: 0, rewrites: 0 });
	const sums = { owed: 0, net: 0, output: 0, cached: 0, reprocessed: 0, compactions: 0, peak: 0, reasoningDropped: 0 };
	return { alone: emptyPiAlone(), receipts: [], fresh: [], with: bill(), without: bill(), dollars: undefined, ...sums };
}

/** Why the bill cannot be told from what the provider reports, if it cannot. */
export function whyNoFigure(
	{ savings, conversation, ledger }: Books,
	{ priced, base }: ModelProfile,
): string | undefined {
	const { receipts, cached } = savings;
	if (ledger.setup && receipts.length === 0 && conversation.step > 0 && !lastUsage(conversation))
		return "the provider reports no usage";
	const hidesHits = priced && base.hit < base.input && cached === 0 && receipts.length >= FIRST_HIT_BY;
	return hidesHits ? "the provider reports no cache hits, so what it bills cannot be told" : undefined;
}

function lastUsage(conversation: Conversation): number {
	const reply = lastReply(conversation)?.message;
	return reply?.role === "assistant" ? usageOf(reply).sent : 0;
}

/** The calls of the last step that exist only because of us, and whether they are all that it did. */
function ourCalls({ conversation, savings, refetches }: Books): { calls: Call[]; isAll: boolean } {
	const step = conversation.steps.at(-1);
	const all = step && savings.fresh.includes(step.reply) ? callsIn(step) : [];
	const calls = all.filter(({ id, tool }) => isOwnTool(tool) || refetches.byId.has(id));
	return { calls, isAll: calls.length > 0 && calls.length === all.length };
}

/**
 * Gives Pi alone the new messages, less our calls. What the provider counted beyond our estimate is theirs too,
 * unless we rewrote the request: then it corrects our estimate of what we took out.
 */
function growAlone(books: Books, sent: number, { calls, isAll }: ReturnType<typeof ourCalls>): void {
	const { savings, counter, cache, ledger } = books;
	const { alone, fresh } = savings;
	const scale = scaleOf(counter);
	const theirs = ({ message, call, tokens }: StoredMessage): number => {
		if (message.role === "assistant") return isAll ? 0 : tokens - callTokens(calls);
		return call && calls.includes(call) ? 0 : tokens;
	};
	const isComparable = sent > 0 && counter.anchor && !isRewritten(cache) && !cache.compacted;
	const correction = isComparable
		? (sent - contextTokens(counter, 0)) / (sumOf(fresh, ({ tokens }) => tokens) || 1)
		: 0;
	for (const stored of fresh) carry(alone, stored, (scale + correction) * theirs(stored));
	// Until we have taken something out, its size follows from the real one.
	if (sent > 0 && (!counter.anchor || (!ledger.hasPruned && savings.compactions + alone.compactions === 0))) {
		const size = Math.max(0, sent + netRemoved(counter, ledger));
		if (!counter.anchor) alone.fixed = Math.max(0, size - alone.size);
		alone.size = size;
	}
}

function callTokens(calls: readonly Call[]): number {
	return sumOf(calls, ({ args }) => FRAME_TOKENS + argsTokens(args));
}

/** Whether the cache would have served the last request again. A rewrite that finds not even the system prompt says no. */
function wasWarm({ cache }: Books, reply: AssistantMessage, profile: ModelProfile): boolean {
	const isEmpty = usageOf(reply).cacheRead === 0 && mayHaveExpired(cache, profile, reply.timestamp);
	return Boolean(cache.last?.cached) && !isEmpty && !coldness({ ...cache, compacted: false }, profile, reply.timestamp);
}

/** How much of Pi alone's request the cache would have served. */
function aloneHit(books: Books, reply: AssistantMessage, profile: ModelProfile): number {
	const { cache, savings } = books;
	const { cacheRead } = usageOf(reply);
	if (!cache.last || (cache.compacted && savings.alone.cached === savings.alone.fixed)) return cacheRead;
	if (isRewritten(cache) || cache.compacted) return wasWarm(books, reply, profile) ? savings.alone.cached : cacheRead;
	// Where we changed nothing, the real request shows how the cache stood.
	return cacheRead > cache.last.tokens / 2 ? savings.alone.cached - cache.last.tokens + cacheRead : cacheRead;
}

function inputCost(profile: ModelProfile, usage: Counts, size: number, hit: number): number {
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
		savings.compactions++;
		savings.owed += Number(entry.usage?.cost?.total) || 0;
		return false;
	}
	cutContext(savings.alone, stays, 0);
	savings.fresh = savings.fresh.filter(stays);
	return true;
}

/** Books the request that `reply` answered. Call it before the reply itself is counted. */
export function charge(books: Books, reply: AssistantMessage, profile: ModelProfile): void {
	const { savings, counter, cache, ledger, conversation } = books;
	const { alone } = savings;
	const usage = usageOf(reply);
	const { sent } = usage;
	const scale = scaleOf(counter);
	const added = scale * sumOf(savings.fresh, ({ tokens }) => tokens);
	// Of a step that only fetched text back or compressed, and the step after it, Pi alone would have needed just one.
	const ours = ourCalls(books);
	const compacts = ledger.setup?.active && !ours.isAll && isOverPisLine(savings, alone.size, profile);
	growAlone(books, sent, ours);
	const summariser = compacts ? compactAlone(alone, profile, scale) : 0;
	const unpruned = Math.round(alone.size);
	const hit = Math.max(0, Math.min(unpruned, compacts ? alone.cached : Infinity, aloneHit(books, reply, profile)));
	savings.fresh = [];
	if (!ours.isAll) alone.cached = unpruned;
	if (sent === 0 || !ledger.setup) return;

	const rates = ratesAt(profile, unpruned);
	const paid = savings.owed + inputCost(profile, usage, sent, usage.cacheRead);
	const paidAlone = ours.isAll ? 0 : summariser + inputCost(profile, usage, unpruned, hit);
	const ourOutput =
		rates.output *
		(ours.isAll
			? usageOf(lastReply(conversation)?.message as AssistantMessage).output
			: scale * callTokens(ours.calls));
	const net = paidAlone - paid - ourOutput;
	const tokens = (ours.isAll ? 0 : unpruned) - sent;
	const isOurRewrite =
		isRewritten(cache) &&
		!cache.compacted &&
		(cache.last?.cached ? wasWarm(books, reply, profile) : !coldness(cache, profile, reply.timestamp));
	savings.owed = 0;
	savings.net += net;
	savings.output += rates.output * usage.output - ourOutput;
	savings.with.tokens += sent;
	savings.with.cost += paid;
	savings.with.rewrites += Number(isOurRewrite);
	savings.without.tokens += sent + tokens;
	savings.without.cost += paidAlone;
	savings.cached += usage.cacheRead;
	savings.reprocessed += isOurRewrite ? Math.max(0, Math.round(sent - usage.cacheRead - added)) : 0;
	savings.peak = Math.max(savings.peak, unpruned);
	// Providers report a dropped block again on every later request.
	savings.reasoningDropped = Math.max(savings.reasoningDropped, reasoningDropped(reply));

	const credited = Math.max(0, Math.min(scale, tokens / (totalOf(counter.removed) || 1)));
	const removed = noneByCause();
	for (const cause of Object.keys(removed) as Cause[]) removed[cause] = credited * counter.removed[cause];
	const isMoney = profile.billing === "money" && !whyNoFigure(books, profile);
	const money = isMoney ? { perToken: hit > unpruned / 2 ? rates.hit : rates.miss, net } : undefined;
	savings.receipts.push({ time: reply.timestamp, model: profile.answeredBy, sent, unpruned, tokens, removed, money });
	if (money) savings.dollars = (savings.dollars ?? 0) + net;
}
