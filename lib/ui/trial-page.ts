import { counted, oneLine, short } from "../core/base/text.ts";
import type { Rate, TrialReport } from "../core/reports/trial.ts";
import { type Fact, facts, type Page, table } from "./page.ts";
import { money } from "./status.ts";

const points = (share: number): string => String(Math.round(100 * share));
const rate = ({ share, low, high }: Rate): string => `${points(share)}% (${points(low)}-${points(high)})`;

function verdictOf({ verdict, difference: { share, low, high }, steps }: TrialReport): string {
	const range = `${points(low)} to ${points(high)} points`;
	if (verdict === "differs")
		return `Pruning changes this model's next step: it agrees ${points(share)} points less often (${range}).`;
	if (verdict === "no difference seen")
		return `No difference was seen. One of more than ${points(high)} points is unlikely.`;
	return `Too few steps to tell: with ${steps}, the loss of agreement may be anything from ${range}. Try more with --steps.`;
}

export function trialPage(report: TrialReport): Page {
	const { unpruned, pruned, tokens, failures, steps, planned } = report;
	const row = (name: string, cell: (arm: typeof pruned) => string): string[] => [name, cell(unpruned), cell(pruned)];
	const rows = [
		["", "unpruned", "pruned"],
		row("same step as unpruned", ({ agreement }) => rate(agreement)),
		row("recalled or read again", ({ fetchedBack, replies }) => `${fetchedBack} of ${replies}`),
		row("edits quoted rightly", ({ rightQuotes, quotes }) => `${rightQuotes} of ${quotes}`),
	];
	const lastFailure = oneLine(failures.at(-1) ?? "");
	const totals: Fact[] = [
		["Tokens", `${short(tokens.estimated)} estimated for the pruned requests, ${short(tokens.billed)} billed`],
		["Cost", money(report.dollars)],
		["Failed", failures.length > 0 && `${counted(failures.length, "step")}, the last with: ${lastFailure}`],
	];
	return {
		title: `pi-dcp trial · ${oneLine(report.model, 80)} · ${steps} of ${counted(planned, "step")}`,
		lines: (width, paint) => [
			...(steps > 0 ? [...table(rows, width, paint), ""] : []),
			verdictOf(report),
			paint("dim", "Brackets hold 95% intervals. Agreement on one step is not a solve rate."),
			"",
			...facts(totals, width, paint),
		],
	};
}
