import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { type Counts, callTokens, usageOf } from "../base/tokens.ts";
import { OWN_TOOLS } from "../conversation/call.ts";
import { callsIn, type StoredMessage } from "../conversation/item.ts";
import { type Cause, isOurCompaction, type Totals } from "../edits/decision.ts";
import type { RenderInput } from "../edits/render.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";
import { reasoningDropped } from "../model/profiles.ts";
import type { Cache } from "./cache.ts";
import { type Answered, PiAlone, type RequestAlone } from "./pi-alone.ts";
import { inputCost, type Receipt } from "./receipt.ts";
import type { Refetches } from "./refetches.ts";
import { type ByCause, EARLY, noneByCause, type TokenCounter } from "./token-counter.ts";
import { refreshTimes } from "./warming.ts";

/** The size of one request, as sent and as Pi alone would have sent it. */
export interface Point {
	readonly sent: number;
	readonly unpruned: number;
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
/** A cache that works has had a hit once so many were due. */
const FIRST_HIT_BY = 4;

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
	/** Of this branch. */
	readonly receipts: Receipt[] = [];
	readonly history: Point[] = [];
	/** From here on, of all the branches that the session has been on. */
	with: Bill = { tokens: 0, cost: 0, rewrites: 0 };
	without: Bill = { tokens: 0, cost: 0, rewrites: 0 };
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

	/** Requests that followed the one before soon enough to find it cached. */
	#hitsDue = 0;

	get totals(): Totals {
		const { net, output, dollars, cached, reprocessed } = this;
		return structuredClone({ with: this.with, without: this.without, net, output, dollars, cached, reprocessed });
	}

	/** Goes on from the totals of the branch that the user has left. */
	takeOver(totals: Totals): void {
		const { net, output, dollars, cached, reprocessed } = totals;
		Object.assign(this, { net, output, dollars, cached, reprocessed });
		this.with = { ...totals.with };
		this.without = { ...totals.without };
	}

	/** Why the bill cannot be told from what the provider reports, if it cannot. */
	whyNoFigure(
		{ conversation: { lastReply }, ledger }: RenderInput,
		{ priced, base }: ModelProfile,
	): string | undefined {
		const isUnreported = this.history.length === 0 && lastReply && usageOf(lastReply.message).sent === 0;
		if (ledger.setup && isUnreported) return "the provider reports no usage";
		const hidesHits = priced && base.hit < base.input && this.cached === 0 && this.#hitsDue >= FIRST_HIT_BY;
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
		this.chargeSideRequest(profile, Date.parse(entry.timestamp), usageOf(entry));
		return false;
	}

