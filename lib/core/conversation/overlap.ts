// The one answer to "does this result hold what that one showed?". It trusts no tool's notice but that of Pi's `read`.
import { hash } from "node:crypto";
import { stringsIn, textOf } from "../base/messages.ts";
import type { Call } from "./call.ts";

const PI_NOTICE = /\n\n\[(?:Showing lines |\d+ more lines in file)[^\n]{0,200}Use offset=\d+ to continue\.?\]$/;
const fingerprints = new WeakMap<Call, string>();
const shares = new WeakMap<Call, Map<Call, number>>();

/** The output, less the notice with which Pi's `read` ends when there is more. */
export function bodyOf({ output }: Call): string {
	const text = textOf(output.slice(0, 1));
	return text.endsWith("]") ? text.replace(PI_NOTICE, "") : text;
}

/** Equal for calls with the same tool, arguments and output. */
export function fingerprintOf(call: Call): string {
	const known = fingerprints.get(call) ?? hash("sha256", call.signature + stringsIn(call.output).join(""), "base64");
	fingerprints.set(call, known);
	return known;
}

function linesOf(text: string): string[] {
	return text.split("\n").flatMap((line) => line.trim() || []);
}

function measureShare(holders: readonly Call[], call: Call): number {
	if (call.output.some(({ type }) => type === "image")) {
		return Number(holders.some((holder) => fingerprintOf(holder) === fingerprintOf(call)));
	}
	const text = textOf(call.output);
	if (holders.some(({ output }) => textOf(output) === text)) return Number(bodyOf(call).trim() !== "");
	// Each of the holders' lines can stand for only one of the call's, so a match uses it up.
	const held = Map.groupBy(
		holders.flatMap(({ output }) => linesOf(textOf(output))),
		(line) => line,
	);
	const lines = linesOf(bodyOf(call));
	return lines.filter((line) => held.get(line)?.pop()).length / (lines.length || 1);
}

/** The share of the lines in `call`'s output that `holder`'s has too. */
export function shareHeld(holder: Call, call: Call): number {
	const known = shares.get(call) ?? new Map<Call, number>();
	const share = known.get(holder) ?? measureShare([holder], call);
	shares.set(call, known.set(holder, share));
	return share;
}

/** The line of `text` in which it first differs from `other`, or its last. */
function firstOwnLine(text: string, other: string): string {
	let at = text === other ? text.length : 0;
	while (at < text.length && text.charCodeAt(at) === other.charCodeAt(at)) at++;
	const end = text.indexOf("\n", at);
	return text.slice(text.lastIndexOf("\n", at - 1) + 1, end < 0 ? undefined : end).trim();
}

/** Whether `holder`'s output has every line of `call`'s. Mostly one line shows that it has not, which is quick to see. */
export function holdsAllOf(holder: Call, call: Call): boolean {
	const held = textOf(holder.output);
	return held.includes(firstOwnLine(bodyOf(call), held)) && shareHeld(holder, call) === 1;
}

/** The numbers of a first line, and of the one after the last. */
type Lines = readonly [from: number, to: number];

function linesAskedBy({ args }: Call): Lines {
	const from = Number(args.offset) || 1;
	return [from, from + (Number(args.limit) || Infinity)];
}

/** Whether the arguments of one read ask for all the lines that another's did. */
export function asksForAllOf(later: Call, earlier: Call): boolean {
	if (!later.path || !earlier.path) return later.signature === earlier.signature;
	const [from, to] = linesAskedBy(later);
	const [earlierFrom, earlierTo] = linesAskedBy(earlier);
	return from <= earlierFrom && to >= earlierTo;
}

/** Pi's `read` can return fewer lines than it is asked for. */
function linesReadBy(read: Call): Lines {
	const [from, to] = linesAskedBy(read);
	const isCut = PI_NOTICE.test(textOf(read.output.slice(0, 1)));
	return isCut ? [from, from + bodyOf(read).split("\n").length] : [from, to];
}

/** Whether later calls have shown the same part of the file again, changed or not. */
function isShownAgain(call: Call, later: readonly Call[]): boolean {
	if (later.some(({ signature }) => signature === call.signature)) return true;
	const [from, to] = call.tool === "read" ? linesReadBy(call) : [1, Infinity];
	const parts = later.filter(({ tool }) => tool === "read").map(linesReadBy);
	let reached = from;
	for (const [start, end] of parts.sort(([a], [b]) => a - b)) {
		if (start <= reached) reached = Math.max(reached, end);
	}
	return reached >= to;
}

/**
 * Of the calls that showed one file, oldest first, the fewest that hold the newest form of each line. A result cannot
 * be split, so two that overlap in part both stay.
 */
export function newestReads(calls: readonly Call[]): Call[] {
	const reads: Call[] = [];
	for (const [at, call] of [...calls.entries()].reverse()) {
		if (!isShownAgain(call, calls.slice(at + 1)) && measureShare(reads, call) < 1) reads.unshift(call);
	}
	// A later look at a part adds nothing, unless the file has changed since the read before it.
	return reads.filter((read, at) => {
		const before = reads[at - 1];
		const isWithin = before?.tool === "read" && read.tool === "read" && asksForAllOf(before, read);
		return !isWithin || !bodyOf(before).includes(bodyOf(read));
	});
}
