import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CONFIG_DIR_NAME } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../core/base/text.ts";
import type { ConfigFile } from "../../core/config/file.ts";
import { type Resolved, resolveConfig } from "../../core/config/resolve.ts";
import type { Prompts } from "../../core/config/schema.ts";
import { added, emptyTally, type Stats, type Tally } from "../../core/cost/stats.ts";
import { readUserFile } from "../../disk/config-files.ts";
import { loadPrompts, refreshDefaultPrompts } from "../../disk/prompts.ts";
import { addStats, readStats } from "../../disk/stats.ts";
import { editConfig, writeStarterConfig } from "../../disk/user-config.ts";
import { clearDrafts } from "../../disk/whole-file.ts";

export interface Settings extends Resolved {
	readonly prompts: Prompts;
}

/** The settings in force for a model, given as `provider/id`. */
export type SettingsFor = (model: string) => Settings;

/** The longest wait before the lock on the stats is tried again. */
const RETRY_MS = 20;
/** How often the end of a run tries to write the stats. With those waits, a few seconds in all. */
const FINAL_TRIES = 300;
/** A run that is killed loses at most this much of its stats. */
const FLUSH_EVERY_MS = 10_000;

/** With an empty `HOME` the path would be relative, and our files would land in the project. */
function homeFolder(): string | undefined {
	return isAbsolute(homedir()) ? join(homedir(), ".pi-dcp") : undefined;
}

function configIn(dir: string): string {
	return join(dir, "config.json");
}

function usersConfig(): string | undefined {
	const dir = homeFolder();
	return dir === undefined ? undefined : configIn(dir);
}

/** Where config files are looked for: the user's, and then the project's. */
function configPaths(trustedProject: string | undefined): string[] {
	const projects = trustedProject ? join(trustedProject, CONFIG_DIR_NAME, "dcp.json") : undefined;
	return [usersConfig(), projects].filter((path) => path !== undefined);
}

/** Works out each model's settings once. */
export function settingsFrom(files: readonly ConfigFile[]): SettingsFor {
	const known = new Map<string, Settings>();
	return (model) => {
		const memo = known.get(model);
		if (memo) return memo;
		const resolved = resolveConfig(files, model);
		const { prompts, problems } = loadPrompts(resolved.config.experimental.customPrompts ? homeFolder() : undefined);
		const settings = { ...resolved, problems: [...resolved.problems, ...problems], prompts };
		known.set(model, settings);
		return settings;
	};
}

export function readSettings(trustedProject: string | undefined): SettingsFor {
	const files = configPaths(trustedProject).flatMap((path) => readUserFile(path) ?? []);
	return settingsFrom(files.map((file) => ({ ...file, isProjects: file.path !== usersConfig() })));
}

/** The user's files for one session. Trouble with the disk is reported once, and never stops pruning. */
export class Home {
	/** The config files that were looked for. */
	readonly paths: string[];
	settingsFor: SettingsFor;
	readonly #dir = homeFolder();
	readonly #project: string | undefined;
	readonly #warn: (text: string, kind?: string) => void;
	#unwritten?: Tally;
	#flushedAt = 0;

	constructor(trustedProject: string | undefined, warn: (text: string, kind?: string) => void) {
		this.#project = trustedProject;
		this.#warn = warn;
		this.onDisk((dir) => writeStarterConfig(configIn(dir)));
		this.onDisk(refreshDefaultPrompts);
		this.onDisk(clearDrafts);
		this.paths = configPaths(trustedProject);
		this.settingsFor = readSettings(trustedProject);
	}

	/** Runs `action` on our folder. Gives undefined if there is no home, or if it fails. Never throws. */
	onDisk<Result>(action: (dir: string) => Result): Result | undefined {
		try {
			return this.#dir === undefined ? undefined : action(this.#dir);
		} catch (error) {
			this.#warn(`cannot use ${this.#dir} (${messageOf(error)}). Pruning goes on; stats may not be kept.`, "disk");
			return undefined;
		}
	}

	/** Gives the user's file a new text, and applies it. Throws a message for the user, if that cannot be done. */
	editConfig<Edited extends { text: string }>(edit: (file: ConfigFile) => Edited): Edited {
		if (!this.#dir) throw new Error("There is no home folder to write to.");
		const edited = editConfig(configIn(this.#dir), edit);
		this.readConfigAgain();
		return edited;
	}

	readConfigAgain(): void {
		this.settingsFor = readSettings(this.#project);
	}

	/** Adds to the lifetime totals. Nothing is written before `flush`. */
	count(amount: Partial<Tally>): void {
		this.#unwritten = added(this.#unwritten ?? emptyTally(), amount);
	}

	/** Writes what was counted. While other processes hold the file, it tries again up to `tries` times. */
	async flush(tries = FINAL_TRIES): Promise<void> {
		const setAside = (path: string): void => this.#warn(`stats.json was damaged. It is kept as ${path}.`);
		for (let left = tries; this.#unwritten && left > 0; left--) {
			const amount = this.#unwritten;
			const written = this.onDisk((dir) => addStats(dir, amount, setAside));
			if (written === undefined) return;
			if (written) this.#unwritten = undefined;
			else if (left > 1) await sleep(Math.random() * RETRY_MS);
		}
	}

	/** Writing the file costs as much as planning a request, so a run does not do it at each. */
	flushNowAndThen(): void {
		if (Date.now() - this.#flushedAt < FLUSH_EVERY_MS) return;
		this.#flushedAt = Date.now();
		void this.flush(1);
	}

	/** The lifetime totals, with what is not yet written. */
	stats(): Stats {
		return added<Stats>(this.onDisk(readStats)?.stats ?? emptyTally(), this.#unwritten ?? {});
	}
}
