import type { Bill, Point } from "../cost/savings.ts";

/** The same work with and without pi-dcp. */
export interface Comparison {
	readonly name: string;
	readonly model: string;
	readonly priced: boolean;
	/** The models that have no prices. */
	readonly unpriced: string[];
	readonly steps: number;
	/** Steps in which the model fetched back what was pruned. */
	readonly refetches: number;
	readonly without: Bill;
	readonly with: Bill;
	readonly billRatio: number;
	readonly history: Point[];
}

export interface ReplayReport {
	readonly sessions: Comparison[];
	readonly total: Omit<Comparison, "history"> | null;
	readonly skipped: { file: string; reason: string }[];
}
