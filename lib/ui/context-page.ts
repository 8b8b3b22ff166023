import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { counted, oneLine, short } from "../core/base/text.ts";
import { EARLY } from "../core/cost/token-counter.ts";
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
	stubs: ["placeholders", "░", "error"],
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

function systemWords({ system: { tools, skills, contextFiles, rest } }: ContextReport): string {
	return `tools ${short(tools)}, skills ${short(skills)}, context files ${short(contextFiles)}, the rest ${short(rest)}`;
}

function refetchWords({ refetches: { rereads, recalls, keptForGood, pruningLess } }: ContextReport): string {
	if (rereads + recalls === 0) return "the model has asked for nothing back";
	const kept = keptForGood > 0 ? `; ${counted(keptForGood, "result")} now kept for good` : "";
	const less = pruningLess ? "; pruning less until it pays again" : "";
	return `the model went back for pruned text: ${counted(rereads, "re-read")}, ${counted(recalls, "recall")}${kept}${less}`;
}

function cacheWords({ cacheHitRate, saved: { rewrites, reprocessed } }: ContextReport): string {
	const hits =
		cacheHitRate === null ? "no usage reported yet" : `served ${Math.round(100 * cacheHitRate)}% of the input`;
	if (rewrites === 0) return hits;
	return `${hits}; pruning caused ${counted(rewrites, "refill")}, ${short(reprocessed)} tokens in all`;
}

function limitWords({ firstLimit, limits, window }: ContextReport): string {
	if (!firstLimit) {
		return window === null ? "not by size: the window is not known" : "never by itself: Pi's auto-compaction is off";
	}
	const { reason, tokens, used } = firstLimit;
	const early = `between runs from ${short(EARLY * tokens)} on`;
	if (reason === "window") return `at ${short(tokens)} tokens, Pi's limit for this window`;
	if (reason === "compaction.at") return `at ${short(tokens)} tokens, by compaction.at; ${early}`;
	if (reason === "provider's limit")
		return `at ${short(tokens)} tokens, for a limit that the provider has shown; ${early}`;
	const latest = limits.compaction === null ? "" : `; at ${short(limits.compaction)} tokens at the latest`;
	const share = `now at ${Math.round(100 * used)}%, and due between runs from ${100 * EARLY}% on`;
	return `when the unpruned history is as large as Pi can summarise: ${share}${latest}`;
}

function compactionWords(report: ContextReport): string {
	const { avoided, instead } = report.compactions;
	const made = instead > 0 && `${instead} so far by pi-dcp`;
	const spared = avoided > 0 && `Pi alone would have paid a model for ${avoided}`;
	return [limitWords(report), made, spared].filter(Boolean).join("; ");
}

function factsAbout(report: ContextReport, paint: Paint): Fact[] {
	const { limits, pending, saved, off, nudges, whyNothingPruned, reasoningDropped } = report;
	const waiting = pending && `${counted(pending.count, "result")}, ${short(pending.tokens)} tokens: ${pending.reason}`;
	const asked = nudges.last && `${nudges.sent} to the model, the last: ${oneLine(nudges.last, 300)}`;
	return [
		["System", systemWords(report)],
		["Off", off && paint("warning", `because ${oneLine(off)}`)],
		["Manual", report.manual && "on: the model compresses only when you ask"],
		savingWords(saved),
		["Pruned", whyNothingPruned ? `nothing yet: ${whyNothingPruned}` : countsByCause(report.pruned) || "nothing now"],
		["Compacted", report.compacted > 0 && counted(report.compacted, "result")],
		["Pinned", report.pinnedPaths.length > 0 && `reads of ${oneLine(report.pinnedPaths.join(", "))}`],
		["Pending", waiting ?? "nothing"],
		["Cache", cacheWords(report)],
		["Fetched", refetchWords(report)],
		["Compaction", compactionWords(report)],
		["Reminders", asked],
		["Reasoning", reasoningDropped > 0 && `${counted(reasoningDropped, "block")} reported dropped by the provider`],
		[
			"Limits",
			`from ${short(limits.floor)} tokens on, old output is pruned; from ${short(limits.ceiling)} on, a reminder to compress is urgent`,
		],
		...report.compressions.map(
			({ id, topic, results, active }, index): Fact => [
				index === 0 ? "Compressed" : "",
				`#${id} ${oneLine(topic)} (${counted(results, "result")}${active ? "" : ", undone"})`,
			],
		),
	];
}

export function contextPage(report: ContextReport): Page {
	const { tokens, removed, window, model } = report;
	const share = window === null ? "" : ` of a ${short(window)} window (${Math.round((100 * tokens) / window)}%)`;
	return {
		title: `pi-dcp context · ${oneLine(model, 80)}`,
		lines: (width, paint) => [
			`${short(tokens)} tokens${share}${removed > 0 ? paint("muted", `, after pruning ${short(removed)}`) : ""}`,
			...bar(report, width, paint),
			"",
			...facts(factsAbout(report, paint), width, paint),
			...(report.history.length > 1 ? ["", ...chart(report.history, width, paint)] : []),
		],
	};
}
