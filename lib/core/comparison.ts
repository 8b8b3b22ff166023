import type { Point } from "./report.ts";

/** What a run of requests came to. */
export interface Bill {
	tokens: number;
	/** Input cost: uncached input, cache reads and cache writes. In dollars only if the comparison is `priced`. */
	cost: number;
	rewrites: number;
}

/** The same work with and without pi-dcp. */
export interface Comparison {
	readonly name: string;
	readonly model: string;
	readonly priced: boolean;
	readonly steps: number;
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
