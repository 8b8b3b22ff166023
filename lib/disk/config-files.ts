import { readFileSync, statSync } from "node:fs";
import { messageOf } from "../core/base/text.ts";
import type { ConfigFile } from "../core/config/file.ts";

export const MOST_BYTES = 1024 * 1024;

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
