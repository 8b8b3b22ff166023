// The results that a user means by a label, a range or a path.

import { type Call, labelNumber, pathsOf, showsAny } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { newestReads } from "../conversation/overlap.ts";

const SPACED_RANGE = /(?<!\S)(r\d+)\s*(?:\p{Pd}|\.{2,}|to|through)\s*(r?\d+)(?![^\s,])/giu;
/** A comma within quotes or a glob's braces parts nothing. */
const COMMA = /"[^"]*"|'[^']*'|\{[^{}]*\}|,/g;

/** The line with a word for each label, range and path: "r1,r4 to r9" gives "r1 r4-r9". */
export function withLabelsAsWords(line: string): string {
	return line.replace(COMMA, (found) => (found === "," ? " " : found)).replace(SPACED_RANGE, "$1-$2");
}

/** The calls from one label to another, as in `r10-r14` or `10..14`. Undefined where the word is no range. */
export function callsInRange({ calls }: Conversation, word: string): Call[] | undefined {
	const [from, to, ...more] = word.split(/\p{Pd}+|\.{2,}|[…:~]/u).map(labelNumber);
	if (from === undefined || to === undefined || more.length > 0) return undefined;
	return calls.slice(Math.max(0, Math.min(from, to) - 1), Math.max(from, to));
}

export function callsShowing({ calls, folders }: Conversation, glob: string): Call[] {
	const showsPath = showsAny(folders, [glob]);
	return calls.filter((call) => !call.isEdit && showsPath(call));
}

/** The calls that hold the newest form of each line of each file that a glob matches. */
export function newestShowing(conversation: Conversation, glob: string): Call[] {
	const { folders } = conversation;
	const showsPath = showsAny(folders, [glob]);
	// A shell line that ends in failure may still have shown a file. A read that failed has not.
	const showing = callsShowing(conversation, glob).filter(({ failed, path }) => !(failed && path));
	const shown = showing.flatMap((call) => pathsOf(call, folders).map((file) => ({ call, file })));
	const wanted = shown.filter(({ call, file }) =>
		showsPath({ ...call, path: undefined, shows: [file], feeds: [], inner: [] }),
	);
	const byFile = Map.groupBy(wanted, ({ file }) => file).values();
	const newest = new Set(byFile.flatMap((reads) => newestReads(reads.map(({ call }) => call))));
	return showing.filter((call) => newest.has(call));
}
