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
	/** What it covers: one part of each of these messages. A call goes by the id of its result. */
	readonly part: Covered;
	readonly ids: readonly string[];
	/** As it is sent. */
	readonly replacement: Replacements[Covered];
	/** Why it takes text out. An edit that only adds has none. */
	readonly cause?: Cause;
	/** The summary that makes it safe. The edit is in force only as long as that is. */
	readonly dependsOn?: Compression;
}

function editOf<Of extends Part>(part: Of, ids: string[], replacement: Replacements[Of], cause?: Cause): Edit {
	return { part, ids, replacement, cause };
}

export function editOfPrune(prune: Prune): Edit {
	if (prune.by === "failed") return editOf("input", [prune.id], prune.args as Args, prune.by);
	return editOf("output", [prune.id], prune.text, prune.by);
}

export function editOfFold({ opening, steps, summary }: Fold): Edit {
	const ending = (at: number): string => (summary && at === steps.length - 1 ? `\n${summary}` : "");
	const texts = new Map(steps.map(({ id, text }, at) => [id, text + ending(at)]));
	return editOf("steps", [...texts.keys()], { opening, texts, summary }, "fold");
}

export function editsOf(decision: Decision): Edit[] {
	if (decision.kind === "nudge") return [editOf("ending", [decision.id], decision.text)];
	if (decision.kind === "compression") {
		return decision.stubs.map(({ id, text }) => ({
			...editOf("output", [id], text, "compression"),
			dependsOn: decision,
		}));
	}
	if (decision.kind !== "batch") return [];
	const { prunes, fold, thinking, images = [] } = decision;
	return [
		...prunes.map(editOfPrune),
		...(fold ? [editOfFold(fold)] : []),
		...(thinking ? [editOf("thinking", thinking, null, "fold")] : []),
		...images.map(({ id, text }) => editOf("images", [id], text, "aged")),
	];
}

/** Edits by the messages that they cover, oldest first. */
export type EditsById = Map<string, Edit[]>;

export function indexEdits(edits: readonly Edit[], byId: EditsById = new Map()): EditsById {
	for (const edit of edits) for (const id of edit.ids) byId.set(id, [...(byId.get(id) ?? []), edit]);
	return byId;
}
