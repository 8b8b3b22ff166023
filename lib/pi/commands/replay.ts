import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { problemText } from "../../core/config/problem.ts";
import { resolveConfig } from "../../core/config/resolve.ts";
import { readingsOf, resolvePath } from "../../core/conversation/paths.ts";
import type { ModelFacts } from "../../core/model/profile.ts";
import type { Catalog } from "../../core/model/profiles.ts";
import type { ReplayReport } from "../../core/reports/comparison.ts";
import { readUserFile } from "../../disk/config-files.ts";
import { writeWhole } from "../../disk/whole-file.ts";
import { replayAll } from "../../replay/replay.ts";
import type { Options } from "../../replay/simulate.ts";
import { plainText } from "../../ui/page.ts";
import { longestOf, progressBar, replayPage } from "../../ui/replay-page.ts";
import { svgChart } from "../../ui/svg.ts";
import { type SettingsFor, settingsFrom } from "../session/home.ts";
import { type CompactionSettings, modelNamed, routeOf } from "../session/models.ts";
import type { Session } from "../session/session.ts";
import { compressDefinition, RECALL_DEFINITION } from "../tools/definitions.ts";
import { asSent } from "../tools/tools.ts";
import { type Command, FLAG, parseOptions, TEXT, wordsOfLine } from "./command.ts";

const USAGE = "/dcp replay [FILE_OR_DIR...] [--model PROVIDER/ID] [--config FILE] [--json] [--svg FILE]";
const OPTIONS = { model: TEXT, config: TEXT, json: FLAG, svg: TEXT };

/** What `/dcp replay` and `npm run replay` each bring. */
export interface ReplayHost extends Pick<Catalog, "find"> {
	readonly cwd: string;
	readonly sessionDir: string;
	readonly settingsFor: SettingsFor;
	readonly compaction: CompactionSettings;
	readonly progress: (bar: string) => void;
}

function configToTry(path: string): SettingsFor {
	const files = [readUserFile(path) ?? { path, text: "", error: "there is no such file" }];
	const problems = resolveConfig(files).problems.map(problemText);
	if (problems.length > 0) throw new Error(`Nothing was replayed, because of the config:\n${problems.join("\n")}`);
	return settingsFrom(files);
}

/** With `model`, the recordings are played as if that had answered. */
export function replayOptions(host: ReplayHost, settingsFor: SettingsFor, model?: ModelFacts): Options {
	return {
		settingsFor,
		home: homedir(),
		toolDefinitionsFor(settings) {
			const compress = settings.config.compress.permission === "deny" ? [] : [compressDefinition(settings)];
			return [RECALL_DEFINITION, ...compress].map(asSent).join("");
		},
		find: (provider, id) => model ?? host.find(provider, id),
		routeOf: (one) => routeOf(one, host.compaction),
	};
}

export function pathsToPlay(given: readonly string[], { cwd, sessionDir }: ReplayHost): string[] {
	if (given.length === 0) return [sessionDir].filter(existsSync);
	const absolute = (path: string): string => resolvePath(path, { cwd, home: homedir() });
	return given.map((path) => readingsOf(path).map(absolute).find(existsSync) ?? absolute(path));
}

/** Throws an error for the user when the options cannot be used. */
export async function runReplay(args: string[], host: ReplayHost): Promise<{ report: ReplayReport; json: boolean }> {
	const { values, positionals } = parseOptions(args, OPTIONS, USAGE);
	const { svg, config, model: name, json = false } = values;
	const absolute = (path: string): string => resolvePath(path, { cwd: host.cwd, home: homedir() });
	if (svg !== undefined && !/\.svg$/i.test(svg))
		throw new Error("The file after --svg must end in .svg, since it will be replaced.");
	if (svg && !existsSync(dirname(absolute(svg)))) throw new Error(`There is no folder for ${svg}.`);
	const settingsFor = config ? configToTry(absolute(config)) : host.settingsFor;
	const model = name === undefined ? undefined : modelNamed(host, name);
	if (name !== undefined && !model) throw new Error(`Pi knows no model ${name}. Give it as PROVIDER/ID.`);
	const progress = (share: number, file: string): void => host.progress(progressBar("replay", share, file));
	const options = replayOptions(host, settingsFor, model);
	const report = await replayAll(pathsToPlay(positionals, host), options, progress).finally(() => host.progress(""));
	const longest = longestOf(report);
	if (svg && longest) writeWhole(absolute(svg), svgChart(longest));
	return { report, json };
}

export function replayHostIn({ home, pi, ctx }: Session): ReplayHost {
	return {
		cwd: ctx.cwd,
		sessionDir: ctx.sessionManager.getSessionDir(),
		settingsFor: (model) => home.settingsFor(model),
		find: (provider, id) => ctx.modelRegistry.find(provider, id),
		compaction: pi.getSettings().compaction,
		progress: (bar) => (ctx.hasUI ? ctx.ui.setStatus("dcp-replay", bar || undefined) : showProgress(bar)),
	};
}

export const replayCommand: Command = {
	takes: "[path]",
	summary: "Estimate the saving on past sessions",
	accepts: /^/,
	choices: Object.keys(OPTIONS).map((name) => `--${name}`),
	async run(session, line) {
		const { report, json } = await runReplay(wordsOfLine(line), replayHostIn(session));
		if (!report.total && report.skipped.length > 0) throw new Error(plainText(replayPage(report)));
		return json ? JSON.stringify(report) : replayPage(report);
	},
};

/** On stderr, redrawn in place on a terminal. An empty bar clears it. */
export function showProgress(bar: string): void {
	if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${bar}`);
	else if (bar) process.stderr.write(`${bar}\n`);
}
