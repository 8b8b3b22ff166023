import type { Args } from "../base/messages.ts";
import type { Cause, Compression, Decision, Fold, Prune } from "./decision.ts";

/** What can stand in for each part of a message. */
interface Replacements {
	/** A call's result. */
	output: string;
	/** The images of any message. Its text stays. */
	images: string;
	/** A call's arguments. */
	input: Args;
	/** Nothing: the text is added after the message's own. */
	ending: string;
	/** A reply's thinking, which is only ever left out. */
	thinking: null;
	/** Whole steps, each going by its reply. */
	steps: { opening: string; texts: ReadonlyMap<string, string>; summary?: string };
}

export type Part = keyof Replacements;

/** One change to the request. Whatever a decision is for, this is all that the renderer knows of it. */
export interface Edit<Covered extends Part = Part> {
	/** A call goes by the id of its result. */
	readonly covers: { readonly part: Covered; readonly ids: readonly string[] };
	/** As it is sent. */
	readonly replacement: Replacements[Covered];
	readonly cause: Cause | "nudge";
	/** The summary that makes it safe. The edit is in force only as long as that is. */
	readonly dependsOn?: Compression;
}

export function editOfPrune(prune: Prune): Edit {
	const ids = [prune.id];
	return prune.by === "failed"
		? { covers: { part: "input", ids }, replacement: prune.args as Args, cause: prune.by }
		: { covers: { part: "output", ids }, replacement: prune.text, cause: prune.by };
}

export function editOfFold({ opening, steps, summary }: Fold): Edit<"steps"> {
	const ending = (at: number): string => (summary && at === steps.length - 1 ? `\n${summary}` : "");
	const texts = new Map(steps.map(({ id, text }, at) => [id, text + ending(at)]));
	return { covers: { part: "steps", ids: [...texts.keys()] }, replacement: { opening, texts, summary }, cause: "fold" };
}

export function editsOf(decision: Decision): Edit[] {
	if (decision.kind === "batch") {
		const { prunes, fold, thinking, images = [] } = decision;
		return [
			...prunes.map(editOfPrune),
			...(fold ? [editOfFold(fold)] : []),
			...(thinking ? [{ covers: { part: "thinking", ids: thinking }, replacement: null, cause: "fold" } as const] : []),
			...images.map(
				({ id, text }): Edit => ({ covers: { part: "images", ids: [id] }, replacement: text, cause: "aged" }),
			),
		];
	}
	if (decision.kind === "nudge") {
		return [{ covers: { part: "ending", ids: [decision.id] }, replacement: decision.text, cause: "nudge" }];
	}
	if (decision.kind !== "compression") return [];
	return decision.stubs.map(({ id, text }) => ({
		covers: { part: "output", ids: [id] },
		replacement: text,
		cause: "compression",
		dependsOn: decision,
	}));
}
