import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { counted, oneLine, short } from "../core/base/text.ts";
import { CATEGORIES, type Category, type ContextReport } from "../core/reports/context.ts";
import { chart } from "./chart.ts";
import { type Fact, facts, type Page, type Paint } from "./page.ts";
import { countsByCause, savingWords } from "./status.ts";

/** Neighbours differ in glyph too, so the bar can be read without colour. */
const LOOKS: Record<Category, [name: string, glyph: string, color: ThemeColor]> = {
	system: ["system", "▓", "muted"],
	user: ["user", "█", "success"],
	assistant: ["assistant", "▒", "mdLink"],
	toolInputs: ["tool inputs", "▚", "warning"],
	toolOutput: ["tool output", "■", "accent"],
	summaries: ["summaries", "▞", "customMessageLabel"],
	stubs: ["stubs", "░", "error"],
};
const LEGEND_CELL = 20;

function bar({ categories, window, tokens }: ContextReport, width: number, paint: Paint): string[] {
	const whole = Math.max(window ?? 0, tokens, 1);
	let sum = 0;
	let drawn = 0;
	const segments = CATEGORIES.map((category) => {
		const [, glyph, color] = LOOKS[category];
		sum += categories[category];
		const cells = Math.max(0, Math.min(width, Math.round((width * sum) / whole)) - drawn);
		drawn += cells;
		return paint(color, glyph.repeat(cells));
	});
	const keys = CATEGORIES.map((category) => {
		const [name, glyph, color] = LOOKS[category];
		return `${paint(color, glyph)} ${`${name} ${short(categories[category])}`.padEnd(LEGEND_CELL - 3)}`;
	});
	const perLine = Math.max(1, Math.floor((width + 2) / LEGEND_CELL));
	const rows = Map.groupBy(keys, (_, at) => Math.floor(at / perLine)).values();
	const legend = rows.map((row) => row.join(" ").trimEnd());
	return [segments.join("") + paint("dim", "·".repeat(width - drawn)), ...legend];
}

function refetchWords({ refetches: { rereads, recalls, keptForGood, pruningLess } }: ContextReport): string {
	const kept = keptForGood > 0 ? `; ${counted(keptForGood, "result")} now kept for good` : "";
	const less = pruningLess ? "; pruning less until it pays again" : "";
	return `${counted(rereads, "re-read")}, ${counted(recalls, "recall")}${kept}${less}`;
}

function factsAbout(report: ContextReport, paint: Paint): Fact[] {
	const { limits, pending, cacheHitRate, saved, off, compactions, nudges, whyNothingPruned, reasoningDropped } = report;
	const waiting = pending && `${counted(pending.count, "prune")}, ${short(pending.tokens)} tokens: ${pending.reason}`;
	const compaction = limits.compaction === null ? "" : `, Pi compacts at ${short(limits.compaction)}`;
	const hits = cacheHitRate === null ? "no usage reported yet" : `${Math.round(100 * cacheHitRate)}% hit rate`;
	const again = saved.reprocessed > 0 ? `, ${short(saved.reprocessed)} prompt tokens processed again` : "";
	return [
		["Off", off && paint("warning", `because ${oneLine(off)}`)],
		["Manual", report.manual && "on: no nudges, and compress only on request"],
		savingWords(saved),
		["Pruned", whyNothingPruned ? `nothing yet: ${whyNothingPruned}` : countsByCause(report.pruned) || "nothing now"],
		["Pending", waiting ?? "nothing"],
		["Cache", `${hits}, ${counted(saved.rewrites, "rewrite")} by pi-dcp${again}`],
		["Fetched", refetchWords(report)],
		["Compacting", `${counted(compactions.avoided, "compaction")} by Pi avoided, ${compactions.instead} made instead`],
		["Nudges", nudges.last ? `${nudges.sent} sent, the last: ${oneLine(nudges.last, 300)}` : "none sent"],
		["Reasoning", reasoningDropped > 0 && `${counted(reasoningDropped, "block")} reported dropped by the provider`],
		["Limits", `floor ${short(limits.floor)}, ceiling ${short(limits.ceiling)}${compaction}`],
		...report.compressions.map(
			({ id, topic, results, active }, index): Fact => [
				index === 0 ? "Compressed" : "",
				`#${id} ${oneLine(topic)} (${counted(results, "result")}${active ? "" : ", undone"})`,
			],
		),
	];
}

export function contextPage(report: ContextReport): Page {
	const { tokens, unpruned, window, model } = report;
	const share = window === null ? "" : ` of ${short(window)} (${Math.round((100 * tokens) / window)}%)`;
	return {
		title: `pi-dcp context · ${oneLine(model, 80)}`,
		lines: (width, paint) => [
			`${short(tokens)} tokens${share}${unpruned > tokens ? paint("muted", `, ${short(unpruned)} unpruned`) : ""}`,
			...bar(report, width, paint),
			"",
			...facts(factsAbout(report, paint), width, paint),
			...(report.history.length > 1 ? ["", ...chart(report.history, width, paint)] : []),
		],
	};
}
