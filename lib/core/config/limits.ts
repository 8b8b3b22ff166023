import { nameMatcher } from "../patterns.ts";
import type { Tariff } from "../tariff.ts";
import { type Config, defaultConfig, type Limit } from "./schema.ts";

/** `minContextLimit` and `maxContextLimit` for one model, in tokens. */
export interface Limits {
	readonly floor: number;
	readonly ceiling: number;
}

/** What Pi keeps free for the reply, unless its settings say otherwise. */
export const PI_RESERVE_TOKENS = 16_384;
/** A shipped ceiling leaves this share of a small window, so that the model can act before Pi compacts. */
const HEADROOM = 0.15;
const SHIPPED = defaultConfig().compress;

/** The most specific key wins: the model's own name, then the longest pattern. */
function forModel(limits: [string, Limit][], model: string): Limit | undefined {
	const rank = (key: string): number => (key.includes("*") ? key.length : Number.MAX_SAFE_INTEGER);
	return limits.filter(([key]) => nameMatcher([key])(model)).sort(([a], [b]) => rank(b) - rank(a))[0]?.[1];
}

export function limitsFor({ compress }: Config, { model, window }: Pick<Tariff, "model" | "window">): Limits {
	const chosen = (all: "minContextLimit" | "maxContextLimit", each: "modelMinLimits" | "modelMaxLimits") => {
		const changed = Object.entries(compress[each]).filter(([key, value]) => value !== SHIPPED[each][key]);
		const limit = forModel(changed, model) ?? (compress[all] === SHIPPED[all] ? undefined : compress[all]);
		return typeof limit === "string" ? (Number.parseFloat(limit) / 100) * window : limit;
	};
	const floor = Number(SHIPPED.modelMinLimits[model] ?? SHIPPED.minContextLimit);
	const ceiling = Number(SHIPPED.modelMaxLimits[model] ?? SHIPPED.maxContextLimit);
	const fit = Math.min(1, ((1 - HEADROOM) * Math.max(window / 2, window - PI_RESERVE_TOKENS)) / ceiling);
	const chosenFloor = chosen("minContextLimit", "modelMinLimits");
	// Where a limit of the user's meets a shipped one, the shipped one gives way.
	const top = chosen("maxContextLimit", "modelMaxLimits") ?? Math.max(fit * ceiling, chosenFloor ?? 0);
	return { floor: Math.round(Math.min(chosenFloor ?? fit * floor, top)), ceiling: Math.round(top) };
}
