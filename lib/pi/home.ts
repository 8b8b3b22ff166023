import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CONFIG_DIR_NAME, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Prompts } from "../core/config/prompts.ts";
import { type Resolved, resolveConfig } from "../core/config/resolve.ts";
import { setInFile } from "../core/config/set.ts";
import { added, emptyTally, type Stats, type Tally } from "../core/cost/stats.ts";
import { codeOf, readUserFile, replaceUserFile, writeStarterConfig } from "../disk/config-files.ts";
import { appendLog, type Facts } from "../disk/log.ts";
import { loadPrompts, refreshDefaultPrompts } from "../disk/prompts.ts";
import { addStats, readStats } from "../disk/stats.ts";
import type { Warn } from "./notify.ts";

export interface Settings extends Resolved {
	readonly prompts: Prompts;
}

/** The user's files for one session. Trouble with the disk is reported once, and never stops pruning. */
export interface Home {
	/** The config files that were looked for. */
	readonly paths: string[];
	/** For a model, given as `provider/id`, or else those that hold for any. */
	settingsFor(model?: string): Settings;
	/** Writes one key to the global file, and applies it. Returns the value as it was understood. */
	set(key: string, typed: string): unknown;
	log(ctx: ExtensionContext, event: string, facts: Facts): void;
	count(amount: Partial<Tally>): void;
	/** Writes what was counted. While other processes hold the file, it tries again up to `tries` times. */
	flush(ctx: ExtensionContext, tries: number): Promise<void>;
	stats(ctx: ExtensionContext): Stats;
}

const RETRY_MS = 20;

/** With an empty `HOME` the path would be relative, and our files would land in the project. */
function homeFolder(): string | undefined {
	return isAbsolute(homedir()) ? join(homedir(), ".pi-dcp") : undefined;
}

function pathsFor(trustedProject: string | undefined): { path: string; isProjects: boolean }[] {
	const dir = homeFolder();
	return [
		...(dir ? [{ path: join(dir, "config.json"), isProjects: false }] : []),
		...(trustedProject ? [{ path: join(trustedProject, CONFIG_DIR_NAME, "dcp.json"), isProjects: true }] : []),
	];
}

/** Reads the files once, and gives the settings for each model from them. */
export function readSettings(trustedProject: string | undefined): Home["settingsFor"] {
	const files = pathsFor(trustedProject).flatMap((place) =>
		[readUserFile(place.path) ?? []].flat().map((file) => ({ ...file, ...place })),
	);
	const known = new Map<string, Settings>();
	return (model = "") => {
		const memo = known.get(model);
		if (memo) return memo;
		const resolved = resolveConfig(files, model);
		const { prompts, problems } = loadPrompts(resolved.config.experimental.customPrompts ? homeFolder() : undefined);
		const settings = { ...resolved, problems: [...resolved.problems, ...problems], prompts };
		known.set(model, settings);
		return settings;
	};
}

export function openHome(start: ExtensionContext, warn: Warn): Home {
	const dir = homeFolder();
	const onDisk = <Result>(ctx: ExtensionContext, action: (dir: string) => Result): Result | undefined => {
		try {
			return dir === undefined ? undefined : action(dir);
		} catch (error) {
			warn(ctx, `cannot use ${dir} (${codeOf(error) ?? "error"}). Pruning goes on; stats may not be kept.`, "disk");
			return undefined;
		}
	};

	onDisk(start, (dir) => writeStarterConfig(join(dir, "config.json")));
	onDisk(start, refreshDefaultPrompts);
	const project = start.isProjectTrusted() ? start.cwd : undefined;
	let settingsFor = readSettings(project);
	let unwritten: Tally | undefined;

	return {
		paths: pathsFor(project).map(({ path }) => path),
		settingsFor: (model) => settingsFor(model),
		set(key, typed) {
			if (!dir) throw new Error("There is no home folder to write to.");
			const path = join(dir, "config.json");
			writeStarterConfig(path);
			const { text, value } = setInFile(readUserFile(path) ?? { path, text: "" }, key, typed);
			replaceUserFile(path, text);
			settingsFor = readSettings(project);
			return value;
		},
		log(ctx, event, facts) {
			if (settingsFor(ctx.model && `${ctx.model.provider}/${ctx.model.id}`).config.debug)
				onDisk(ctx, (dir) => appendLog(dir, event, facts));
		},
		count(amount) {
			unwritten = added(unwritten ?? emptyTally(), amount);
		},
		async flush(ctx, tries) {
			const setAside = (path: string): void => warn(ctx, `stats.json was damaged. It is kept as ${path}.`);
			for (let left = tries; unwritten && left > 0; left--) {
				const amount = unwritten;
				const written = onDisk(ctx, (dir) => addStats(dir, amount, setAside));
				if (written === undefined) return;
				if (written) unwritten = undefined;
				else if (left > 1) await sleep(Math.random() * RETRY_MS);
			}
		},
		stats: (ctx) => added<Stats>(onDisk(ctx, readStats)?.stats ?? emptyTally(), unwritten ?? {}),
	};
}
