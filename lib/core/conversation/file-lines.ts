import { textOf } from "../base/messages.ts";
import type { Call } from "./call.ts";

/** The lines of a file that a `read` really returned, whatever it asked for. */
export interface Returned {
	readonly text: string;
	readonly from: number;
	/** Infinity when the read reached the end of the file. */
	readonly to: number;
}

/** Another extension may have added text after Pi's notice. */
const GOES_ON = /\n\n\[(?:Showing lines |\d+ more lines in file)[^\n]{0,200}Use offset=(\d+) to continue\.?\]/g;
const known = new WeakMap<Call, Returned | undefined>();

function parse({ args, output }: Call): Returned | undefined {
	if (output.some(({ type }) => type !== "text")) return undefined;
	const text = textOf(output.slice(0, 1));
	if (/^(?:\[Line \d+ is |Read image file \[)/.test(text)) return undefined;
	const from = Math.max(1, Number(args.offset) || 1);
	const notice = [...text.matchAll(GOES_ON)].at(-1);
	if (notice) return { text: text.slice(0, notice.index), from, to: Number(notice[1]) - 1 };
	// Another extension's read tool may stop at the limit without saying so.
	const limit = Number(args.limit) || Infinity;
	return { text, from, to: limit < Infinity && text.split("\n").length >= limit ? from + limit - 1 : Infinity };
}

/** Undefined for other tools, failed reads and images. */
export function returnedBy(call: Call): Returned | undefined {
	if (call.tool !== "read" || call.failed) return undefined;
	if (!known.has(call)) known.set(call, parse(call));
	return known.get(call);
}

/** The share of the lines of one read that a later read returned again. */
export function shareRepeated(later: Call, earlier: Call): number {
	const [newer, older] = [returnedBy(later), returnedBy(earlier)];
	if (!newer || !older) return 0;
	if (newer.from === 1 && newer.to === Infinity) return 1;
	const again = new Set(newer.text.split("\n"));
	const lines = older.text.split("\n");
	return lines.filter((line) => again.has(line)).length / lines.length;
}
