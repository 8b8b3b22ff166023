// Fits the pieces of a digest into its room. One number, the detail, gives every piece its length, and is as high as
// the room allows. A piece is left out when its length would be too short to say anything.

import { textTokens } from "../base/tokens.ts";

/** In characters: what a piece gets for each unit of detail, the least that is worth printing, and the most. */
const RANKS = {
	/** The open items of the todo list. */
	todo: { weight: 300, least: 200, most: Infinity },
	/** A request that is still being worked on. */
	task: { weight: 200, least: 300, most: Infinity },
	request: { weight: 60, least: 200, most: 12_000 },
	/** What a person or a sub-agent answered, a denial, a summary or a note: nothing else holds it. */
	record: { weight: 30, least: 240, most: 24_000 },
	/** The words with which the model ended a turn. */
	answer: { weight: 10, least: 240, most: Infinity },
	/** What the model found or decided along the way, or wrote down in a document or a commit. */
	finding: { weight: 6, least: 160, most: 8000 },
	/** A list of files, or the receipt for a job. */
	list: { weight: 10, least: 200, most: 3000 },
	/** The words with which the model announced a step. */
	remark: { weight: 2, least: 120, most: 8000 },
	command: { weight: 2, least: 130, most: 500 },
	change: { weight: 1.5, least: 110, most: 500 },
	/** A read, a search, or a command that was run again later. */
	look: { weight: 0.1, least: 80, most: 80 },
};

export type Rank = keyof typeof RANKS;

/** Something that a digest could say. */
export interface Piece {
	/** The index of the step or message that it belongs to. */
	readonly at: number;
	readonly rank: Rank;
	/** What `recall` knows it by, if it does. */
	readonly label?: string;
	/** Its text, cut to about so many characters. */
	readonly text: (length: number) => string;
	/** The pieces without which it would mislead. */
	readonly needs?: readonly Piece[];
}

/** A piece that lies this many steps back gets about two thirds of what a new one does. */
const FADING_STEPS = 300;
/** In characters for each token of room. It holds any one piece to about half of the digest. */
const MOST_OF_ROOM = 2;
/** The detail is doubled up to this while the text fits, and the last interval is then halved so many times. */
const MOST_DETAIL = 20_000;
const HALVINGS = 7;

/** The pieces that are printed, each with its length. */
function lengthsAt(pieces: readonly Piece[], detail: number, longest: number): Map<Piece, number> {
	const newest = pieces.at(-1)?.at ?? 0;
	const lengths = new Map<Piece, number>();
	for (const piece of pieces) {
		const { weight, least, most } = RANKS[piece.rank];
		const fading = Math.sqrt(1 + (newest - piece.at) / FADING_STEPS);
		const length = (detail * weight) / fading;
		if (length >= least) lengths.set(piece, Math.max(least, Math.min(length, most, longest)));
	}
	for (const needed of [...lengths.keys()].flatMap(({ needs = [] }) => needs)) {
		if (!lengths.has(needed)) lengths.set(needed, RANKS[needed.rank].least);
	}
	return lengths;
}

/** The line for a run of pieces that are left out, such as "[… m5-m9, r12-r40]". None where they have no label. */
function gapMark(hidden: readonly Piece[]): string[] {
	const labels = hidden.flatMap(({ label }) => label ?? []);
	const byKind = Map.groupBy(labels, (label) => label[0]).values();
	const ranges = byKind.map((all) => [...new Set([all[0], all.at(-1)])].join("-"));
	return labels.length > 0 ? [`[… ${[...ranges].join(", ")}]`] : [];
}

function printed(pieces: readonly Piece[], lengths: ReadonlyMap<Piece, number>): string {
	const lines: string[] = [];
	const hidden: Piece[] = [];
	for (const piece of pieces) {
		const length = lengths.get(piece);
		if (length === undefined) hidden.push(piece);
		else lines.push(...gapMark(hidden.splice(0)), piece.text(length));
	}
	return [...lines, ...gapMark(hidden)].join("\n").toWellFormed();
}

/** The pieces in the order of the conversation, within `room` estimated tokens. With no room, just the mark of a gap. */
export function fit(all: readonly Piece[], room: number): string {
	const pieces = all.toSorted((a, b) => a.at - b.at);
	const textAt = (detail: number): string => printed(pieces, lengthsAt(pieces, detail, MOST_OF_ROOM * room));
	const fits = (detail: number): boolean => textTokens(textAt(detail)) <= room;
	let [low, high] = [0, 1];
	while (high < MOST_DETAIL && fits(high)) [low, high] = [high, 2 * high];
	for (let done = 0; done < HALVINGS; done++) {
		const middle = (low + high) / 2;
		if (fits(middle)) low = middle;
		else high = middle;
	}
	return textAt(low);
}

/** What stands where a piece is cut. */
export function cutMarkOf(label?: string): string {
	return label ? `[… ${label}]` : "[…]";
}
