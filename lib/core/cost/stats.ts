import type { Cause, Decision } from "../edits/decision.ts";
import type { Receipt } from "./savings.ts";

export interface Saving {
	tokens: number;
	/** Absent where no model had prices. */
	dollars?: number;
}

/** Totals over all sessions, and equally an amount to add to them. */
export interface Tally {
	sessionsTouched: number;
	dedupPruned: number;
	errorInputsPurged: number;
	staleReadsPruned: number;
	agedOutputsPruned: number;
	compressionsApplied: number;
	/** Absent until there has been one. */
	stepsFolded?: number;
	/** Tokens taken out of the context, counted once for each prune. */
	tokensSaved: number;
	/** Summed over requests, less everything that pi-dcp cost. */
	net: Saving;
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

const COUNTERS = {
	duplicate: "dedupPruned",
	failed: "errorInputsPurged",
	stale: "staleReadsPruned",
	aged: "agedOutputsPruned",
	compression: "compressionsApplied",
	fold: "stepsFolded",
} as const satisfies Record<Cause, keyof Tally>;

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

export function tallyOfDecision(decision: Decision, tokens: number, firstInSession: boolean): Tally | undefined {
	if (decision.kind !== "batch" && decision.kind !== "compression") return undefined;
	const tally: Tally = {
		...emptyTally(),
		tokensSaved: Math.max(0, Math.round(tokens)),
		sessionsTouched: Number(firstInSession),
	};
	if (decision.kind === "compression") tally.compressionsApplied++;
	else for (const { by } of decision.prunes) tally[COUNTERS[by]]++;
	if (decision.kind === "batch" && decision.fold) tally.stepsFolded = decision.fold.steps.length;
	return tally;
}

export function tallyOfReceipt(receipt: Receipt): Partial<Tally> {
	const { money, removed, model, time } = receipt;
	const net: Saving = { tokens: receipt.tokens, ...(money && { dollars: money.net }) };
	const byStrategy: Tally["byStrategy"] = {};
	let costs = net;
	for (const [cause, amount] of Object.entries(removed)) {
		const tokens = Math.round(amount);
		if (tokens === 0) continue;
		byStrategy[cause] = { tokens, ...(money && { dollars: tokens * money.perToken }) };
		costs = added(costs, { tokens: -tokens, ...(money && { dollars: -tokens * money.perToken }) });
	}
	return { net, byStrategy: { ...byStrategy, costs }, byModel: { [model]: net }, byDay: { [dayOf(time)]: net } };
}
