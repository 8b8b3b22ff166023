import { counted, oneLine, short } from "../core/base/text.ts";
import type { Comparison, ReplayReport } from "../core/reports/comparison.ts";
import { chart } from "./chart.ts";
import { type Page, type Paint, table } from "./page.ts";
import { money } from "./status.ts";

const BAR_CELLS = 20;

export function progressBar(task: string, share: number, name: string): string {
	const cells = Math.round(share * BAR_CELLS);
	return `${task} ${"█".repeat(cells)}${"░".repeat(BAR_CELLS - cells)} ${Math.round(100 * share)}% ${oneLine(name, 40)}`;
}

export function longestOf({ sessions }: ReplayReport): Comparison | undefined {
	return sessions.toSorted((a, b) => b.steps - a.steps)[0];
}

function summaryLines(report: ReplayReport, width: number, paint: Paint): string[] {
	const { sessions, total } = report;
	const longest = longestOf(report);
	if (!total || !longest) return ["There is no session to replay."];
	const { priced, unpriced, without, with: pruned } = total;
	const ratios = (one: typeof total): string[] =>
		[one.with.tokens / one.without.tokens, one.billRatio].map((ratio) => ratio.toFixed(2));
	const [tokenRatio = "", billRatio = ""] = ratios(total);
	const bills = [
		["", "Pi alone", "pi-dcp", "ratio"],
		["tokens", short(without.tokens), short(pruned.tokens), tokenRatio],
		[...(priced ? ["~input cost", money(without.cost), money(pruned.cost)] : ["input cost", "", ""]), billRatio],
		["cache refills", String(without.rewrites), String(pruned.rewrites), ""],
	];
	const each = sessions.map((one) => [oneLine(one.name), String(one.steps), ...ratios(one)]);
	const noPrices = `Pi has no prices for ${oneLine(unpriced.join(", "), 500)}. Choose a model with --model to see money.`;
	return [
		...table(bills, width, paint),
		paint("dim", `Estimated with a simulated cache, for ${oneLine(total.model)}.`),
		...(priced ? [] : [paint("dim", noPrices)]),
		...(each.length > 1 ? ["", ...table([["session", "steps", "tokens", "cost"], ...each], width, paint)] : []),
		"",
		paint("muted", `Context size in ${oneLine(longest.name, 40)}`),
		...chart(longest.history, width, paint),
	];
}

export function replayPage(report: ReplayReport): Page {
	const skipped = report.skipped.map(({ file, reason }) => `Skipped ${oneLine(file, 500)}: ${reason}`);
	return {
		title: `pi-dcp replay · ${counted(report.sessions.length, "session")}`,
		lines: (width, paint) => [...skipped.map((line) => paint("warning", line)), ...summaryLines(report, width, paint)],
	};
}
