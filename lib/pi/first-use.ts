// Pi compiles each file that it loads, and in a fresh container it has no cache of that.

export type Later = typeof import("./later.ts");

let loading: Promise<Later> | undefined;

/**
 * The code that a new session's first request does not need. It loads as one, so that once anything is pruned, an
 * update or a removal of the package cannot take away the means to recall or compact it.
 */
export function later(): Promise<Later> {
	loading ??= import("./later.ts");
	return loading;
}
