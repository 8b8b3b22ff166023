import { messageOf, oneLine } from "../base/text.ts";
import { parseJsonc } from "./jsonc.ts";
import { chosenLimit } from "./limits.ts";
import { nearestKey } from "./nearest.ts";
import type { Config, Limit, Node } from "./schema.ts";
import { defaultConfig, ROOT } from "./schema.ts";
import { allowedBy, readValue } from "./values.ts";

/** A config file's text, or why it could not be read. */
export type ConfigFile = { readonly path: string } & ({ readonly text: string } | { readonly error: string });

export interface Setting {
	readonly key: string;
	readonly value: unknown;
	/** A file's path, or undefined for a default. */
	readonly source: string | undefined;
}

export interface Resolved {
	readonly config: Config;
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

function keysOf(node: Node, prefix = ""): string[] {
	return Object.entries(node.properties ?? {}).flatMap(([key, child]) => [
		prefix + key,
		...keysOf(child, `${prefix}${key}.`),
	]);
}

interface Merge {
	readonly accept: (key: string) => void;
	readonly complain: (problem: () => string) => void;
}

function merge(node: Node, target: Section, given: Section, prefix: string, report: Merge): void {
	for (const [name, value] of Object.entries(given)) {
		const key = prefix + name;
		const child = Object.hasOwn(node.properties ?? {}, name) ? node.properties?.[name] : entryOf(node);
		const kept = target[name];
		if (key === "$schema") continue;
		if (entryOf(node) && !/[/*]/.test(name)) {
			report.complain(() => `${oneLine(key)} must name a model as provider/id, or use *. It is ignored.`);
		} else if (!child) {
			const hint = name.includes(".") ? ", written as one object inside another" : "";
			report.complain(() => `unknown key ${quoted(key)}. The nearest is "${nearestKey(key, keysOf(ROOT))}"${hint}.`);
		} else if (isSection(kept) && isSection(value)) {
			merge(child, kept, value, `${key}.`, report);
		} else {
			const meant = isSection(kept) ? undefined : readValue(child, value);
			const instead = isSection(kept) || kept === undefined ? "It is ignored" : `Using ${quoted(kept)}`;
			if (meant === undefined) {
				report.complain(() => `${oneLine(key)} is ${quoted(value)}, but must be ${allowedBy(child)}. ${instead}.`);
			} else {
				target[name] = meant;
				report.accept(key);
			}
		}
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
	if (minContextLimit !== shipped.minContextLimit && isAbove(minContextLimit, maxContextLimit)) {
		reject("compress.minContextLimit", minContextLimit, "maxContextLimit", maxContextLimit);
		compress.minContextLimit = shipped.minContextLimit;
	}
	for (const [model, floor] of Object.entries(compress.modelMinLimits)) {
		const ceiling = chosenLimit(config, "Max", model) ?? shipped.modelMaxLimits[model];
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
		return isSection(value) ? settingsOf(value, `${key}.`, sources) : [{ key, value, source: sources.get(key) }];
	});
}

/** Lays the files over the defaults, key by key. Never throws: what cannot be used is named and left out. */
export function resolveConfig(files: readonly ConfigFile[]): Resolved {
	const config = defaultConfig();
	const sources = new Map<string, string>();
	const problems = files.flatMap((file) => {
		const found: string[] = [];
		const complain: Merge["complain"] = (problem) => {
			if (found.length <= MOST_PROBLEMS) found.push(found.length < MOST_PROBLEMS ? problem() : "and more problems.");
		};
		try {
			if ("error" in file) throw new Error(file.error);
			const { value, repeated } = parseJsonc(file.text);
			if (!isSection(value)) throw new Error("it must hold one object, in { }");
			for (const { key, line } of repeated)
				complain(() => `line ${line}: ${quoted(key)} is given again. The last one counts.`);
			merge(ROOT, config, value, "", { complain, accept: (key) => sources.set(key, file.path) });
		} catch (error) {
			complain(() => `${messageOf(error)}. The file is ignored.`);
		}
		return found.map((problem) => `${oneLine(file.path, 500)}: ${problem}`);
	});
	problems.push(...resetHighFloors(config, sources));
	return { config, settings: settingsOf(config, "", sources), problems };
}
