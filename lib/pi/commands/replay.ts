import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { textTokens } from "../../core/base/tokens.ts";
import { type Resolved, resolveConfig } from "../../core/config/resolve.ts";
import { resolvePath } from "../../core/conversation/paths.ts";
import type { ModelFacts } from "../../core/model/profile.ts";
import type { ReplayReport } from "../../core/reports/comparison.ts";
import { readUserFile } from "../../disk/config-files.ts";
import { replayAll } from "../../replay/replay.ts";
import type { Options } from "../../replay/simulate.ts";
import { longestOf, progressBar, replayPage } from "../../ui/replay-page.ts";
import { svgChart } from "../../ui/svg.ts";
import { compressDefinition } from "../compress-tool.ts";
import type { Home } from "../home.ts";
import { type CompactionSettings, modelNamed, routeOf } from "../models.ts";
import { say } from "../notify.ts";
import { RECALL_DEFINITION } from "../recall-tool.ts";
import type { Session } from "../session.ts";
import { asSent } from "../tools.ts";
import { type Command, parseOptions, wordsOfLine } from "./command.ts";
import { show } from "./see.ts";

const USAGE = "/dcp replay [FILE_OR_DIR...] [--model PROVIDER/ID] [--config FILE] [--json] [--svg FILE]";

/** What `/dcp replay` and `npm run replay` each bring. */
export interface ReplayHost {
	readonly cwd: string;
	readonly sessionDir: string;
	readonly settingsFor: Home["settingsFor"];
	readonly find: Options["findModel"];
	readonly compaction: CompactionSettings;
	readonly progress: (bar: string) => void;
}

function configToTry(path: string): Options["settingsFor"] {
	const files = [readUserFile(path) ?? { path, error: "there is no such file" }];
	const { problems } = resolveConfig(files);
	if (problems.length > 0) throw new Error(`Nothing was replayed, because of the config:\n${problems.join("\n")}`);
	const known = new Map<string, Resolved>();
	return (model) => known.get(model) ?? (known.set(model, resolveConfig(files, model)).get(model) as Resolved);
}

/** With `model`, the recordings are played as if that had answered. */
export function replayOptions(host: ReplayHost, settingsFor: Options["settingsFor"], model?: ModelFacts): Options {
	const [{ config }, { prompts }] = [settingsFor(""), host.settingsFor()];
	const tools = [
		RECALL_DEFINITION,
		...(config.compress.permission === "deny" ? [] : [compressDefinition(config, prompts)]),
	];
	return {
		settingsFor,
		prompts,
		home: homedir(),
		toolTokens: textTokens(tools.map(asSent).join("")),
		findModel: (provider, id) => model ?? host.find(provider, id),
		routeOf: (one) => routeOf(one, host.compaction),
	};
}

export function pathsToPlay(given: readonly string[], { cwd, sessionDir }: ReplayHost): string[] {
	return given.length > 0
		? given.map((path) => resolvePath(path, { cwd, home: homedir() }))
		: [sessionDir].filter(existsSync);
}

/** Throws an error for the user when the options cannot be used. */
export async function runReplay(args: string[], host: ReplayHost): Promise<{ report: ReplayReport; json: boolean }> {
	const text = { type: "string" } as const;
	const { values, positionals } = parseOptions(
		args,
		{ model: text, config: text, svg: text, json: { type: "boolean" } },
		USAGE,
	);
	const absolute = (path: string): string => resolvePath(path, { cwd: host.cwd, home: homedir() });
	if (values.svg !== undefined && !/\.svg$/i.test(values.svg))
		throw new Error("The file after --svg must end in .svg, since it will be replaced.");
	if (values.svg && !existsSync(dirname(absolute(values.svg))))
		throw new Error(`There is no folder for ${values.svg}.`);
	const settingsFor = values.config ? configToTry(absolute(values.config)) : host.settingsFor;
	const model = values.model === undefined ? undefined : modelNamed(host, values.model);
	if (values.model !== undefined && !model)
		throw new Error(`Pi knows no model ${values.model}. Give it as PROVIDER/ID.`);
	const progress = (share: number, name: string): void => host.progress(progressBar("replay", share, name));
	const report = await replayAll(
		pathsToPlay(positionals, host),
		replayOptions(host, settingsFor, model),
		progress,
	).finally(() => host.progress(""));
	const longest = longestOf(report);
	if (values.svg && longest) writeFileSync(absolute(values.svg), svgChart(longest));
	return { report, json: values.json ?? false };
}

export function replayHostIn({ home, models }: Session, ctx: ExtensionContext): ReplayHost {
	return {
		cwd: ctx.cwd,
		sessionDir: ctx.sessionManager.getSessionDir(),
		settingsFor: home.settingsFor,
		find: (provider, id) => ctx.modelRegistry.find(provider, id),
		compaction: models.compaction(),
		progress: (bar) => (ctx.hasUI ? ctx.ui.setStatus("dcp-replay", bar || undefined) : showProgress(bar)),
	};
}

export const replayCommand: Command = {
	takes: "[path]",
	summary: "What it would save on recorded sessions",
	accepts: /^/,
	choices: () => ["--model", "--config", "--json", "--svg"].map((value) => ({ value })),
	async run(session, ctx, line) {
		const { report, json } = await runReplay(wordsOfLine(line), replayHostIn(session, ctx));
		await (json ? say(ctx, JSON.stringify(report)) : show(ctx, replayPage(report)));
	},
};

/** On stderr, redrawn in place on a terminal. An empty bar clears it. */
export function showProgress(bar: string): void {
	if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${bar}`);
	else if (bar) process.stderr.write(`${bar}\n`);
}
