import { nameMatcher } from "../base/patterns.ts";
import { type ModelProfile, PI_COMPACTION } from "../model/profile.ts";
import { type Config, defaultConfig, type Limit } from "./schema.ts";

/** `minContextLimit` and `maxContextLimit` for one model, in tokens. */
export interface Limits {
	readonly floor: number;
	readonly ceiling: number;
}

/** A shipped ceiling leaves this share of a small window, so that the model can act before Pi compacts. */
const HEADROOM = 0.15;
const SHIPPED = defaultConfig().compress;

/** From the shortest pattern to the longest, and then models' own names. `direction` -1 gives the reverse. */
export function bySpecificity<Value>(entries: [pattern: string, value: Value][], direction = 1): [string, Value][] {
	const rank = (pattern: string): number => (pattern.includes("*") ? pattern.length : Number.MAX_SAFE_INTEGER);
	return entries.toSorted(([a], [b]) => direction * (rank(a) - rank(b)));
}

/** The limit that the user chose for a model, if any. The first-run file holds the shipped values, so those are no choice. */
export function chosenLimit({ compress }: Config, bound: "Min" | "Max", model: string): Limit | undefined {
	const [each, all] = [`model${bound}Limits`, bound === "Min" ? "minContextLimit" : "maxContextLimit"] as const;
	const changed = Object.entries(compress[each]).filter(([key, value]) => value !== SHIPPED[each][key]);
	const forModel = bySpecificity(changed, -1).find(([pattern]) => nameMatcher([pattern])(model));
	return forModel?.[1] ?? (compress[all] === SHIPPED[all] ? undefined : compress[all]);
}

export function tokensAt(limit: Limit, window: number): number {
	return typeof limit === "string" ? (Number.parseFloat(limit) / 100) * window : limit;
}

export function limitsFor(config: Config, { model, window }: Pick<ModelProfile, "model" | "window">): Limits {
	const chosen = (bound: "Min" | "Max"): number | undefined => {
		const limit = chosenLimit(config, bound, model);
		return limit === undefined ? undefined : tokensAt(limit, window);
	};
	const { modelMinLimits, minContextLimit, modelMaxLimits, maxContextLimit } = SHIPPED;
	const floor = Number(modelMinLimits[model] ?? minContextLimit);
	const ceiling = Number(modelMaxLimits[model] ?? maxContextLimit);
	const fit = Math.min(1, ((1 - HEADROOM) * Math.max(window / 2, window - PI_COMPACTION.reserveTokens)) / ceiling);
	const chosenFloor = chosen("Min");
	// Where a limit of the user's meets a shipped one, the shipped one gives way.
	const top = chosen("Max") ?? Math.max(fit * ceiling, chosenFloor ?? 0);
	return { floor: Math.round(Math.min(chosenFloor ?? fit * floor, top)), ceiling: Math.round(top) };
}
