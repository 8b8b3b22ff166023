// `/dcp set` and `/dcp unset`: one key of a config file changes, and all else is left as it is.

import { isDeepStrictEqual } from "node:util";
import { messageOf, oneLine } from "../base/text.ts";
import type { ConfigFile } from "./file.ts";
import { parseJsonc } from "./jsonc.ts";
import { pathsIn, withoutKey, withValue } from "./jsonc-edit.ts";
import { type Problem, problemText } from "./problem.ts";
import { resolveConfig } from "./resolve.ts";
import { type Node, nodeAt, pathOfKey } from "./schema.ts";
import { whyNotAModel, whyUnknown } from "./unknown-keys.ts";
import { readValue } from "./values.ts";

/** Throws a message for the user, unless the key names a setting or a section. */
export function requireKey(key: string): Node {
	const path = pathOfKey(key);
	const notAModel = whyNotAModel(path);
	if (notAModel) throw new Error(notAModel);
	const node = nodeAt(path);
	if (!node) throw new Error(whyUnknown(key).cause);
	return node;
}

/** The file's new text. Throws if the file cannot be read, or if the change would put a floor above its ceiling. */
function edited(file: ConfigFile, edit: (text: string) => string): string {
	const before = resolveConfig([file]).problems;
	const unreadable = before.find(({ kind }) => kind === "unreadable file");
	if (unreadable) throw new Error(`${problemText(unreadable)} Mend that first.`);
	const text = edit(file.text);
	const after = resolveConfig([{ ...file, text }]).problems;
	const isNew = (problem: Problem): boolean => !before.some((old) => isDeepStrictEqual(old, problem));
	const conflict = after.find((one) => one.kind === "floor above ceiling" && isNew(one));
	if (conflict) throw new Error(problemText({ ...conflict, outcome: undefined }));
	return text;
}

/** A value needs no quotes on the command line. One that begins like JSON, or with a single quote, must be JSON. */
function asJson(typed: string): string {
	if (!/^["'[{]/.test(typed)) return JSON.stringify(typed);
	try {
		parseJsonc(typed);
		return typed;
	} catch (error) {
		const hint = "A glob that starts with [ or { goes in double quotes.";
		throw new Error(`The value is no JSON (${messageOf(error)}). ${hint}`);
	}
}

/** Where a text gives this key or one within it, with dots or without. */
function placesOf(text: string, key: string): string[][] {
	const path = pathOfKey(key);
	return pathsIn(text).filter((place) => isDeepStrictEqual(pathOfKey(place.join(".")).slice(0, path.length), path));
}

/** The key keeps the place and the form that it has. Where it is given in several forms, one is left. */
function withSetting(text: string, key: string, value: unknown): string {
	const [place = pathOfKey(key), ...others] = placesOf(text, key).filter((one) => one.join(".") === key);
	return withValue(others.reduce(withoutKey, text), place, value);
}

/** The file's new text, and the value as it was understood. Throws a message for the user, if it cannot be set. */
export function setInFile(file: ConfigFile, key: string, typed: string): { text: string; value: unknown } {
	const node = requireKey(key);
	if (node.type === "object") throw new Error(`${oneLine(key)} is no single key of pi-dcp. Press Tab to see those.`);
	const path = pathOfKey(key);
	const json = asJson(typed);
	// The line break ends a comment after the value.
	const keyAlone = path.reduceRight((inner, name) => `{${JSON.stringify(name)}: ${inner}\n}`, json);
	const [problem] = resolveConfig([{ path: "", text: keyAlone }]).problems;
	if (problem) throw new Error(problem.cause);
	const value = readValue(node, parseJsonc(json).value);
	const isUnquoted = json !== typed;
	if (isUnquoted && Array.isArray(value) && value.some((item) => /\s/.test(item))) {
		throw new Error("Put commas between the items of a list. One that holds a space goes in double quotes.");
	}
	return { text: edited(file, (text) => withSetting(text, key, value)), value };
}

/** The file's new text. A key that is misspelt can be taken out too. Throws as `setInFile` does. */
export function unsetInFile(file: ConfigFile, key: string): { text: string } {
	const text = edited(file, (old) => placesOf(old, key).reduce(withoutKey, old));
	if (text !== file.text) return { text };
	requireKey(key);
	throw new Error(`${oneLine(key)} is not set in ${file.path}.`);
}
