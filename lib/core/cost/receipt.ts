import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type Counts, usageOf } from "../base/tokens.ts";
import type { Cause } from "../edits/decision.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";

/** One thing that was paid for, against what Pi alone would have paid in its place: a request, a refresh or a note. */
export interface Receipt {
	readonly time: number;
	readonly model: string;
	/** Tokens that we kept from being sent. Negative for a request that Pi alone would not have made. */
	readonly tokens: number;
	readonly removed: Partial<Record<Cause, number>>;
	/** The whole bill on each side, output included. For a model with no prices, in stand-in units. */
	readonly paid: number;
	readonly paidAlone: number;
	/** Dollars for a removed token. Undefined where money cannot be told. */
	readonly perToken: number | undefined;
}

/** The price of `size` tokens of input, of which the cache serves `hit`. `usage` shows whether the rest is written to it. */
export function inputCost(profile: ModelProfile, usage: Counts, size: number, hit: number): number {
	const rates = ratesAt(profile, size);
	const unwritten = usage.cacheWrite > 0 ? Math.min(usage.input, size - hit) : size - hit;
	return hit * rates.hit + unwritten * rates.input + (size - hit - unwritten) * rates.miss;
}

/**
 * What `Savings.charge` comes to for a session's first request, which differs from Pi's own only by our tools.
 * Undefined where no usage is reported.
 */
export function firstReceipt(reply: AssistantMessage, profile: ModelProfile, toolTokens: number): Receipt | undefined {
	const usage = usageOf(reply);
	if (usage.sent === 0) return undefined;
	const alone = Math.max(0, usage.sent - toolTokens);
	const output = ratesAt(profile, alone).output * usage.output;
	return {
		time: reply.timestamp,
		model: profile.answeredBy,
		tokens: alone - usage.sent,
		removed: {},
		paid: inputCost(profile, usage, usage.sent, usage.cacheRead) + output,
		paidAlone: inputCost(profile, usage, alone, Math.min(alone, usage.cacheRead)) + output,
		perToken: profile.billing === "money" ? 0 : undefined,
	};
}
