// The one answer to "does this result hold what that one showed?". It goes by content, never by a tool's notice.
import { hash } from "node:crypto";
import { stringsIn, textOf } from "../base/messages.ts";
import type { Call } from "./call.ts";

const PI_NOTICE = /\n\n\[(?:Showing lines |\d+ more lines in file)[^\n]{0,200}Use offset=\d+ to continue\.?\]$/;
const fingerprints = new WeakMap<Call, string>();
const shares = new WeakMap<Call, Map<Call, number>>();

/** The output, less the notice with which Pi's `read` ends when there is more. */
export function bodyOf({ output }: Call): string {
	return textOf(output.slice(0, 1)).replace(PI_NOTICE, "");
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

function measureShare(holder: Call, call: Call): number {
	if (call.output.some(({ type }) => type === "image")) return Number(fingerprintOf(holder) === fingerprintOf(call));
	// Each of the holder's lines can stand for only one of the call's, so a match uses it up.
	const held = Map.groupBy(linesOf(textOf(holder.output)), (line) => line);
	const lines = linesOf(bodyOf(call));
	return lines.filter((line) => held.get(line)?.pop()).length / (lines.length || 1);
}

/** The share of the lines in `call`'s output that `holder`'s has too. */
export function shareHeld(holder: Call, call: Call): number {
	const known = shares.get(call) ?? new Map<Call, number>();
	const share = known.get(holder) ?? measureShare(holder, call);
	shares.set(call, known.set(holder, share));
	return share;
}

/** Whether the arguments of one read ask for all the lines that another's did. */
export function asksForAllOf(later: Call, earlier: Call): boolean {
	const from = ({ args }: Call): number => Number(args.offset) || 1;
	const to = (call: Call): number => from(call) + (Number(call.args.limit) || Infinity);
	if (!later.path || !earlier.path) return later.signature === earlier.signature;
	return from(later) <= from(earlier) && to(later) >= to(earlier);
}
