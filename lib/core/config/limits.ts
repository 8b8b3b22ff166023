import { type ModelProfile, PI_COMPACTION } from "../model/profile.ts";
import { bySpecificity, matchesModel } from "./model-patterns.ts";
import { type Config, defaultConfig, type Limit } from "./schema.ts";

/** `minContextLimit` and `maxContextLimit` for one model, in tokens. */
export interface Limits {
	readonly floor: number;
	readonly ceiling: number;
}

/** A shipped ceiling leaves this share of a small window, so that the model can act before Pi compacts. */
const HEADROOM = 0.15;
const SHIPPED = defaultConfig().compress;
const KEYS = {
	floor: { byModel: "modelMinLimits", general: "minContextLimit" },
	ceiling: { byModel: "modelMaxLimits", general: "maxContextLimit" },
} as const;

/** The limit that the user chose for a model, if any. The first-run file holds the shipped values, so those are no choice. */
export function chosenLimit({ compress }: Config, bound: keyof Limits, model: string): Limit | undefined {
	const { byModel, general } = KEYS[bound];
	const changed = Object.entries(compress[byModel]).filter(([pattern, limit]) => limit !== SHIPPED[byModel][pattern]);
	// Of two patterns that are equally specific, the first in the file wins.
	const forModel = bySpecificity(changed.reverse()).findLast(([pattern]) => matchesModel(pattern, model));
	if (forModel) return forModel[1];
	return compress[general] === SHIPPED[general] ? undefined : compress[general];
}

export function tokensAt(limit: Limit, window: number): number {
	return typeof limit === "string" ? (Number.parseFloat(limit) / 100) * window : limit;
}

export function limitsFor(config: Config, { model, window }: Pick<ModelProfile, "model" | "window">): Limits {
	const chosen = (bound: keyof Limits): number | undefined => {
		const limit = chosenLimit(config, bound, model);
		return limit === undefined ? undefined : tokensAt(limit, window);
	};
	const shippedFloor = Number(SHIPPED.modelMinLimits[model] ?? SHIPPED.minContextLimit);
	const shippedCeiling = Number(SHIPPED.modelMaxLimits[model] ?? SHIPPED.maxContextLimit);
	const belowPisLine = Math.max(window / 2, window - PI_COMPACTION.reserveTokens);
	const scale = Math.min(1, ((1 - HEADROOM) * belowPisLine) / shippedCeiling);
	const chosenFloor = chosen("floor");
	// Where a limit of the user's meets a shipped one, the shipped one gives way.
	const ceiling = chosen("ceiling") ?? Math.max(scale * shippedCeiling, chosenFloor ?? 0);
	const floor = Math.min(chosenFloor ?? scale * shippedFloor, ceiling);
	return { floor: Math.round(floor), ceiling: Math.round(ceiling) };
}
