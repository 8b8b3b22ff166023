import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { type Counts, callTokens, usageOf } from "../base/tokens.ts";
import { OWN_TOOLS } from "../conversation/call.ts";
import { callsIn, type StoredMessage } from "../conversation/item.ts";
import { type Cause, isOurCompaction } from "../edits/decision.ts";
import type { RenderInput } from "../edits/render.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";
import { reasoningDropped } from "../model/profiles.ts";
import type { Cache } from "./cache.ts";
import { type Answered, PiAlone, type RequestAlone } from "./pi-alone.ts";
import type { Refetches } from "./refetches.ts";
import { type ByCause, EARLY, noneByCause, type TokenCounter } from "./token-counter.ts";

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

interface SessionState extends RenderInput {
	readonly cache: Cache;
	readonly counter: TokenCounter;
	readonly refetches: Refetches;
}

/** Pi's estimate of the context and ours differ, so from this share of its line on, Pi may have compacted unasked. */
const NEARLY = 0.95;
/** A cache that works has had a hit by this request. */
const FIRST_HIT_BY = 5;

function inputCost(profile: ModelProfile, usage: Counts, size: number, hit: number): number {
	const rates = ratesAt(profile, size);
	const unwritten = usage.cacheWrite > 0 ? Math.min(usage.input, size - hit) : size - hit;
	return hit * rates.hit + unwritten * rates.input + (size - hit - unwritten) * rates.miss;
}

/** Shares the tokens that a request saved among the causes, by what each has taken out of it. */
function shareOut(tokens: number, { scale, totalRemoved, removed }: TokenCounter): ByCause {
	const credited = Math.max(0, Math.min(scale, tokens / (totalRemoved || 1)));
	const shares = noneByCause();
	for (const cause of Object.keys(shares) as Cause[]) shares[cause] = credited * removed[cause];
	return shares;
}

/** The session's bill, against that of Pi alone. */
export class Savings {
	readonly alone = new PiAlone();
	readonly receipts: Receipt[] = [];
	readonly with: Bill = { tokens: 0, cost: 0, rewrites: 0 };
	readonly without: Bill = { tokens: 0, cost: 0, rewrites: 0 };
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
	reasoningDropped = 0;

	/** Dollars that summaries have cost since the last answered request. */
	#owed = 0;

	/** Why the bill cannot be told from what the provider reports, if it cannot. */
	whyNoFigure(
		{ conversation: { lastReply }, ledger }: RenderInput,
		{ priced, base }: ModelProfile,
	): string | undefined {
		const isUnreported = this.receipts.length === 0 && lastReply && usageOf(lastReply.message).sent === 0;
		if (ledger.setup && isUnreported) return "the provider reports no usage";
		const hidesHits = priced && base.hit < base.input && this.cached === 0 && this.receipts.length >= FIRST_HIT_BY;
		return hidesHits ? "the provider reports no cache hits, so what it bills cannot be told" : undefined;
	}

	/**
	 * Books a compaction that keeps the messages which pass `stays`. Call it before they are cut. Returns whether Pi alone
	 * would have made it too: one that the user asked for, or one by Pi at a time when it was due to compact anyway.
	 */
	chargeCompaction(counter: TokenCounter, entry: CompactionEntry, profile: ModelProfile, stays: Stays): boolean {
		const { enabled, above } = profile.compaction;
		const isAutomatic =
			(enabled && counter.contextTokens() > NEARLY * above) || counter.isTooLargeToLeave(profile, EARLY);
		const isOurs = isOurCompaction(entry) || (isAutomatic && !this.alone.isOverLine(profile));
		if (!isOurs) {
			this.alone.cut(stays);
			return true;
		}
		this.compactions++;
		this.alone.diverge();
		this.chargeSummary(usageOf(entry));
		return false;
	}

	chargeSummary({ dollars }: Counts): void {
		this.#owed += dollars;
	}

	/** Books the request that `reply` answered. Call it before the reply itself is counted. */
	charge(state: SessionState, reply: AssistantMessage, profile: ModelProfile): void {
		const real = this.#answered(state, reply, profile);
		const added = state.counter.scale * this.alone.freshTokens;
		const alone = this.alone.follow(real);
		if (real.usage.sent === 0 || !state.ledger.setup) return;

		const paid = this.#chargeReal(real, reply, added);
		const paidAlone = this.#chargeAlone(real, alone);
		const ourOutput = real.isAllOurs
			? usageOf(state.conversation.lastReply?.message ?? {}).output
			: state.counter.scale * callTokens(real.ourCalls);
		const rates = ratesAt(profile, alone.size);
		const net = paidAlone - paid - rates.output * ourOutput;
		this.net += net;
		this.output += rates.output * (real.usage.output - ourOutput);

		const isMoney = profile.billing === "money" && !this.whyNoFigure(state, profile);
		const money = isMoney ? { perToken: alone.hit > alone.size / 2 ? rates.hit : rates.miss, net } : undefined;
		if (money) this.dollars = (this.dollars ?? 0) + net;
		const { sent } = real.usage;
		const tokens = (real.isAllOurs ? 0 : alone.size) - sent;
		const removed = shareOut(tokens, state.counter);
		this.receipts.push({
			time: reply.timestamp,
			model: profile.answeredBy,
			sent,
			unpruned: alone.size,
			tokens,
			removed,
			money,
		});
	}

	#answered(state: SessionState, reply: AssistantMessage, profile: ModelProfile): Answered {
		const { conversation, ledger, cache, counter, refetches } = state;
		const usage = usageOf(reply);
		const step = conversation.steps.at(-1);
		const calls = step && this.alone.isFresh(step.first) ? callsIn(step) : [];
		const ourCalls = calls.filter(({ id, tool }) => OWN_TOOLS.includes(tool) || refetches.byId.has(id));
		const isAllOurs = ourCalls.length > 0 && ourCalls.length === calls.length;
		const wasWarm = cache.wasWarm(profile, reply.timestamp, usage);
		return { ledger, cache, counter, profile, usage, wasWarm, ourCalls, isAllOurs };
	}

	/** Returns what the request cost. `added` is the size of the messages that were new in it. */
	#chargeReal({ cache, profile, usage, wasWarm }: Answered, reply: AssistantMessage, added: number): number {
		const paid = this.#owed + inputCost(profile, usage, usage.sent, usage.cacheRead);
		this.#owed = 0;
		this.with.tokens += usage.sent;
		this.with.cost += paid;
		this.cached += usage.cacheRead;
		const wouldHit = cache.last?.cached ? wasWarm : !cache.coldness(profile, reply.timestamp);
		if (cache.isRewritten && !cache.compacted && wouldHit) {
			this.with.rewrites++;
			this.reprocessed += Math.max(0, Math.round(usage.sent - usage.cacheRead - added));
		}
		// Providers report a dropped block again on every later request.
		this.reasoningDropped = Math.max(this.reasoningDropped, reasoningDropped(reply));
		return paid;
	}

	/** Returns what Pi alone would have paid. */
	#chargeAlone({ profile, usage, isAllOurs }: Answered, { size, hit, summariser }: RequestAlone): number {
		if (isAllOurs) return 0;
		const paid = summariser + inputCost(profile, usage, size, hit);
		this.without.tokens += size;
		this.without.cost += paid;
		return paid;
	}
}
