// `/dcp set`: one value into a config file, with all else left as it is.

import { isDeepStrictEqual } from "node:util";
import { oneLine } from "../base/text.ts";
import type { ConfigFile } from "./file.ts";
import { parseJsonc } from "./jsonc.ts";
import { type Problem, problemText } from "./problem.ts";
import { resolveConfig } from "./resolve.ts";
import { keysOf, nodeAt } from "./schema.ts";
import { readValue } from "./values.ts";

/** A model's name may hold dots, so whatever follows a section that is keyed by model is one key. */
export function pathOfKey(key: string): string[] {
	const [, section, model] = /^(models|compress\.model(?:Min|Max)Limits)\.(.+)$/.exec(key) ?? [];
	return section && model ? [...section.split("."), model] : key.split(".");
}

const nested = (path: readonly string[], value: unknown): unknown =>
	path.reduceRight((inner, name) => ({ [name]: inner }), value);

function withValue(text: string, path: readonly string[], value: unknown): string {
	const { spans } = parseJsonc(text);
	const newline = text.includes("\r\n") ? "\r\n" : "\n";
	const depth = path.findLastIndex((_, at) => spans.has(JSON.stringify(path.slice(0, at + 1)))) + 1;
	const [start, end] = spans.get(JSON.stringify(path.slice(0, depth))) ?? [];
	const json = (from: number): string =>
		JSON.stringify(nested(path.slice(from), value), null, " ").replace(/\n\s*/g, " ");
	if (start === undefined) return `${text}${text.trim() ? newline : ""}${json(0)}${newline}`;
	if (depth === path.length || text[start] !== "{") return text.slice(0, start) + json(depth) + text.slice(end);
	// A new key goes first, on a line of its own after any comment that belongs to the brace.
	const [opening = "{", indent] = /^\{(?:[ \t]*(?:\/\/.*)?(?=(?:\r?\n)+([ \t]*)))?/.exec(text.slice(start)) ?? [];
	const isEmpty = Object.keys(parseJsonc(text.slice(start, end)).value as object).length === 0;
	const member = `${JSON.stringify(path[depth])}: ${json(depth + 1)}${isEmpty ? "" : ","}`;
	const at = start + opening.length;
	return text.slice(0, at) + (indent === undefined ? ` ${member}` : `${newline}${indent}${member}`) + text.slice(at);
}

/** The file's new text, and the value as it was understood. Throws a message for the user, if it cannot be set. */
export function setInFile(file: ConfigFile, key: string, typed: string): { text: string; value: unknown } {
	const path = pathOfKey(key);
	const inner = path[0] === "models" && keysOf().find((name) => key.endsWith(`.${name}`));
	const example = inner && JSON.stringify(nested(inner.split("."), "…"));
	if (example) throw new Error(`A model takes a preset, or its keys as one object, such as ${example}.`);
	const given = /^["[{]/.test(typed) ? parseJsonc(typed).value : typed;
	const node = nodeAt(path);
	const [problem] = resolveConfig([{ path: "", text: JSON.stringify(nested(path, given)) }]).problems;
	if (problem) throw new Error(problem.cause);
	if (!node || node.type === "object")
		throw new Error(`${oneLine(key)} is no single key of pi-dcp. Press Tab to see those.`);
	const before = resolveConfig([file]).problems;
	const unreadable = before.find(({ kind }) => kind === "unreadable file");
	if (unreadable) throw new Error(`${problemText(unreadable)} Mend that first.`);
	const value = readValue(node, given);
	const text = withValue(file.text, path, value);
	const after = resolveConfig([{ ...file, text }]).problems;
	const isNew = (problem: Problem): boolean => !before.some((old) => isDeepStrictEqual(old, problem));
	const conflict = after.find((one) => one.kind === "floor above ceiling" && isNew(one));
	if (conflict) throw new Error(problemText({ ...conflict, outcome: undefined }));
	return { text, value };
}
