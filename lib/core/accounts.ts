import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type Cache, coldness, isRewritten } from "./cache.ts";
import type { Cause } from "./decision.ts";
import {
	type ByCause,
	fixedTokens,
	type Gauge,
	inputTokens,
	netRemoved,
	noneByCause,
	scaleOf,
	totalOf,
} from "./gauge.ts";
import type { Ledger } from "./ledger.ts";
import { partTokens, toolCallsOf } from "./messages.ts";
import { callsOnlyOurTools, isOwnTool } from "./stubs.ts";
import { ratesAt, type Tariff } from "./tariff.ts";

/** One answered request, against the request that Pi alone would have sent. */
export interface Receipt {
	readonly time: number;
	readonly model: string;
	readonly sent: number;
	readonly cached: number;
	readonly unpruned: number;
	/** The reply only called our tools, so without us there would have been no such request. */
	readonly extra: boolean;
	readonly rewrite: boolean;
	readonly removed: ByCause;
	/** Dollars for a removed token, and dollars saved after all our costs. Undefined for a model with no prices. */
	readonly money: { perToken: number; net: number } | undefined;
	readonly reasoningDropped: number;
}

export interface Totals {
	requests: number;
	rewrites: number;
	tokens: number;
	dollars: number | undefined;
	sent: number;
	cached: number;
	/** The largest request that Pi alone would have sent. */
	peak: number;
	reasoningDropped: number;
}

export interface Accounts {
	readonly receipts: Receipt[];
	readonly totals: Totals;
	/** What Pi alone would have compacted away by now, while the pruned session had no need to. */
	shed: number;
}

interface Books {
	readonly accounts: Accounts;
	readonly cache: Cache;
	readonly gauge: Gauge;
	readonly ledger: Ledger;
}

export function emptyAccounts(): Accounts {
	const totals = {
		requests: 0,
		rewrites: 0,
		tokens: 0,
		dollars: undefined,
		sent: 0,
		cached: 0,
		peak: 0,
		reasoningDropped: 0,
	};
	return { receipts: [], totals, shed: 0 };
}

export function tokensSaved({ extra, unpruned, sent }: Receipt): number {
	return (extra ? 0 : unpruned) - sent;
}

function reasoningDropped({ diagnostics = [] }: AssistantMessage): number {
	return diagnostics
		.filter(({ type }) => type.endsWith("_input_transformations"))
		.flatMap(({ details }) => details?.transformations ?? []).length;
}

/** How much of the unpruned request the cache would have served. */
function unprunedHit({ accounts, cache }: Books, reply: AssistantMessage, tariff: Tariff): number {
	const previous = accounts.receipts.at(-1);
	const { cacheRead } = reply.usage;
	if (!previous) return cacheRead;
	const held = accounts.receipts.findLast(({ extra }) => !extra)?.unpruned ?? 0;
	// Where we changed nothing, the real request shows how the cache stood. Elsewhere it has to be inferred.
	if (!isRewritten(cache))
		return cacheRead > previous.sent / 2 ? held * Math.min(1, cacheRead / previous.sent) : cacheRead;
	const providerCaches = accounts.totals.cached + cacheRead + reply.usage.cacheWrite > 0;
	return providerCaches && !coldness(cache, tariff, reply.timestamp) ? held : cacheRead;
}

/** Pi alone compacts after a request over its line. If ours was over it too, then this Pi does not compact. */
function compactsAlone({ accounts, cache }: Books, { compaction }: Tariff): boolean {
	const previous = accounts.receipts.at(-1);
	return (
		previous !== undefined &&
		!cache.compacted &&
		previous.unpruned > compaction.above &&
		previous.sent <= compaction.above
	);
}

/** Books the request that `reply` answered. Call it before the reply itself is measured. */
export function charge(books: Books, reply: AssistantMessage, tariff: Tariff): void {
	const { accounts, gauge, ledger, cache } = books;
	const { usage } = reply;
	const sent = inputTokens(usage);
	if (sent === 0) return;
	const scale = scaleOf(gauge);
	const whole = Math.max(0, sent + netRemoved(gauge, ledger));
	const fixed = fixedTokens(gauge, sent);
	const compacts = compactsAlone(books, tariff);
	if (compacts) accounts.shed = Math.max(0, Math.round(whole - fixed - scale * tariff.compaction.left));
	if (cache.compacted) accounts.shed = 0;
	const unpruned = whole - Math.min(whole, accounts.shed);
	const own = toolCallsOf(reply).filter(({ name }) => isOwnTool(name));
	const extra = callsOnlyOurTools(reply);

	const cost = (size: number, hit: number): number => {
		const rates = ratesAt(tariff, size);
		const uncached = usage.cacheWrite > 0 ? Math.min(usage.input, size - hit) : size - hit;
		return hit * rates.hit + uncached * rates.input + (size - hit - uncached) * rates.miss;
	};
	const hit = Math.min(compacts ? fixed : unpruned, unprunedHit(books, reply, tariff));
	const rates = ratesAt(tariff, unpruned);
	const ownOutput = extra ? usage.output : scale * own.reduce((sum, part) => sum + partTokens(part), 0);
	const net = (extra ? 0 : cost(unpruned, hit)) - cost(sent, usage.cacheRead) - ownOutput * rates.output;
	const removed = noneByCause();
	const credited = extra ? 0 : Math.max(0, scale - accounts.shed / (totalOf(gauge.removed) || 1));
	for (const cause of Object.keys(removed) as Cause[]) removed[cause] = credited * gauge.removed[cause];

	const receipt: Receipt = {
		time: reply.timestamp,
		model: tariff.model,
		sent,
		cached: usage.cacheRead,
		unpruned,
		extra,
		rewrite: isRewritten(cache) && accounts.receipts.length > 0,
		removed,
		money: tariff.priced ? { perToken: hit > unpruned / 2 ? rates.hit : rates.miss, net } : undefined,
		reasoningDropped: reasoningDropped(reply),
	};
	const { totals } = accounts;
	accounts.receipts.push(receipt);
	totals.requests++;
	totals.rewrites += Number(receipt.rewrite);
	totals.tokens += tokensSaved(receipt);
	totals.sent += sent;
	totals.cached += usage.cacheRead;
	totals.peak = Math.max(totals.peak, unpruned);
	// Providers report a dropped block again on every later request.
	totals.reasoningDropped = Math.max(totals.reasoningDropped, receipt.reasoningDropped);
	if (tariff.priced) totals.dollars = (totals.dollars ?? 0) + net;
}
