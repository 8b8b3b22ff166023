import { nameMatcher } from "../base/patterns.ts";
import { messageOf, oneLine, quoted } from "../base/text.ts";
import { parseJsonc } from "./jsonc.ts";
import { bySpecificity, chosenLimit } from "./limits.ts";
import { type Config, defaultConfig, type Limit, nodeAt } from "./schema.ts";
import { PRESETS, type Tuning } from "./tuning.ts";
import { MIXED_SECTIONS, ourKeyFor, whyUnknown } from "./unknown-keys.ts";
import { allowedBy, readValue } from "./values.ts";

/** A config file's text, or why it could not be read. */
export interface ConfigFile {
	readonly path: string;
	readonly text: string;
	readonly error?: string;
	readonly isProjects?: boolean;
}

export interface Setting {
	readonly key: string;
	readonly value: unknown;
	/** A file's path, or undefined for a default. */
	readonly source: string | undefined;
}

export interface Resolved {
	readonly config: Config;
	readonly tuning: Tuning;
	readonly settings: Setting[];
	readonly problems: string[];
}

type Path = readonly string[];
/** The path of the file that each key was taken from. */
type SourceByKey = Map<string, string | undefined>;
type Section = Record<string, unknown>;

/** One file's problems stop being listed here, so that a file of something else entirely gets a short answer. */
const MOST_PROBLEMS = 20;

const isSection = (value: unknown): value is Section =>
	typeof value === "object" && value !== null && !Array.isArray(value);
