import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CONFIG_DIR_NAME, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Prompts } from "../core/config/prompts.ts";
import type { Resolved } from "../core/config/resolve.ts";
import { resolveConfig } from "../core/config/resolve.ts";
import type { Stats, Tally } from "../core/cost/stats.ts";
import { added, emptyTally } from "../core/cost/stats.ts";
import { codeOf, readUserFile, writeStarterConfig } from "../disk/config-files.ts";
import type { Facts } from "../disk/log.ts";
import { appendLog } from "../disk/log.ts";
import { loadPrompts, refreshDefaultPrompts } from "../disk/prompts.ts";
import { addStats, readStats } from "../disk/stats.ts";
import type { Warn } from "./notify.ts";

export interface Settings extends Resolved {
	readonly prompts: Prompts;
	/** The config files that were looked for. */
	readonly paths: string[];
}

/** The user's files for one session. Trouble with the disk is reported once, and never stops pruning. */
export interface Home extends Settings {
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

export function readSettings(trustedProject: string | undefined): Settings {
	const dir = homeFolder();
	const paths = [
		...(dir ? [join(dir, "config.json")] : []),
		...(trustedProject ? [join(trustedProject, CONFIG_DIR_NAME, "dcp.json")] : []),
	];
	const resolved = resolveConfig(paths.flatMap((path) => readUserFile(path) ?? []));
	const { prompts, problems } = loadPrompts(resolved.config.experimental.customPrompts ? dir : undefined);
	return { ...resolved, problems: [...resolved.problems, ...problems], prompts, paths };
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
	const settings = readSettings(start.isProjectTrusted() ? start.cwd : undefined);
	let unwritten: Tally | undefined;

	return {
		...settings,
		log(ctx, event, facts) {
			if (settings.config.debug) onDisk(ctx, (dir) => appendLog(dir, event, facts));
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
