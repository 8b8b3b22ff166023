// One-line texts: the footer, and the line for a batch.
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { textTokens } from "../core/base/messages.ts";
import { counted, oneLine, short } from "../core/base/text.ts";
import { netRemoved } from "../core/cost/token-counter.ts";
import type { Batch, Cause } from "../core/edits/decision.ts";
import type { PlanInput } from "../core/state/plan-input.ts";
import { isManual, sizeOf } from "../core/state/plan-input.ts";

const NOUNS: Record<Cause, string> = {
	duplicate: "duplicate",
	failed: "failed input",
	stale: "stale read",
	aged: "old output",
	compression: "compressed result",
	fold: "folded call",
};

/** Small amounts get a third digit, so that they do not show as nothing. */
export function money(dollars: number): string {
	const size = Math.abs(dollars);
	return `${dollars < 0 ? "-" : ""}$${size.toFixed(size < 0.1 ? 3 : 2)}`;
}

/** "2 duplicates, 1 stale read" */
export function countsByCause(counts: Partial<Record<Cause, number>>): string {
	return (Object.keys(NOUNS) as Cause[])
		.flatMap((cause) => (counts[cause] ? counted(counts[cause], NOUNS[cause]) : []))
		.join(", ");
}

export function statusLine(input: PlanInput, off: boolean): string {
	if (off) return "dcp off";
	const { counter, ledger, savings } = input.branch;
	const { dollars } = savings;
	const size = sizeOf(input);
	const removed = netRemoved(counter, ledger);
	const sizes = removed > 0 ? `${short(size)} of ${short(size + removed)}` : short(size);
	const net = dollars === undefined ? "" : ` · ${dollars < 0 ? "lost" : "saved"} ~${money(Math.abs(dollars))}`;
	return `dcp ${isManual(input) ? "manual " : ""}${sizes}${net}`;
}

export function batchLine({ prunes, fold, why }: Batch): string {
	const counts: Partial<Record<Cause, number>> = {};
	for (const { by } of prunes) counts[by] = (counts[by] ?? 0) + 1;
	const deeds = [
		prunes.length > 0 && `pruned ${countsByCause(counts)}`,
		fold && `folded ${counted(fold.steps.length, "step")}`,
	];
	return `pi-dcp ${deeds.filter(Boolean).join(" and ")} (${oneLine(why, 40)})`;
}

export function compactionLine({ summary }: CompactionEntry): string {
	return `pi-dcp compacted the older conversation into a digest of ${short(textTokens(summary))} tokens, with no model call. The model can recall the rest.`;
}
