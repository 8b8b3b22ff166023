import { nameMatcher } from "../base/patterns.ts";
import { messageOf, oneLine } from "../base/text.ts";
import { parseJsonc } from "./jsonc.ts";
import { chosenLimit, specificity } from "./limits.ts";
import { nearestKey } from "./nearest.ts";
import { hasNoCounterpart, isMixedSection, ourKeyFor } from "./other-pruners.ts";
import type { Policy } from "./policy.ts";
import { PRESETS } from "./presets.ts";
import { type Config, defaultConfig, type Limit, type Node, ROOT } from "./schema.ts";
import { allowedBy, readValue } from "./values.ts";

/** A config file's text, or why it could not be read. */
export type ConfigFile = { readonly path: string; readonly isProjects?: boolean } & (
	| { readonly text: string }
	| { readonly error: string }
);

export interface Setting {
	readonly key: string;
	readonly value: unknown;
	/** A file's path, or undefined for a default. */
	readonly source: string | undefined;
}

export interface Resolved {
	readonly config: Config;
	readonly policy: Policy;
	readonly settings: Setting[];
	readonly problems: string[];
}

type Section = Record<string, unknown>;

/** One file's problems stop being listed here, so that a file of something else entirely gets a short answer. */
const MOST_PROBLEMS = 20;

const isSection = (value: unknown): value is Section =>
	typeof value === "object" && value !== null && !Array.isArray(value);
const quoted = (value: unknown): string => oneLine(JSON.stringify(value), 60);
const entryOf = (node: Node): Node | undefined => Object.values(node.patternProperties ?? {})[0];

export function keysOf(node: Node, prefix = ""): string[] {
	return Object.entries(node.properties ?? {}).flatMap(([key, child]) => [
		prefix + key,
		...keysOf(child, `${prefix}${key}.`),
	]);
}

/** One object of keys: a file, or one of its `models`. */
interface Layer {
	readonly config: Config;
	readonly isProjects: boolean;
	readonly accept: (key: string) => void;
	readonly complain: (problem: () => string) => void;
}

export function nodeAt(path: readonly string[]): Node | undefined {
	const child = (node: Node | undefined, name: string): Node | undefined =>
		node && (Object.hasOwn(node.properties ?? {}, name) ? node.properties?.[name] : entryOf(node));
	return path.reduce(child, ROOT);
}

function valueAt(config: Config, path: readonly string[]): unknown {
	return path.reduce<unknown>((section, name) => (section as Section)[name], config);
}

function whyUnknown(key: string, name: string): string {
	if (hasNoCounterpart(key))
		return `${quoted(key)} belongs to another pruner, and pi-dcp has no such thing. It is ignored.`;
	const hint = name.includes(".") ? ", written as one object inside another" : "";
	return `unknown key ${quoted(key)}. The nearest is "${nearestKey(key, keysOf(ROOT))}"${hint}.`;
}

