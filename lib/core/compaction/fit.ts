// Prints as many of the most deserving excerpts as a digest has room for, in the order of the conversation.

import { sumOf } from "../base/messages.ts";
import { textTokens } from "../base/tokens.ts";
import { ranked } from "./choose.ts";
import type { Focus } from "./focus.ts";
import type { Excerpt, Piece } from "./piece.ts";

/** A cut of so many characters names the label by which it can be recalled, and so does a gap of so many pieces. */
const LARGE_CUT = 400;
const LARGE_GAP = 6;

/** What is quoted of a piece, with a mark at each cut. */
function quotedOf({ excerpts, label, isWhole }: Piece, chosen: ReadonlySet<Excerpt>): string {
	let quoted = "";
	let cut = "";
	let name = label;
	const markCut = (): void => {
		const isOfWholeLines = cut.endsWith("\n") && (quoted === "" || quoted.endsWith("\n"));
		if (cut === "" || (isOfWholeLines && !isWhole)) return;
		const isNamed = name && cut.length >= LARGE_CUT;
		if (quoted.endsWith("\n\n")) quoted = quoted.slice(0, -1);
		quoted += `${isNamed ? `[… ${name}]` : "…"}${cut.endsWith("\n") ? "\n" : " "}`;
		if (isNamed) name = undefined;
	};
	for (const excerpt of excerpts) {
		if (!chosen.has(excerpt)) cut += excerpt.text;
		else {
			markCut();
			quoted += excerpt.text;
			cut = "";
		}
	}
	markCut();
	return quoted.trimEnd();
}

/** The line for a long run of pieces that are left out, such as "[… m5-m9, r12-r40]". */
function gapMark(hidden: readonly Piece[]): string[] {
	const labels = hidden.flatMap(({ label }) => label ?? []);
	if (labels.length < LARGE_GAP) return [];
	const byKind = Map.groupBy(labels, (label) => label[0]).values();
	const ranges = byKind.map((all) => [...new Set([all[0], all.at(-1)])].join("-"));
	return [`[… ${[...ranges].join(", ")}]`];
}

function printed(pieces: readonly Piece[], chosen: ReadonlySet<Excerpt>): string {
	const lines: string[] = [];
	const hidden: Piece[] = [];
	for (const piece of pieces) {
		if (chosen.has(piece.heading)) lines.push(...gapMark(hidden.splice(0)), piece.print(quotedOf(piece, chosen)));
		else hidden.push(piece);
	}
	return [...lines, ...gapMark(hidden)].join("\n").toWellFormed();
}

/** The text of these pieces, within `room` estimated tokens. With no room, just the mark of a gap. */
export function fit(all: readonly Piece[], room: number, focus?: Focus): string {
	const pieces = all.toSorted((a, b) => a.at - b.at);
	const groups = ranked(pieces, room, focus);
	let text = printed(pieces, new Set(groups.flat()));
	// The marks take room too, so the least deserving groups go again.
	while (textTokens(text) > room && groups.length > 0) {
		let excess = textTokens(text) - room;
		while (excess > 0 && groups.length > 0) excess -= sumOf(groups.pop() as Excerpt[], (one) => textTokens(one.text));
		text = printed(pieces, new Set(groups.flat()));
	}
	return text;
}
