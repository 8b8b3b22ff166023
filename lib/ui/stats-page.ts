import { counted, oneLine, short } from "../core/base/text.ts";
import { added, type Bills, countOf, dayOf, type Saving, type Stats } from "../core/cost/stats.ts";
import type { Cause } from "../core/edits/decision.ts";
import { type Fact, facts, type Page, table } from "./page.ts";
import { money } from "./status.ts";

const DAYS = 30;
const DAY_MS = 86_400_000;
const STRATEGIES: [Cause, string][] = [
	["duplicate", "duplicates"],
	["failed", "failed inputs"],
	["stale", "stale reads"],
	["aged", "old output"],
	["fold", "folded steps"],
	["compression", "compressions"],
];

function shareOf({ paid, paidAlone }: Bills): string {
	const percent = Math.round(100 * (1 - paid / paidAlone));
	return percent < 0 ? `~${-percent}% more than Pi alone` : `~${percent}% less than Pi alone`;
}

/** Earlier releases kept no bill, so it can cover fewer requests than the saving does. */
function billFacts({ bill, otherBill, net }: Stats): Fact[] {
	const lines: Fact[] = [];
	if (bill && bill.paidAlone > 0) {
		const isPartial = Math.abs(bill.paidAlone - bill.paid - (net.dollars ?? 0)) >= 0.01;
		lines.push(["Paid", `~${money(bill.paid)}${isPartial ? " since spend was first kept" : ""}, ${shareOf(bill)}`]);
	}
	if (otherBill && otherBill.paidAlone > 0) lines.push(["Used", `${shareOf(otherBill)}, on plans and free models`]);
	return lines;
}

export function statsPage(stats: Stats, now: number): Page {
	const priced = stats.net.dollars !== undefined;
	const cells = ({ tokens, dollars }: Saving = { tokens: 0 }): string[] => [
		short(tokens),
		...(priced ? [dollars === undefined ? "" : money(dollars)] : []),
	];
	const heads = ["unsent", ...(priced ? ["~saved"] : [])];
	const rows = (savings: [string, Saving][]): string[][] =>
		savings.map(([name, saving]) => [oneLine(name), ...cells(saving)]);
	const days = Object.entries(stats.byDay)
		.filter(([day]) => day > dayOf(now - DAYS * DAY_MS))
		.sort(([a], [b]) => b.localeCompare(a));
	const recent = days.reduce<Saving>((sum, [, saving]) => added(sum, saving), { tokens: 0 });
	const { tokens, dollars } = stats.net;
	const net = `${dollars === undefined ? "" : `~${money(Math.abs(dollars))} against Pi alone (estimate), `}${short(Math.abs(tokens))} ${tokens < 0 ? "more" : "fewer"} tokens sent in all`;
	const totals: Fact[] = [
		[(dollars ?? tokens) < 0 ? "Extra cost" : "Saved", net],
		...billFacts(stats),
		["Pruned", `${short(stats.tokensSaved)} tokens of context in ${counted(stats.sessionsTouched, "session")}`],
	];
	const tables = [
		[
			["By kind", "count", ...heads],
			...STRATEGIES.map(([cause, name]) => [name, String(countOf(stats, cause)), ...cells(stats.byStrategy[cause])]),
			["refills, compactions", "", ...cells(stats.byStrategy.costs)],
		],
		[["By model", ...heads], ...rows(Object.entries(stats.byModel))],
		[[`Last ${DAYS} days`, ...heads], ...rows([["total", recent], ...days])],
	];
	return {
		title: "pi-dcp stats · all sessions",
		lines: (width, paint) => [
			...facts(totals, width, paint),
			...tables.flatMap((one) => (one.length > 1 ? ["", ...table(one, width, paint)] : [])),
		],
	};
}
