// The text of a digest. It is sent in the user's role, so it says whose words it holds, and marks what it quotes.

import { stringsIn } from "../base/messages.ts";
import { bothEnds } from "../base/shorten.ts";
import { oneLine } from "../base/text.ts";
import type { Action } from "../conversation/action.ts";
import type { Call } from "../conversation/call.ts";
import { commandIn } from "../conversation/files.ts";
import { exitCodeOf } from "../conversation/outcome.ts";
import { type Folders, pathIn, shortPath } from "../conversation/paths.ts";
import { imageCountOf, inMarker, nameOf } from "./stubs.ts";

/** Of a call's line. The rest is for the choices that it offered. */
const QUESTION_SHARE = 0.9;
const NUMBER_KEY = /(?:^|_)(?:id|number)$|(?:Id|Number)$/;
const AFTER_LINE_ENDING = /(?<=[\n\v\f\u0085\u2028\u2029]|\r(?!\n))/;
const AS_IF_BY_USER = /^[\W_]*User_*\b.{0,30}[:：]/i;

/** Marks as quoted the lines that pass `isQuoted`, however they end. */
function marked(text: string, isQuoted: (line: string) => boolean): string {
	const lines = text.toWellFormed().split(AFTER_LINE_ENDING);
	return lines.map((line) => (isQuoted(line) ? `| ${line}` : line)).join("");
}

export function digestOpening(canRecall: boolean): string {
	return `[pi-dcp digest of your steps; "|" is data${canRecall ? "; recall a label" : ""}]`;
}

/** Every line is marked, so that quoted text cannot end the quotation. */
export function asData(text: string): string {
	return marked(text.trim(), () => true);
}

/** A command goes without the `cd` before it. */
export function commandOf({ args }: Action): string | undefined {
	return commandIn(args)
		?.replace(/^\s*cd \S+ *(?:&&|;)/, "")
		.trim();
}

/** "#42", for each ticket, item or the like that an action names by its number. */
function numberedIn({ args }: Action): string[] {
	return Object.entries(args).flatMap(([key, value]) =>
		NUMBER_KEY.test(key) && typeof value === "number" ? `#${value}` : [],
	);
}

/** What an action was about: its path, its command or its arguments. A long path loses its beginning. */
function targetOf(action: Action, folders: Folders, length: number): string {
	const path = oneLine(shortPath(pathIn(action.args) ?? "", folders), 1000);
	if (path) return path.length > length ? `…${path.slice(-length).replace(/^[^/]*(?=\/)/, "")}`.toWellFormed() : path;
	// What is asked mostly stands at the end of a question, after the reasons.
	const asked = (question: string): string => bothEnds(question, QUESTION_SHARE * length, "…").replace(/\s+/g, " ");
	const texts = stringsIn(action.args).map((text) => (text === action.args.question ? asked(text) : text));
	const names = texts.filter((text) => !text.includes("\n")).join(", ");
	const parts = [...numberedIn(action), names || texts[0]];
	return oneLine(commandOf(action) ?? parts.filter(Boolean).join(", "), length);
}

/** What a script or an adapter did. Its own code says less, and most scripts begin alike. */
function deedsOf({ inner }: Call, folders: Folders, length: number): string {
	const deeds = inner.map((action) => {
		const deed = `${inMarker(action.tool, 80)} ${targetOf(action, folders, length)}`.trim();
		return action.failed ? `${deed} (failed)` : deed;
	});
	// A script may make hundreds of calls with one tool, and the one that matters with another.
	const byTool = Map.groupBy(deeds, (_deed, at) => inner[at]?.tool).values();
	const told = byTool.map((all) => (all.length > 2 ? `${all[0]} and ${all.length - 1} more` : all.join("; ")));
	return `(${[...told].join("; ")})`;
}

/** Nothing for a call that Pi did not mark as failed: a pipe can end well after its tests have failed. */
function outcomeOf(call: Call): string | undefined {
	if (!call.failed) return imageCountOf(call);
	const code = exitCodeOf(call);
	return code ? `failed, exit code ${code}` : "failed";
}

/** "r12 bash npm test: failed, exit code 1" */
export function callLine(call: Call, folders: Folders, targetChars: number): string {
	const target = call.inner.length > 0 ? deedsOf(call, folders, targetChars) : targetOf(call, folders, targetChars);
	const line = `${call.label} ${nameOf(call)} ${target}`.trim();
	const outcome = outcomeOf(call);
	return outcome ? `${line}: ${outcome}` : line;
}

/** A call's line, with as much of its output as `quote` below it. */
export function callText(line: string, quote: string): string {
	return quote.trim() ? `${line}\n${asData(quote)}` : line;
}

/** The model's words. A line of them that could pass for the user's is marked as a quotation. */
export function wordsText(said: string): string {
	return `You: ${marked(said, (line) => AS_IF_BY_USER.test(line))}`;
}
