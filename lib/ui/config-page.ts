import { oneLine } from "../core/base/text.ts";
import { problemText, projectLine } from "../core/config/problem.ts";
import type { Resolved } from "../core/config/resolve.ts";
import type { Host } from "../core/pruning/host.ts";
import type { Page } from "./page.ts";

/** The value in force for a key, or for each key of a section, and where it comes from. */
export function settingLines({ settings }: Resolved, wanted: string): string[] {
	return settings
		.filter(({ key }) => key === wanted || key.startsWith(`${wanted}.`))
		.map(({ key, value, source }) => {
			const from = source === undefined ? "by default" : `from ${oneLine(source, 500)}`;
			return `${oneLine(key)} = ${oneLine(JSON.stringify(value), 1000)}, ${from}`;
		});
}

/** Settings are grouped by where they came from, the file that wins first. `unmet` names those that are not used. */
export function configPage(
	{ settings, problems, project }: Resolved,
	paths: readonly string[],
	unmet: string[] = [],
): Page {
	const warnings = [...problems.map(problemText), ...unmet];
	return {
		title: "pi-dcp config · /dcp set, or edit and /reload",
		lines: (_width, paint) => [
			...(warnings.length > 0 ? warnings.map((warning) => paint("warning", warning)) : ["No problems."]),
			...(project ? [projectLine(project)] : []),
			...[...paths.toReversed(), undefined].flatMap((path) => {
				const lines = settings
					.filter(({ source }) => source === path)
					.map(({ key, value }) => `  ${paint("muted", `${oneLine(key)} =`)} ${oneLine(JSON.stringify(value), 1000)}`);
				const heading = paint("accent", path === undefined ? "Defaults" : oneLine(path, 500));
				return ["", heading, ...(lines.length > 0 ? lines : [paint("dim", "  nothing")])];
			}),
		],
	};
}

export function atTooLowLine({ config, profile }: Host): string {
	return `compaction.at ${config.compaction.at} leaves ${oneLine(profile.model)} no room to work in.`;
}

export function atUnusedLine(host: Host): string {
	return `${atTooLowLine(host)} It is not used.`;
}
