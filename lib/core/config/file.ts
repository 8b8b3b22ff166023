// One config file, read into a flat list of the values that it chooses.

import { isDeepStrictEqual } from "node:util";
import { messageOf, oneLine, quoted } from "../base/text.ts";
import { parseJsonc, type Repeat } from "./jsonc.ts";
import { bySpecificity } from "./model-patterns.ts";
import type { Problem } from "./problem.ts";
import { defaultConfig, isProtecting, nodeAt, pathOfKey, valueAt } from "./schema.ts";
import { leadsToOurKey, ourPathFor, whyNotAModel, whyUnknown } from "./unknown-keys.ts";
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
	/** It is a list that adds to the one in force: a project's, or one under another pruner's name. */
	readonly addsToList: boolean;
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

/** Where the keys that are being read stand, and the list that takes their problems. */
type Reading = Pick<Assignment, "file" | "models"> & Pick<Contents, "problems">;
type Complaint = Omit<Problem, "file">;

export type Section = Record<string, unknown>;

/** One file's problems stop being listed here, so that a file of something else entirely gets a short answer. */
const MOST_PROBLEMS = 20;
/** Each model's floor is compared with every ceiling, which for many thousands of them would hang Pi. */
const MOST_SETTINGS = 1000;

const DEFAULTS = defaultConfig();

