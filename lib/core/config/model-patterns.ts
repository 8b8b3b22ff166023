// How the config names models: in `disabledModels`, and as the keys of `models` and of the limits by model.

import { nameMatcher } from "../base/patterns.ts";

/** `model` is `provider/id`. A pattern with no provider, such as `claude-*`, may match the id alone. */
export function matchesModel(pattern: string, model: string): boolean {
	return nameMatcher(pattern.includes("/") ? [pattern] : [pattern, `*/${pattern}`])(model);
}

/** From the shortest pattern to the longest, and then models' own names. */
export function bySpecificity<Value>(entries: [pattern: string, value: Value][]): [string, Value][] {
	const rank = (pattern: string): number => (pattern.includes("*") ? pattern.length : Number.MAX_SAFE_INTEGER);
	return entries.toSorted(([a], [b]) => rank(a) - rank(b));
}
