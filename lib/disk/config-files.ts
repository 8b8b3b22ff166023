import { mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../core/base/text.ts";
import type { ConfigFile } from "../core/config/file.ts";
import { starterConfig } from "../core/config/schema.ts";

const MOST_BYTES = 1024 * 1024;

export function codeOf(error: unknown): string | undefined {
	return (error as NodeJS.ErrnoException).code;
}

/** A small text file that the user wrote, or why it cannot be used. Undefined if there is none. Never throws. */
export function readUserFile(path: string): ConfigFile | undefined {
	try {
		const stats = statSync(path);
		if (!stats.isFile()) throw new Error("it is not a file");
		if (stats.size > MOST_BYTES) throw new Error("it is larger than the limit of 1 MB");
		return { path, text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path)) };
	} catch (error) {
		if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
		const reason = error instanceof TypeError ? "its encoding is not UTF-8; save it as UTF-8" : messageOf(error);
		return { path, text: "", error: reason };
	}
}

/** Never replaces a file, whatever that holds. */
export function writeStarterConfig(path: string): void {
	if (statSync(path, { throwIfNoEntry: false })) return;
	mkdirSync(dirname(path), { recursive: true });
	try {
		writeFileSync(path, `${JSON.stringify(starterConfig(), null, 2)}\n`, { flag: "wx" });
	} catch (error) {
		if (codeOf(error) !== "EEXIST") throw error;
	}
}

/** In one step, so that no Pi reads half a file. A link, as into a repository of dotfiles, stays a link. */
export function replaceUserFile(path: string, text: string): void {
	const target = realpathSync(path);
	const draft = `${target}.${process.pid}.tmp`;
	writeFileSync(draft, text, { mode: statSync(target).mode });
	renameSync(draft, target);
}
