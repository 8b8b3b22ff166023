import type { Batch, Cause, Compression } from "../edits/decision.ts";
import type { Receipt } from "./receipt.ts";

export interface Saving {
	tokens: number;
	/** Absent where no model had prices. */
	dollars?: number;
}

export type Bills = Record<"paid" | "paidAlone", number>;

const COUNTERS = {
	duplicate: "dedupPruned",
	failed: "errorInputsPurged",
	stale: "staleReadsPruned",
	aged: "agedOutputsPruned",
	compression: "compressionsApplied",
	fold: "stepsFolded",
} as const satisfies Record<Cause, string>;

/** Totals over all sessions, and equally an amount to add to them. `stepsFolded` is absent until there has been one. */
export interface Tally extends Partial<Record<(typeof COUNTERS)[Cause], number>> {
	sessionsTouched: number;
	/** Tokens taken out of the context, counted once for each prune. */
	tokensSaved: number;
	/** Summed over requests, less everything that pi-dcp cost. */
	net: Saving;
	/** The whole bill, output included, of the requests since this was first kept, and what Pi alone would have paid. */
	bill?: Bills;
	/** The same for models whose bill is not money, at list prices or stand-ins. It serves only for the share. */
	otherBill?: Bills;
	/** Before costs, which are the entry `costs`. */
	byStrategy: Record<string, Saving>;
	byModel: Record<string, Saving>;
	/** By UTC date. */
	byDay: Record<string, Saving>;
}

export interface Stats extends Tally {
	firstSeen?: number | string;
	lastUpdated?: number | string;
}

export function emptyTally(): Tally {
	return {
		sessionsTouched: 0,
		dedupPruned: 0,
		errorInputsPurged: 0,
		staleReadsPruned: 0,
		agedOutputsPruned: 0,
		compressionsApplied: 0,
		tokensSaved: 0,
		net: { tokens: 0 },
		byStrategy: {},
		byModel: {},
		byDay: {},
	};
}

export function countOf(tally: Tally, cause: Cause): number {
	return tally[COUNTERS[cause]] ?? 0;
}

export function dayOf(time: number): string {
	return new Date(time).toISOString().slice(0, 10);
}

/** Adds every number in `amount` to its like in `total`. What only `total` holds is kept. */
export function added<Total extends object>(total: Total, amount: Partial<Total>): Total {
	const sum = { ...total } as Record<string, unknown>;
	for (const [key, value] of Object.entries(amount)) {
		sum[key] = typeof value === "number" ? Number(sum[key] ?? 0) + value : added(sum[key] ?? {}, value ?? {});
	}
	return sum as Total;
}

export function tallyOfDecision(decision: Batch | Compression, tokens: number, isFirst: boolean): Partial<Tally> {
	const tally: Partial<Tally> = { tokensSaved: Math.max(0, tokens), sessionsTouched: Number(isFirst) };
	if (decision.kind === "compression") return { ...tally, compressionsApplied: 1 };
	for (const { by } of decision.prunes) tally[COUNTERS[by]] = (tally[COUNTERS[by]] ?? 0) + 1;
	return { ...tally, ...(decision.fold && { stepsFolded: decision.fold.steps.length }) };
}

export function tallyOfReceipt(receipt: Receipt): Partial<Tally> {
	const { paid, paidAlone, perToken, removed, model, time } = receipt;
	const money = perToken === undefined ? undefined : { perToken, net: paidAlone - paid };
	const net: Saving = { tokens: receipt.tokens, ...(money && { dollars: money.net }) };
	const byStrategy: Tally["byStrategy"] = {};
	let costs = net;
	for (const [cause, amount] of Object.entries(removed)) {
		const tokens = Math.round(amount);
		if (tokens === 0) continue;
		byStrategy[cause] = { tokens, ...(money && { dollars: tokens * money.perToken }) };
		costs = added(costs, { tokens: -tokens, ...(money && { dollars: -tokens * money.perToken }) });
	}
	return {
		net,
		[money ? "bill" : "otherBill"]: { paid, paidAlone },
		byStrategy: { ...byStrategy, costs },
		byModel: { [model]: net },
		byDay: { [dayOf(time)]: net },
	};
}
