import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { ConfigFile } from "../core/config/file.ts";
import { isGarbled, NOT_UTF8 } from "../core/config/jsonc.ts";
import type { Problem } from "../core/config/problem.ts";
import { PROMPT_NAMES, type Prompts } from "../core/config/schema.ts";
import { readUserFile } from "./config-files.ts";
import { writeWhole } from "./whole-file.ts";

const readShipped = (name: string): string =>
	readFileSync(new URL(`../../prompts/${name}.md`, import.meta.url), "utf8");
/** Read at load, since an update or a removal can take the package's files away while Pi runs. */
const SHIPPED = Object.fromEntries(PROMPT_NAMES.map((name) => [name, readShipped(name)])) as Prompts;

/** Copies the shipped prompts to where the user can read them, beside an empty folder for their own. */
export function refreshDefaultPrompts(dir: string): void {
	for (const folder of ["defaults", "overrides"]) mkdirSync(join(dir, "prompts", folder), { recursive: true });
	for (const name of PROMPT_NAMES) {
		const path = join(dir, "prompts", "defaults", `${name}.md`);
		if (readUserFile(path)?.text !== SHIPPED[name]) writeWhole(path, SHIPPED[name]);
	}
}

function readOverride(dir: string, name: string): ConfigFile | undefined {
	const file = readUserFile(join(dir, "prompts", "overrides", `${name}.md`));
	return file && isGarbled(file.text) ? { ...file, text: "", error: NOT_UTF8 } : file;
}

/** With `dir`, its overrides replace the shipped prompts. A blank override is no override. */
export function loadPrompts(dir?: string): { prompts: Prompts; problems: Problem[] } {
	const problems: Problem[] = [];
	const entries = PROMPT_NAMES.map((name) => {
		const file = dir === undefined ? undefined : readOverride(dir, name);
		if (file?.error) {
			const outcome = "Using the default prompt.";
			problems.push({ kind: "unreadable file", file: file.path, cause: `${file.error}.`, outcome });
		}
		const text = file?.text.trim() || SHIPPED[name].trim();
		return [name, text.replaceAll("\r\n", "\n")];
	});
	return { prompts: Object.fromEntries(entries), problems };
}
