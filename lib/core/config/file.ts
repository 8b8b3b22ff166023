// One config file, read into a flat list of the values that it chooses.

import { messageOf, oneLine, quoted } from "../base/text.ts";
import { parseJsonc } from "./jsonc.ts";
import { bySpecificity } from "./limits.ts";
import type { Problem } from "./problem.ts";
import { nodeAt } from "./schema.ts";
import { MIXED_SECTIONS, ourKeyFor, whyUnknown } from "./unknown-keys.ts";
import { allowedBy, readValue } from "./values.ts";

/** A config file's text, or why it could not be read. */
export interface ConfigFile {
	readonly path: string;
	readonly text: string;
	readonly error?: string;
	readonly isProjects?: boolean;
}

/** One allowed value for one setting. */
export interface Assignment {
	readonly path: readonly string[];
	readonly value: unknown;
	/** It was written under another pruner's name for the setting. */
	readonly isRenamed: boolean;
	/** The pattern of the entry of `models` in which it stands. */
	readonly models?: string;
	/** Undefined for a preset's. */
	readonly file?: ConfigFile;
}

export interface Contents {
	/** Of two for one setting, the later wins. */
	readonly assignments: Assignment[];
	readonly problems: Problem[];
}

/** An object of keys that is being read, and what was found so far. */
type Reading = Contents & Pick<Assignment, "file" | "models">;

export type Section = Record<string, unknown>;

/** One file's problems stop being listed here, so that a file of something else entirely gets a short answer. */
const MOST_PROBLEMS = 20;
/** Each model's floor is compared with every ceiling, which for many thousands of them would hang Pi. */
const MOST_SETTINGS = 1000;
const IGNORED = "It is ignored.";

export function isSection(value: unknown): value is Section {
	return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `describe` is called only for a problem that is listed, since finding the nearest key takes time. */
function complain({ problems, file, models }: Reading, describe: () => Omit<Problem, "file">): void {
	if (problems.length > MOST_PROBLEMS) return;
	if (problems.length === MOST_PROBLEMS) {
		problems.push({ kind: "too many", file: file?.path ?? "", cause: "and more problems." });
		return;
	}
	const problem = describe();
	const where = models === undefined ? "" : `in models.${oneLine(models)}, `;
	problems.push({ ...problem, file: file?.path ?? "", cause: where + problem.cause });
}

function readSection(reading: Reading, section: Section, prefix = "", path: readonly string[] = []): void {
	for (const [name, value] of Object.entries(section)) {
		const key = prefix + name;
		const ours = key === [...path, name].join(".") ? ourKeyFor(key)?.split(".") : undefined;
		const isSwitch = ours && typeof value === "boolean" && nodeAt([...ours, "enabled"]);
		if (key !== "$schema") readKey(reading, isSwitch ? { enabled: value } : value, key, ours ?? [...path, name]);
	}
}

/** `key` is how the setting was written, and `path` is where it goes. */
function readKey(reading: Reading, value: unknown, key: string, path: readonly string[]): void {
	const name = path.at(-1) ?? "";
	const node = nodeAt(path);
	const isKeyedByModel = nodeAt(path.slice(0, -1))?.patternProperties !== undefined;
	if (isKeyedByModel && !/[/*]/.test(name)) {
		const cause = `${oneLine(key)} must name a model as provider/id, or use *.`;
		complain(reading, () => ({ kind: "bad key", cause, outcome: IGNORED }));
	} else if (isSection(value) && (node?.type === "object" || MIXED_SECTIONS.includes(key))) {
		readSection(reading, value, `${key}.`, path);
	} else if (!node) {
		complain(reading, () => ({ kind: "bad key", ...whyUnknown(key, name) }));
	} else {
		const meant = node.type === "object" ? undefined : readValue(node, value);
		const { file, models, assignments } = reading;
		if (meant !== undefined) assignments.push({ path, value: meant, isRenamed: key !== path.join("."), models, file });
		else {
			const cause = `${oneLine(key)} is ${quoted(value)}, but must be ${allowedBy(node)}.`;
			complain(reading, () => ({ kind: "bad value", cause, outcome: IGNORED, path }));
		}
	}
}

/** The entries for all models are read, whichever is in use, so that their problems are named too. */
function readModelEntries(reading: Reading): void {
	const entries = reading.assignments
		.filter(({ path }) => path[0] === "models")
		.map(({ path, value }): [string, Section] => [path[1] ?? "", isSection(value) ? value : { preset: value }]);
	for (const [models, keys] of bySpecificity(entries)) readSection({ ...reading, models }, keys);
}

export function assignmentsOfPreset(keys: object): Assignment[] {
	const reading: Reading = { assignments: [], problems: [] };
	readSection(reading, keys as Section);
	return reading.assignments;
}

/** Never throws: what cannot be used is named and left out. */
export function contentsOf(file: ConfigFile): Contents {
	const reading: Reading = { assignments: [], problems: [], file };
	try {
		if (file.error) throw new Error(file.error);
		const { value, repeated } = parseJsonc(file.text);
		if (!isSection(value)) throw new Error("it must hold one object, in { }");
		for (const { key, line } of repeated) {
			const cause = `line ${line}: ${quoted(key)} is given again.`;
			complain(reading, () => ({ kind: "repeated key", cause, outcome: "The last one counts." }));
		}
		readSection(reading, value);
		readModelEntries(reading);
		if (reading.assignments.length > MOST_SETTINGS)
			throw new Error(`it has more settings than the limit of ${MOST_SETTINGS}`);
		return reading;
	} catch (error) {
		const cause = `${messageOf(error)}.`;
		return { assignments: [], problems: [{ kind: "unreadable file", file: file.path, cause }] };
	}
}