/** Lays one value over the config. `key` is how it was written, and `path` where it goes. */
function merge(layer: Layer, key: string, path: readonly string[], value: unknown): void {
	const [name = "", parent, node] = [path.at(-1), path.slice(0, -1), nodeAt(path)];
	const renamed = ourKeyFor(key)?.split(".");
	const isSwitch = renamed && typeof value === "boolean" && nodeAt([...renamed, "enabled"]);
	if (key === "$schema") return;
	if (renamed && path.join(".") === key) merge(layer, key, renamed, isSwitch ? { enabled: value } : value);
	else if (path.length > 0 && entryOf(nodeAt(parent) ?? {}) && !/[/*]/.test(name)) {
		layer.complain(() => `${oneLine(key)} must name a model as provider/id, or use *. It is ignored.`);
	} else if (isSection(value) && (node?.type === "object" || isMixedSection(key))) {
		for (const [inner, held] of Object.entries(value))
			merge(layer, key ? `${key}.${inner}` : inner, [...path, inner], held);
	} else if (!node) layer.complain(() => whyUnknown(key, name));
	else if (key === "summaries.model" && layer.isProjects) {
		layer.complain(
			() =>
				"a project cannot choose summaries.model, since that sends the conversation to another provider. It is ignored.",
		);
	} else setValue(layer, key, path, value);
}

function setValue({ config, accept, complain }: Layer, key: string, path: readonly string[], value: unknown): void {
	const [node = {}, kept] = [nodeAt(path), valueAt(config, path)];
	const meant = node.type === "object" ? undefined : readValue(node, value);
	const instead = isSection(kept) || kept === undefined ? "It is ignored" : `Using ${quoted(kept)}`;
	if (meant === undefined)
		complain(() => `${oneLine(key)} is ${quoted(value)}, but must be ${allowedBy(node)}. ${instead}.`);
	// Two of another pruner's keys can stand for one of ours. Whichever keeps more wins.
	else if (key === path.join(".") || kept !== false) {
		const isAdded = key !== path.join(".") && Array.isArray(kept) && Array.isArray(meant);
		(valueAt(config, path.slice(0, -1)) as Section)[path.at(-1) ?? ""] = isAdded ? [...kept, ...meant] : meant;
		accept(path.join("."));
	}
}

/** A count and a share can be compared only for a given model; `limitsFor` then lowers the floor. */
function isAbove(floor: Limit | undefined, ceiling: Limit | undefined): boolean {
	return typeof floor === typeof ceiling && Number.parseFloat(String(floor)) > Number.parseFloat(String(ceiling));
}

function resetHighFloors(config: Config, sources: Map<string, string>): string[] {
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

function settingsOf(section: Section, prefix: string, sources: Map<string, string>): Setting[] {
	return Object.entries(section).flatMap(([name, value]) => {
		const key = prefix + name;
		return isSection(value) && prefix !== "models."
			? settingsOf(value, `${key}.`, sources)
			: [{ key, value, source: sources.get(key) }];
	});
}

/** The entries of a file's `models`, each as an object of keys, from the least specific to the most. */
function modelEntries(models: unknown): [pattern: string, keys: Section][] {
	return Object.entries(isSection(models) ? models : {})
		.flatMap(([pattern, value]): [string, Section][] => {
			const entry = /[/*]/.test(pattern) && readValue(nodeAt(["models", pattern]) ?? {}, value);
			return entry ? [[pattern, isSection(entry) ? entry : { preset: entry }]] : [];
		})
		.sort(([a], [b]) => specificity(a) - specificity(b));
}

function layFiles(config: Config, sources: Map<string, string>, files: readonly ConfigFile[], model: string): string[] {
	const found = files.map((): string[] => []);
	const forModel: (() => void)[] = [];
	files.forEach((file, index) => {
		const problems = found[index] ?? [];
		const layer = (target: Config, prefix = ""): Layer => ({
			config: target,
			isProjects: file.isProjects ?? false,
			accept: (key) => target === config && sources.set(key, file.path),
			complain(problem) {
				if (problems.length > MOST_PROBLEMS) return;
				problems.push(
					`${oneLine(file.path, 500)}: ${problems.length < MOST_PROBLEMS ? prefix + problem() : "and more problems."}`,
				);
			},
		});
		try {
			if ("error" in file) throw new Error(file.error);
			const { value, repeated } = parseJsonc(file.text);
			if (!isSection(value)) throw new Error("it must hold one object, in { }");
			for (const { key, line } of repeated)
				layer(config).complain(() => `line ${line}: ${quoted(key)} is given again. The last one counts.`);
			merge(layer(config), "", [], value);
			// Entries for other models are laid over a config of their own, so that their problems are named too.
			for (const [pattern, keys] of modelEntries(value.models)) {
				const target = model && nameMatcher([pattern])(model) ? config : defaultConfig();
				forModel.push(() => merge(layer(target, `in models.${oneLine(pattern)}, `), "", [], keys));
			}
		} catch (error) {
			layer(config).complain(() => `${messageOf(error)}. The file is ignored.`);
		}
	});
	for (const lay of forModel) lay();
	return found.flat();
}

/**
 * The settings for one model: the defaults, the preset, the files key by key, and then their entries for that model.
 * Never throws: what cannot be used is named and left out.
 */
export function resolveConfig(files: readonly ConfigFile[], model = ""): Resolved {
	const [chosen, config] = [defaultConfig(), defaultConfig()];
	const sources = new Map<string, string>();
	layFiles(chosen, new Map(), files, model);
	const { keys, policy } = PRESETS[chosen.preset];
	merge({ config, isProjects: false, accept() {}, complain() {} }, "", [], keys);
	const problems = [...layFiles(config, sources, files, model), ...resetHighFloors(config, sources)];
	return { config, policy, settings: settingsOf(config, "", sources), problems };
}