const isModelName = (name: string): boolean => /[/*]/.test(name);

/** One object of keys: a file, or one of its `models`. */
interface Layer {
	readonly config: Config;
	readonly file?: ConfigFile;
	readonly sources?: SourceByKey;
	readonly complain?: (problem: () => string) => void;
}

function valueAt(config: Config, path: Path): unknown {
	return path.reduce<unknown>((section, name) => (section as Section)[name], config);
}

/** Lays one value over the config. `key` is how it was written, and `path` where it goes. */
function merge(layer: Layer, value: unknown, key = "", path: Path = []): void {
	const name = path.at(-1) ?? "";
	const node = nodeAt(path);
	const renamed = ourKeyFor(key)?.split(".");
	const isSwitch = renamed && typeof value === "boolean" && nodeAt([...renamed, "enabled"]);
	if (key === "$schema") return;
	if (renamed && path.join(".") === key) merge(layer, isSwitch ? { enabled: value } : value, key, renamed);
	else if (nodeAt(path.slice(0, -1))?.patternProperties && !isModelName(name)) {
		layer.complain?.(() => `${oneLine(key)} must name a model as provider/id, or use *. It is ignored.`);
	} else if (isSection(value) && (node?.type === "object" || MIXED_SECTIONS.includes(key))) {
		for (const [at, held] of Object.entries(value)) merge(layer, held, key ? `${key}.${at}` : at, [...path, at]);
	} else if (!node) layer.complain?.(() => whyUnknown(key, name));
	else if (key === "summaries.model" && layer.file?.isProjects) {
		const reason = "since that sends the conversation to another provider";
		layer.complain?.(() => `a project cannot choose summaries.model, ${reason}. It is ignored.`);
	} else setValue(layer, value, key, path);
}

function setValue({ config, file, sources, complain }: Layer, value: unknown, key: string, path: Path): void {
	const node = nodeAt(path) ?? {};
	const kept = valueAt(config, path);
	const isRenamed = key !== path.join(".");
	const meant = node.type === "object" ? undefined : readValue(node, value);
	if (meant === undefined) {
		const instead = isSection(kept) || kept === undefined ? "It is ignored" : `Using ${quoted(kept)}`;
		return void complain?.(() => `${oneLine(key)} is ${quoted(value)}, but must be ${allowedBy(node)}. ${instead}.`);
	}
	// Two of another pruner's keys can stand for one of ours. Whichever keeps more wins.
	if (isRenamed && kept === false) return;
	const isAdded = isRenamed && Array.isArray(kept) && Array.isArray(meant);
	(valueAt(config, path.slice(0, -1)) as Section)[path.at(-1) ?? ""] = isAdded ? [...kept, ...meant] : meant;
	sources?.set(path.join("."), file?.path);
}

/** A count and a share can be compared only for a given model; `limitsFor` then lowers the floor. */
function isAbove(floor: Limit | undefined, ceiling: Limit | undefined): boolean {
	return typeof floor === typeof ceiling && Number.parseFloat(String(floor)) > Number.parseFloat(String(ceiling));
}

function resetHighFloors(config: Config, sources: SourceByKey): string[] {
	const { compress } = config;
	const shipped = defaultConfig().compress;
	const problems: string[] = [];
	const reject = (key: string, floor: Limit, ceilingName: string, ceiling: Limit | undefined): void => {
		const problem = `${key} is ${quoted(floor)}, but must not be above ${ceilingName}, ${quoted(ceiling)}`;
		problems.push(oneLine(`${sources.get(key)}: ${problem}. Using the default.`, 1000));
		sources.delete(key);
	};
	const { minContextLimit, maxContextLimit } = compress;
	// A shipped ceiling gives way to the user's floor.
	const areChosen = minContextLimit !== shipped.minContextLimit && maxContextLimit !== shipped.maxContextLimit;
	if (areChosen && isAbove(minContextLimit, maxContextLimit)) {
		reject("compress.minContextLimit", minContextLimit, "maxContextLimit", maxContextLimit);
		compress.minContextLimit = shipped.minContextLimit;
	}
	for (const [model, floor] of Object.entries(compress.modelMinLimits)) {
		const ceiling = chosenLimit(config, "Max", model);
		const fallback = shipped.modelMinLimits[model];
		if (floor === fallback || !isAbove(floor, ceiling)) continue;
		reject(`compress.modelMinLimits.${model}`, floor, "that model's ceiling", ceiling);
		if (fallback === undefined) delete compress.modelMinLimits[model];
		else compress.modelMinLimits[model] = fallback;
	}
	return problems;
}

function settingsOf(section: Section, prefix: string, sources: SourceByKey): Setting[] {
	return Object.entries(section).flatMap(([name, value]) => {
		const key = prefix + name;
		if (isSection(value) && prefix !== "models.") return settingsOf(value, `${key}.`, sources);
		return { key, value, source: sources.get(key) };
	});
}

/** The entries of a file's `models`, each as an object of keys. */
function modelEntries(models: unknown): [pattern: string, keys: Section][] {
	return Object.entries(isSection(models) ? models : {}).flatMap(([pattern, value]): [string, Section][] => {
		const entry = isModelName(pattern) && readValue(nodeAt(["models", pattern]) ?? {}, value);
		return entry ? [[pattern, isSection(entry) ? entry : { preset: entry }]] : [];
	});
}

/** A file whose own keys are laid, with its entries for models still to come. */
interface Laid {
	readonly layer: Required<Layer>;
	readonly entries: [pattern: string, keys: Section][];
	readonly problems: string[];
}

function layFile(config: Config, sources: SourceByKey, file: ConfigFile): Laid {
	const problems: string[] = [];
	const complain = (problem: () => string): void => {
		if (problems.length > MOST_PROBLEMS) return;
		problems.push(`${oneLine(file.path, 500)}: ${problems.length < MOST_PROBLEMS ? problem() : "and more problems."}`);
	};
	const layer = { config, file, sources, complain };
	try {
		if (file.error) throw new Error(file.error);
		const { value, repeated } = parseJsonc(file.text);
		if (!isSection(value)) throw new Error("it must hold one object, in { }");
		for (const { key, line } of repeated)
			complain(() => `line ${line}: ${quoted(key)} is given again. The last one counts.`);
		merge(layer, value);
		return { layer, entries: modelEntries(value.models), problems };
	} catch (error) {
		complain(() => `${messageOf(error)}. The file is ignored.`);
		return { layer, entries: [], problems };
	}
}

/** Entries for other models are laid over a config of their own, so that their problems are named too. */
function layEntries({ layer, entries }: Laid, model: string): void {
	for (const [pattern, keys] of bySpecificity(entries)) {
		const target = model && nameMatcher([pattern])(model) ? layer : { config: defaultConfig(), file: layer.file };
		const complain: Layer["complain"] = (problem) =>
			layer.complain(() => `in models.${oneLine(pattern)}, ${problem()}`);
		merge({ ...target, complain }, keys);
	}
}

/**
 * The settings for one model: the defaults, the preset, the files key by key, and then their entries for that model.
 * Never throws: what cannot be used is named and left out.
 */
export function resolveConfig(files: readonly ConfigFile[], model = ""): Resolved {
	const layOver = (preset: Config["preset"]): Resolved => {
		const config = defaultConfig();
		const sources = new Map();
		const { keys, tuning } = PRESETS[preset];
		merge({ config }, keys);
		const laid = files.map((file) => layFile(config, sources, file));
		for (const file of laid) layEntries(file, model);
		const problems = [...laid.flatMap((file) => file.problems), ...resetHighFloors(config, sources)];
		return { config, tuning, settings: settingsOf(config, "", sources), problems };
	};
	const balanced = layOver("balanced");
	return balanced.config.preset === "balanced" ? balanced : layOver(balanced.config.preset);
}
