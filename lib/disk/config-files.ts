import { lstatSync, readFileSync, statSync } from "node:fs";
import { codeOf, messageOf } from "../core/base/text.ts";
import type { ConfigFile } from "../core/config/file.ts";

export const MOST_BYTES = 1024 * 1024;

/** A small text file that the user wrote, or why it cannot be used. Undefined if there is none. Never throws. */
export function readUserFile(path: string): ConfigFile | undefined {
	try {
		const stats = statSync(path, { throwIfNoEntry: false });
		if (!stats && !lstatSync(path, { throwIfNoEntry: false })) return undefined;
		if (!stats) throw new Error("it is a link to a file that does not exist");
		if (!stats.isFile()) throw new Error("it is not a file");
		if (stats.size > MOST_BYTES) throw new Error("it is larger than the limit of 1 MB");
		return { path, text: readFileSync(path, "utf8") };
	} catch (error) {
		return codeOf(error) === "ENOTDIR" ? undefined : { path, text: "", error: messageOf(error) };
	}
}
