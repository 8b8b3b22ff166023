// Cutting a text down to a length, with a mark at each cut.
import { sumOf } from "./messages.ts";
import { head } from "./text.ts";

/** A paragraph that is cut to fewer characters says too little. */
const LEAST_PARAGRAPH = 240;
/** The end of a text often holds its verdict or its question, so it gets this share. */
const END_SHARE = 0.4;
/** A cut moves to the end of a line or a word if that gives up no more than this share. */
const SLACK = 0.3;
const PARAGRAPH = /(?<=^|\n)```[\s\S]*?\n```\n*|[\s\S]+?(?:\n\s*\n|\n(?=```)|$)/g;

/** Where to cut a text near its end: after a line if that gives up little, or else after a word. */
function lastBreak(text: string): number {
	const isNear = (at: number): boolean => at > (1 - SLACK) * text.length;
	return [text.lastIndexOf("\n") + 1, text.lastIndexOf(" ") + 1].find(isNear) ?? text.length;
}

function firstBreak(text: string): number {
	const isNear = (at: number): boolean => at >= 0 && at < SLACK * text.length;
	return [text.indexOf("\n"), text.indexOf(" ")].find(isNear) ?? 0;
}

/** The beginning and the end of a text, about `length` characters in all, with `mark` between them. */
export function bothEnds(text: string, length: number, mark: string): string {
	if (text.length <= length + mark.length) return text;
	const start = head(text, Math.floor((1 - END_SHARE) * length));
	const end = text.slice(text.length - Math.floor(END_SHARE * length)).replace(/^[\udc00-\udfff]/, "");
	return start.slice(0, lastBreak(start)) + mark + end.slice(firstBreak(end));
}

/** The greatest size to which the larger of these can be cut, so that all of them fit into `total`. */
export function evenShare(sizes: readonly number[], total: number): number {
	let left = total;
	for (const [at, own] of sizes.toSorted((a, b) => a - b).entries()) {
		const share = left / (sizes.length - at);
		if (own > share) return share;
		left -= own;
	}
	return Infinity;
}

/**
 * About `length` characters of a text. Long paragraphs and blocks of code are cut first, which leaves the sentences
 * around a paste whole. Where there are too many for that, the middle of the text goes.
 */
export function shorten(text: string, length: number, mark: string): string {
	if (text.length <= length + mark.length) return text;
	const paragraphs = text.match(PARAGRAPH) ?? [];
	const sizes = paragraphs.map((paragraph) => paragraph.length);
	const fewest = sumOf(sizes, (size) => Math.min(size, LEAST_PARAGRAPH));
	if (fewest > length) return bothEnds(text, length, mark);
	const each = evenShare(sizes, length);
	return paragraphs.map((paragraph) => bothEnds(paragraph, each, mark)).join("");
}
