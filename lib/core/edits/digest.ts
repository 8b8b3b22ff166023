// The text of a digest. It is sent in the user's role, so it says whose words it holds, and marks what it quotes.

import { isAbsolute, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { ToolCall } from "@earendil-works/pi-ai";
import { stringsIn } from "../base/messages.ts";
import { bothEnds } from "../base/shorten.ts";
import { oneLine } from "../base/text.ts";
import type { Action } from "../conversation/action.ts";
import type { Call } from "../conversation/call.ts";
import { commandIn, type Files, folderIn } from "../conversation/files.ts";
import { endingOf } from "../conversation/outcome.ts";
import { type Folders, pathIn, resolvePath, shortPath } from "../conversation/paths.ts";
import { imageCountOf, inMarker, nameOf } from "./stubs.ts";

type Asked = Pick<Action, "args"> & Partial<Files>;

/** Of a call's line. The rest is for the choices that it offered. */
const QUESTION_SHARE = 0.9;
const PATH_CHARS = 60;
const NUMBER_KEY = /(?:^|_)(?:id|number)$|(?:Id|Number)$/;
const AFTER_LINE_ENDING = /(?<=[\n\v\f\u0085\u2028\u2029]|\r(?!\n))/;
/** How the digest's own lines begin: those that say what ran, and those that give the user's words. */
const LIKE_RECORD = /^(?:\d+[.)])?[\W_]*(?:r(?:\d+|\?)\W* \S|pi-dcp digest)/;
const LIKE_USER = /^[\W_]*User_*\b.{0,30}[:：]/i;
const CHANGE_OF_FOLDER = /^\s*cd ("[^"]*"|'[^']*'|[^\s;&]+) *(?:&&|;|\n)\s*/;
/** A command's folder outside the project goes by its last two names. */
const FAR_FOLDERS = /^(?:\/[^/]+)+(?=(?:\/[^/]+){2}$)/;

/** Marks as quoted the lines that pass `isQuoted`, however they end. */
function marked(text: string, isQuoted: (line: string) => boolean): string {
	const lines = text.toWellFormed().split(AFTER_LINE_ENDING);
	return lines.map((line) => (isQuoted(line) ? `| ${line}` : line)).join("");
}

export function digestOpening(canRecall: boolean): string {
	return `[pi-dcp digest of your steps; "|" is data${canRecall ? "; recall a label" : ""}]`;
}

/** Every line is marked, so that quoted text cannot end the quotation. */
function asData(text: string): string {
	return marked(stripVTControlCharacters(text).trim(), () => true);
}

/** A long path loses its beginning. */
function endOfPath(given: string, folders: Folders, length: number): string {
	const path = oneLine(shortPath(given, folders), 1000);
	return path.length > length ? `…${path.slice(-length).replace(/^[^/]*(?=\/)/, "")}`.toWellFormed() : path;
}

/** Where a command runs that starts in one folder, and perhaps changes to another. */
function folderAfter(start: string, change: string | undefined): string {
	if (change === undefined) return start;
	return start === "." || isAbsolute(change) || change.startsWith("~") ? change : join(start, change);
}

