// The only two writes to the user's config file.
import { isUtf8 } from "node:buffer";
import { lstatSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { ConfigFile } from "../core/config/file.ts";
import { NOT_UTF8 } from "../core/config/jsonc.ts";
import { starterConfig } from "../core/config/schema.ts";
import { MOST_BYTES, readUserFile } from "./config-files.ts";
import { writeWhole } from "./whole-file.ts";

/** Never replaces a file, whatever that holds. */
export function writeStarterConfig(path: string): void {
	if (lstatSync(path, { throwIfNoEntry: false })) return;
	mkdirSync(dirname(path), { recursive: true });
	writeWhole(path, `${JSON.stringify(starterConfig(), null, 2)}\n`);
}

/** `edit` gives the new text. Throws a message for the user, and leaves the file, if that cannot be written. */
export function editConfig<Edited extends { text: string }>(path: string, edit: (file: ConfigFile) => Edited): Edited {
	writeStarterConfig(path);
	const edited = edit(readUserFile(path) ?? { path, text: "" });
	if (Buffer.byteLength(edited.text) > MOST_BYTES)
		throw new Error(`${path} was not written: it would pass the limit of 1 MB`);
	// A comment in another encoding can be skipped in reading, but would be garbled in writing.
	if (!isUtf8(readFileSync(path))) throw new Error(`${path} was not written: ${NOT_UTF8}`);
	writeWhole(path, edited.text);
	return edited;
}
