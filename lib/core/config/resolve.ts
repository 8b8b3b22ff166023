// The settings in force for one model, from the defaults, the preset and the files.

import { oneLine, quoted } from "../base/text.ts";
import { type Assignment, assignmentsOfPreset, type ConfigFile, contentsOf, isSection, type Section } from "./file.ts";
import { chosenLimit } from "./limits.ts";
import { matchesModel } from "./model-patterns.ts";
import type { Problem } from "./problem.ts";
import { projectMaySet } from "./project.ts";
import { type Config, defaultConfig, type Limit, valueAt } from "./schema.ts";
import { PRESETS, type Tuning } from "./tuning.ts";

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
	readonly problems: Problem[];
	/** The path of a config file in which what the user protects could not be read. It pauses pi-dcp. */
	readonly fileToMend?: string;
	/** The project's file, if one is in force, and the keys in it that would have overruled the user. */
	readonly project?: { readonly path: string; readonly ignored: string[] };
}

/** A config, and the path of the file that each of its keys was taken from. */
interface Merged {
	readonly config: Config;
	readonly sources: Map<string, string | undefined>;
}

function assign({ config, sources }: Merged, { path, value, addsToList, file }: Assignment): void {
	const section = valueAt(config, path.slice(0, -1)) as Section;
	const name = path.at(-1) ?? "";
	section[name] = addsToList ? [...new Set([section[name], value].flat())] : value;
	sources.set(path.join("."), file?.path);
}

/** From the weakest to the strongest: the defaults, the preset, the files' own keys, and their entries for the model. */
function merge(assignments: readonly Assignment[], model: string): Merged {
	const general = assignments.filter(({ models }) => models === undefined);
	const forModel = assignments.filter(({ models }) => models && model && matchesModel(models, model));
	const chosen = [...general, ...forModel];
	const merged: Merged = { config: defaultConfig(), sources: new Map() };
	const preset = chosen.findLast(({ path }) => path[0] === "preset")?.value ?? merged.config.preset;
	const ofPreset = assignmentsOfPreset(PRESETS[preset as Config["preset"]].keys);
	// What adds to a list comes last, so that no other list replaces it.
	const inOrder = chosen.toSorted((a, b) => Number(a.addsToList) - Number(b.addsToList));
	for (const assignment of [...ofPreset, ...inOrder]) assign(merged, assignment);
	return merged;
}

/** A project's assignments that would overrule what the user's file alone gives for this model. */
function overruling(assignments: readonly Assignment[], model: string): Set<Assignment> {
	const isProjects = ({ file }: Assignment): boolean => file?.isProjects === true;
	const users = assignments.filter((one) => !isProjects(one));
	const { config } = merge(users, model);
	const isAllowed = ({ path, value }: Assignment): boolean => projectMaySet(path, value, valueAt(config, path));
	return new Set(assignments.filter((one) => isProjects(one) && !isAllowed(one)));
}

/** A count and a share can be compared only for a given model; `limitsFor` then lowers the floor. */
function isAbove(floor: Limit | undefined, ceiling: Limit | undefined): boolean {
	return typeof floor === typeof ceiling && Number.parseFloat(String(floor)) > Number.parseFloat(String(ceiling));
}

/** Puts each floor that is above its ceiling back to its default, and names it. */
function resetHighFloors({ config, sources }: Merged): Problem[] {
	const { compress } = config;
	const shipped = defaultConfig().compress;
	const problems: Problem[] = [];
	const reject = (key: string, floor: Limit, ceilingName: string, ceiling: Limit | undefined): void => {
		const cause = `${oneLine(key)} is ${quoted(floor)}, but must not be above ${ceilingName}, ${quoted(ceiling)}.`;
		problems.push({ kind: "floor above ceiling", file: sources.get(key) ?? "", cause, outcome: "Using the default." });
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
		const ceiling = chosenLimit(config, "ceiling", model);
		const fallback = shipped.modelMinLimits[model];
		if (floor === fallback || !isAbove(floor, ceiling)) continue;
		reject(`compress.modelMinLimits.${model}`, floor, "that model's upper limit", ceiling);
		if (fallback === undefined) delete compress.modelMinLimits[model];
		else compress.modelMinLimits[model] = fallback;
	}
	return problems;
}

function withValueInForce(problem: Problem, settings: readonly Setting[]): Problem {
	const inForce = settings.find(({ key }) => key === problem.key);
	return inForce ? { ...problem, outcome: `Using ${quoted(inForce.value)}.` } : problem;
}

function settingsOf(section: Section, prefix: string, sources: Merged["sources"]): Setting[] {
	return Object.entries(section).flatMap(([name, value]) => {
		const key = prefix + name;
		if (isSection(value) && prefix !== "models.") return settingsOf(value, `${key}.`, sources);
		return { key, value, source: sources.get(key) };
	});
}

/** The user's file comes before the project's. Never throws: what cannot be used is named and left out. */
export function resolveConfig(files: readonly ConfigFile[], model = ""): Resolved {
	const contents = files.map(contentsOf);
	const assignments = contents.flatMap((file) => file.assignments);
	const ignored = overruling(assignments, model);
	const allowed = assignments.filter((one) => !ignored.has(one));
	const merged = merge(allowed, model);
	const highFloors = resetHighFloors(merged);
	const { config, sources } = merged;
	const settings = settingsOf(config, "", sources);
	const problems = contents.flatMap((file) => file.problems).map((problem) => withValueInForce(problem, settings));
	const unreadable = problems.filter(({ kind }) => kind === "unreadable file").map(({ file }) => file);
	const project = files.find(({ isProjects, path }) => isProjects && !unreadable.includes(path));
	const ignoredKeys = new Set([...ignored].map(({ path }) => path.join(".")));
	return {
		config,
		tuning: PRESETS[config.preset].tuning,
		settings,
		problems: [...problems, ...highFloors],
		fileToMend: problems.find(({ pauses }) => pauses)?.file,
		project: project && { path: project.path, ignored: [...ignoredKeys] },
	};
}