/** A command, after the folder in which it ran if that is not the project's. */
export function commandOf({ args }: Asked, folders: Folders): string | undefined {
	const command = commandIn(args)?.trim();
	if (command === undefined) return undefined;
	const [change = "", named] = CHANGE_OF_FOLDER.exec(command) ?? [];
	const folder = folderAfter(folderIn(args), named?.replace(/^["']|["']$/g, ""));
	const rest = command.slice(change.length);
	if (resolvePath(folder, folders) === folders.cwd) return rest;
	const near = shortPath(folder, folders).replace(FAR_FOLDERS, "…");
	return `cd ${endOfPath(near, folders, PATH_CHARS)} && ${rest}`;
}

/** "#42", for each ticket, item or the like that an action names by its number. */
function numberedIn({ args }: Asked): string[] {
	return Object.entries(args).flatMap(([key, value]) =>
		NUMBER_KEY.test(key) && typeof value === "number" ? `#${value}` : [],
	);
}

/** The questions that a call puts to a person. */
function questionsIn({ args }: Asked): string[] {
	const holders = [args, args.questions].flat() as ({ question?: unknown } | undefined)[];
	return holders.map((holder) => holder?.question).filter((question) => typeof question === "string");
}

/** What an action was about: its file, its command or its arguments. */
function targetOf(action: Asked, folders: Folders, length: number): string {
	const path = pathIn(action.args);
	const file = path && endOfPath(path, folders, Math.min(length, PATH_CHARS));
	if (file && (action.isEdit || action.shows?.length)) return file;
	const command = commandOf(action, folders);
	if (command !== undefined) return oneLine(command, length);
	const questions = questionsIn(action);
	// What is asked mostly stands at the end of a question, after the reasons.
	const asked = questions.map((question) => bothEnds(question, (QUESTION_SHARE * length) / questions.length, "…"));
	const others = stringsIn(action.args).filter((text) => text !== path && !questions.includes(text));
	const names = others.filter((text) => !text.includes("\n"));
	const texts = others.filter((text) => text.includes("\n"));
	const beginnings = names.length > 0 ? texts.map((text) => text.trim().replace(/\n.*/s, "…")) : texts;
	return oneLine([file, ...numberedIn(action), ...asked, ...names, ...beginnings].filter(Boolean).join(", "), length);
}

/** What a script or an adapter did. Its own code says less, and most scripts begin alike. */
function deedsOf({ inner }: Call, folders: Folders, length: number): string {
	const deeds = inner.map((action) => {
		const deed = `${inMarker(action.tool, 80)} ${targetOf(action, folders, length)}`.trim();
		return action.failed ? `${deed} (failed)` : deed;
	});
	// A script may make hundreds of calls with one tool, and the one that matters with another, or in vain.
	const byTool = Map.groupBy(deeds, (_deed, at) => `${inner[at]?.tool} ${inner[at]?.failed}`).values();
	const told = byTool.map((all) => (all.length > 2 ? `${all[0]} and ${all.length - 1} more` : all.join("; ")));
	return `(${[...told].join("; ")})`;
}

/** Nothing for a call that Pi did not mark as failed: a pipe can end well after its tests have failed. */
function outcomeOf(call: Call): string | undefined {
	return call.failed ? (endingOf(call).status ?? "failed") : imageCountOf(call);
}

/** "r12 bash npm test: failed, exit code 1" */
export function callLine(call: Call, folders: Folders, targetChars: number): string {
	const target = call.inner.length > 0 ? deedsOf(call, folders, targetChars) : targetOf(call, folders, targetChars);
	const line = `${call.label} ${nameOf(call)} ${target}`.trim();
	const outcome = outcomeOf(call);
	return outcome ? `${line}: ${outcome}` : line;
}

/** The line of a call that has no result, and so no label. Pi was closed before it ended, or before it began. */
export function unansweredLine({ name, arguments: args }: ToolCall, folders: Folders, targetChars: number): string {
	const target = targetOf({ args: args ?? {} }, folders, targetChars);
	return `${`r? ${inMarker(name, 80)} ${target}`.trim()}: no result came, so it may or may not have run`;
}

/** A call's line, with as much of its output as `quote` below it. */
export function callText(line: string, quote: string): string {
	return quote.trim() ? `${line}\n${asData(quote)}` : line;
}

/** What the user or the model said. A line of it that could pass for one of the digest's own is marked as a quotation. */
export function wordsText(speaker: "User" | "You", said: string): string {
	const forms = speaker === "User" ? [LIKE_RECORD] : [LIKE_RECORD, LIKE_USER];
	return `${speaker}: ${marked(said, (line) => forms.some((form) => form.test(line.slice(0, 200))))}`;
}