	/** Books a request that only we needed: a note, a summary or a step of the trial. */
	chargeSideRequest(profile: ModelProfile, time: number, { dollars }: Counts): void {
		if (dollars === 0) return;
		this.with.cost += dollars;
		const perToken = profile.billing === "money" ? 0 : undefined;
		this.#book({
			time,
			model: profile.answeredBy,
			tokens: 0,
			removed: {},
			paid: dollars,
			paidAlone: 0,
			perToken,
		});
	}

	/** Books a refresh of the cache. We have Pi make one just where it would alone, for its own larger request. */
	chargeRefresh(state: SessionState, profile: ModelProfile, time: number, usage: Counts): void {
		if (!state.ledger.setup || usage.sent === 0) return;
		const { size } = this.alone;
		const paid = inputCost(profile, usage, usage.sent, usage.cacheRead);
		const paidAlone = inputCost(profile, usage, size, Math.round((size * usage.cacheRead) / usage.sent));
		this.with.cost += paid;
		this.without.cost += paidAlone;
		const perToken = this.#isMoney(state, profile) ? 0 : undefined;
		this.#book({ time, model: profile.answeredBy, tokens: 0, removed: {}, paid, paidAlone, perToken });
	}

	/** Books the request that `reply` answered. The state must be that in which the request was made. */
	charge(state: SessionState, reply: AssistantMessage, profile: ModelProfile): void {
		const refreshes = this.#refreshesAlone(state, profile, reply.timestamp);
		const real = this.#answered(state, reply, profile, refreshes.at(-1));
		const added = state.counter.scale * this.alone.freshTokens;
		const refreshed = refreshes.length * this.alone.size * ratesAt(profile, this.alone.size).hit;
		const alone = this.alone.follow(real);
		const { sent, output } = real.usage;
		if (sent === 0 || !state.ledger.setup) return;

		const ourOutput = real.isAllOurs
			? usageOf(state.conversation.lastReply?.message ?? {}).output
			: state.counter.scale * callTokens(real.ourCalls);
		const rates = ratesAt(profile, alone.size);
		const outputAlone = rates.output * (output - ourOutput);
		const paid = this.#chargeReal(real, reply, added) + rates.output * output;
		const paidAlone = this.#chargeAlone(real, alone, refreshed) + outputAlone;
		this.output += outputAlone;

		const tokens = (real.isAllOurs ? 0 : alone.size) - sent;
		const rate = alone.hit > alone.size / 2 ? rates.hit : rates.miss;
		const perToken = this.#isMoney(state, profile) ? rate : undefined;
		const removed = shareOut(tokens, state.counter);
		this.history.push({ sent, unpruned: alone.size });
		this.#book({ time: reply.timestamp, model: profile.answeredBy, tokens, removed, paid, paidAlone, perToken });
	}

	#isMoney(state: SessionState, profile: ModelProfile): boolean {
		return profile.billing === "money" && !this.whyNoFigure(state, profile);
	}

	#book(receipt: Receipt): void {
		const net = receipt.paidAlone - receipt.paid;
		this.net += net;
		if (receipt.perToken !== undefined) this.dollars = (this.dollars ?? 0) + net;
		this.receipts.push(receipt);
	}

	/** A compaction ends Pi's warming. Where only we made one, Pi alone would have gone on refreshing until `time`. */
	#refreshesAlone({ cache }: SessionState, profile: ModelProfile, time: number): number[] {
		const isOnlyOurs = cache.compacted && !this.alone.hasJustCompacted && !this.alone.isOverLine(profile);
		if (!isOnlyOurs || cache.last?.model !== profile.answeredBy) return [];
		return refreshTimes(profile, this.alone.size, "idle", cache.usedAt, time);
	}

	/** `refreshedAt` is the time of a refresh that only Pi alone would have made. */
	#answered(state: SessionState, reply: AssistantMessage, profile: ModelProfile, refreshedAt?: number): Answered {
		const { conversation, ledger, cache, counter, refetches } = state;
		const usage = usageOf(reply);
		const step = conversation.steps.at(-1);
		const calls = step && this.alone.isFresh(step.first) ? callsIn(step) : [];
		const ourCalls = calls.filter(({ id, tool }) => OWN_TOOLS.includes(tool) || refetches.byId.has(id));
		const isAllOurs = ourCalls.length > 0 && ourCalls.length === calls.length;
		const isRefreshed = refreshedAt !== undefined && reply.timestamp - refreshedAt <= (profile.lifetimeMs ?? 0);
		const wasWarm = isRefreshed || cache.hasOutlived(profile, reply.timestamp, usage);
		return { ledger, cache, counter, profile, usage, wasWarm, ourCalls, isAllOurs };
	}

	/** Returns what the request's input cost. `added` is the size of the messages that were new in it. */
	#chargeReal({ cache, profile, usage }: Answered, reply: AssistantMessage, added: number): number {
		const paid = inputCost(profile, usage, usage.sent, usage.cacheRead);
		this.with.tokens += usage.sent;
		this.with.cost += paid;
		this.cached += usage.cacheRead;
		if (cache.chanceOfWarm(profile, reply.timestamp) === 1) this.#hitsDue++;
		if (cache.isRewritten && !cache.compacted && cache.wasWarm(profile, reply.timestamp, usage)) {
			this.with.rewrites++;
			this.reprocessed += Math.max(0, Math.round(usage.sent - usage.cacheRead - added));
		}
		// Providers report a dropped block again on every later request.
		this.reasoningDropped = Math.max(this.reasoningDropped, reasoningDropped(reply));
		return paid;
	}

	/** Returns what Pi alone would have paid for input, with the dollars for which it had `refreshed` the cache. */
	#chargeAlone(
		{ profile, usage, isAllOurs }: Answered,
		{ size, hit, summariser }: RequestAlone,
		refreshed: number,
	): number {
		if (isAllOurs) return 0;
		const paid = refreshed + summariser + inputCost(profile, usage, size, hit);
		this.without.tokens += size;
		this.without.cost += paid;
		return paid;
	}
}
