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

function billTable(
	{ priced, without, with: pruned, billRatio }: Omit<Comparison, "history">,
	width: number,
	paint: Paint,
): string[] {
	const cost = priced ? ["~input cost", money(without.cost), money(pruned.cost)] : ["input cost", "", ""];
	const rows = [
		["", "Pi alone", "pi-dcp", "ratio"],
		["tokens", short(without.tokens), short(pruned.tokens), (pruned.tokens / without.tokens).toFixed(2)],
		[...cost, billRatio.toFixed(2)],
		["rewrites", String(without.rewrites), String(pruned.rewrites), ""],
	];
	return table(rows, width, paint);
}

export function replayPage(report: ReplayReport): Page {
	const { sessions, total, skipped } = report;
	const longest = longestOf(report);
	const each = sessions.map(({ name, steps, billRatio, with: pruned, without }) => [
		oneLine(name),
		String(steps),
		(pruned.tokens / without.tokens).toFixed(2),
		billRatio.toFixed(2),
	]);
	return {
		title: `pi-dcp replay · ${counted(sessions.length, "session")}`,
		lines: (width, paint) => [
			...skipped.map(({ file, reason }) => paint("warning", `Skipped ${oneLine(file, 500)}: ${reason}`)),
			...(total && longest
				? [
						...billTable(total, width, paint),
						paint("dim", `Estimated with a simulated cache, for ${oneLine(total.model)}.`),
						...(total.priced
							? []
							: [
									paint(
										"dim",
										`Pi has no prices for ${oneLine(total.unpriced.join(", "), 500)}. Choose a model with --model to see money.`,
									),
								]),
						...(each.length > 1 ? ["", ...table([["session", "steps", "tokens", "cost"], ...each], width, paint)] : []),
						"",
						paint("muted", `Context size in ${oneLine(longest.name)}`),
						...chart(longest.history, width, paint),
					]
				: ["There is no session to replay."]),
		],
	};
}