export function isSection(value: unknown): value is Section {
	return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `describe` is called only for a problem that is listed, since finding the nearest key takes time. */
function complain({ problems, file, models }: Reading, describe: () => Complaint): void {
	if (problems.length > MOST_PROBLEMS) return;
	if (problems.length === MOST_PROBLEMS) {
		// Any of the problems that are not looked at could be in a protecting key.
		problems.push({ kind: "too many", file: file?.path ?? "", cause: "and more problems.", pauses: true });
		return;
	}
	const problem = describe();
	const where = models === undefined ? "" : `in models.${oneLine(models)}, `;
	problems.push({ ...problem, file: file?.path ?? "", cause: where + problem.cause });
}

/** A mistake that loses the setting at `path`. */
function mistakeAt(path: readonly string[], kind: Problem["kind"], cause: string): Complaint {
	if (isProtecting(nodeAt(path))) return { kind, cause, pauses: true };
	return { kind, cause, outcome: "It is ignored.", key: path.join(".") };
}

function repeated(path: readonly string[], cause: string, isSameValue: boolean): Complaint {
	const isInModelEntry = path[0] === "models" && path.length > 2;
	const own = (isInModelEntry ? path.slice(2) : path).join(".");
	const pauses = !isSameValue && (isProtecting(nodeAt(pathOfKey(own))) || leadsToOurKey(own));
	return { kind: "repeated key", cause, outcome: pauses ? "Keep one of them." : "The last one counts.", pauses };
}

function repeatedKey({ path, line, isSameValue }: Repeat): Complaint {
	return repeated(path, `line ${line}: ${quoted(path.at(-1))} is given again.`, isSameValue);
}

/** A model's name may hold dots, so they part nothing there. */
function isKeyedByModel(section: readonly string[]): boolean {
	return nodeAt(section)?.patternProperties !== undefined;
}

function readSection(reading: Reading, section: Section, prefix = "", path: readonly string[] = []): Assignment[] {
	return Object.entries(section).flatMap(([written, given]) => {
		// A key with dots, as the docs print it, stands for one object inside another.
		const [name = "", ...rest] = isKeyedByModel(path) ? [written] : written.split(".");
		const value = rest.length > 0 ? { [rest.join(".")]: given } : given;
		const key = prefix + name;
		if (key === "$schema") return [];
		const ours = ourPathFor(key);
		// Another pruner switches a whole strategy with one boolean.
		const isSwitch = ours && typeof value === "boolean" && nodeAt([...ours, "enabled"]);
		return readKey(reading, isSwitch ? { enabled: value } : value, key, ours ?? [...path, name]);
	});
}

/** `key` is how the setting was written, and `path` is where it goes. */
function readKey(reading: Reading, given: unknown, key: string, path: readonly string[]): Assignment[] {
	const { file, models } = reading;
	const refuse = (describe: () => Complaint): [] => {
		complain(reading, describe);
		return [];
	};
	const name = path.at(-1) ?? "";
	const node = nodeAt(path);
	if (key === "models" && models !== undefined) {
		return refuse(() => mistakeAt(path, "bad key", "models cannot be given again."));
	}
	const notAModel = whyNotAModel(path);
	if (notAModel) return refuse(() => mistakeAt(path, "bad key", notAModel));
	if (isKeyedByModel(path.slice(0, -1)) && !/[/*]/.test(name)) {
		return refuse(() => mistakeAt(path, "bad key", `${oneLine(key)} must name a model as provider/id, or use *.`));
	}
	if (isSection(given) && (node ? node.type === "object" : leadsToOurKey(key))) {
		return readSection(reading, given, `${key}.`, path);
	}
	if (!node) return refuse(() => ({ kind: "bad key", ...whyUnknown(key, isSection(given)) }));
	const value = readValue(node, given);
	if (value === undefined) {
		const cause = `${oneLine(key)} is ${quoted(given)}, but must be ${allowedBy(node)}.`;
		return refuse(() => mistakeAt(path, "bad value", cause));
	}
	const isRenamed = key !== path.join(".");
	const addsToList = Array.isArray(value) && (isRenamed || file?.isProjects === true);
	return [{ path, value, addsToList, models, file }];
}

/**
 * With dots or another pruner's names, one object can give a setting twice. The first-run file spells out the
 * defaults, so a value that only repeats its default gives way.
 */
function readKeys(reading: Reading, keys: Section): Assignment[] {
	const all = readSection(reading, keys);
	const replacing = all.filter(({ addsToList }) => !addsToList);
	const isDefault = ({ path, value }: Assignment): boolean => isDeepStrictEqual(value, valueAt(DEFAULTS, path));
	for (const [key, rivals] of Map.groupBy(replacing, ({ path }) => path.join("."))) {
		const [first, ...others] = rivals.filter((one) => !isDefault(one));
		if (!first || others.every(({ value }) => isDeepStrictEqual(value, first.value))) continue;
		complain(reading, () => repeated(first.path, `${oneLine(key)} is given again, with dots.`, false));
	}
	return all.sort((a, b) => Number(isDefault(b)) - Number(isDefault(a)));
}

/** The entries for all models are read, whichever is in use, so that their problems are named too. */
function readModelEntries(reading: Reading, general: readonly Assignment[]): Assignment[] {
	const entries = general
		.filter(({ path }) => path[0] === "models")
		.map(({ path, value }): [string, Section] => [path[1] ?? "", isSection(value) ? value : { preset: value }]);
	return bySpecificity(entries).flatMap(([models, keys]) => readKeys({ ...reading, models }, keys));
}

export function assignmentsOfPreset(keys: Section): Assignment[] {
	return readKeys({ problems: [] }, keys);
}

/** Never throws: what cannot be used is named and left out. */
export function contentsOf(file: ConfigFile): Contents {
	const reading: Reading = { problems: [], file };
	try {
		if (file.error) throw new Error(file.error);
		const { value, repeated: repeats } = parseJsonc(file.text);
		if (!isSection(value)) throw new Error("it must hold one object, in { }");
		for (const repeat of repeats) complain(reading, () => repeatedKey(repeat));
		const general = readKeys(reading, value);
		const assignments = [...general, ...readModelEntries(reading, general)];
		if (assignments.length > MOST_SETTINGS) throw new Error(`it has more settings than the limit of ${MOST_SETTINGS}`);
		return { assignments, problems: reading.problems };
	} catch (error) {
		const cause = `${messageOf(error)}.`;
		return { assignments: [], problems: [{ kind: "unreadable file", file: file.path, cause, pauses: true }] };
	}
}
