// What a digest can say of calls: the line of each, and below it lines of its input and its output.

import { type LogLine, mostTelling, plainLines } from "../base/log.ts";
import { type Args, stringsIn, sumOf, textOf, textPart } from "../base/messages.ts";
import { hasWord, wordsOf } from "../base/prose.ts";
import { bothEnds } from "../base/shorten.ts";
import { type Call, OWN_TOOLS } from "../conversation/call.ts";
import { commandIn, folderIn } from "../conversation/files.ts";
import {
	additionTo,
	commandsOf,
	evidenceOf,
	isDeed,
	mayBeDenial,
	mayHaveFailed,
	verdictOf,
} from "../conversation/outcome.ts";
import type { Folders } from "../conversation/paths.ts";
import { onlyLooks } from "../conversation/shell.ts";
import { isTodoCall } from "../conversation/todo.ts";
import { callLine, callText, commandOf } from "../edits/digest.ts";
import type { Focus } from "./focus.ts";
import { type Excerpt, excerptOf, type Piece, proseOf, type Source } from "./piece.ts";

/** What the pieces of calls are written from. */
export interface Setting {
	readonly folders: Folders;
	/** Whether the call's result is what a person or a sub-agent replied. */
	readonly bringsReply: (call: Call) => boolean;
	readonly focus: Focus | undefined;
}

type Kind = "reply" | "denial" | "deed" | "edit" | "command" | "look";

/** The sources of a call's line, of the rest of its input, and of its output. */
const KINDS: Record<Kind, { line: Source; input?: Source; output: Source }> = {
	reply: { line: "record", output: "record" },
	denial: { line: "result", output: "record" },
	deed: { line: "deed", input: "document", output: "result" },
	edit: { line: "edit", input: "edit", output: "look" },
	command: { line: "result", input: "look", output: "output" },
	look: { line: "look", output: "look" },
};

const LOOKING_TOOLS = ["read", "grep", "find", "glob", "ls", ...OWN_TOOLS];
const DOCUMENT = /\.(?:md|mdx|txt|rst|adoc|org)$/i;
const COMMENT = /^(?:\/\/|\/\*|\* |# |-- |""")/;
/** Of code, only the first lines and the comments are offered. */
const LINES_OF_CODE = 12;
const FAILURE_STRESS = 2;
const OUTDATED_STRESS = 0.6;
const MOST_STRESS = 3;
/** In characters: what a call's line gives of its command or its arguments, and the most that is offered of an output. */
export const LINE_CHARS = 160;
const OFFERED_CHARS = 2500;
/** A command with a longer line is a script for one occasion. */
const RUN_CHARS = 100;
/** An output of no more tokens comes with its line. */
const SHORT_TOKENS = 20;
/**
 * So many characters are read of the newest calls of each group, which bounds the time. Of some more commands the ends
 * are read, and older calls have just their line.
 */
const READ_CHARS = { failuresAndDeeds: 200_000, documents: 150_000, edits: 350_000, others: 100_000 };
const ENDS_CHARS = 200;
const ALL_ENDS_CHARS = 60_000;
/** The most that is read of one edit or search. */
const MINOR_CHARS = 10_000;
/** A command mends one that failed if it follows within so many calls, and has this share of its words. */
const NEAR_CALLS = 8;
const MENDING_SHARE = 0.6;

/** The lines that an edit brings into its file. */
function addedLines(args: Args, length: number): string[] {
	const edits = [args, args.edits].flat().filter((edit) => typeof edit === "object");
	const fields = edits.flatMap((edit) => Object.entries(edit ?? {}));
	const textsOf = (key: RegExp): string[] =>
		fields.flatMap(([name, value]) => (key.test(name) ? stringsIn(value).map((text) => text.slice(0, length)) : []));
	const linesIn = (text: string): string[] => text.split("\n").map((line) => line.trim());
	const before = new Set(textsOf(/^old/).flatMap(linesIn));
	const patched = textsOf(/^(?:patch|input|diff)$/).flatMap((text) => text.match(/(?<=^\+)[^+].*/gm) ?? []);
	const after = [...textsOf(/^(?:new|content$|file_text$)/), ...patched].flatMap(linesIn);
	return [...new Set(after).difference(before)].filter(hasWord);
}

function writesDocument({ changes }: Call): boolean {
	return changes.some((path) => DOCUMENT.test(path));
}

/** Whether it worked where a command like it, but not the same, had just failed. */
function mends(call: Call, before: readonly Call[]): boolean {
	const wordsIn = ({ args }: Call): Set<string> => new Set(wordsOf(commandIn(args)?.slice(0, LINE_CHARS) ?? ""));
	const isLike = (failure: Call): boolean => {
		const tried = wordsIn(failure);
		return tried.size > 0 && tried.intersection(wordsIn(call)).size >= MENDING_SHARE * tried.size;
	};
	const isRepeat = before.some(({ signature }) => signature === call.signature);
	return !isRepeat && before.some((earlier) => earlier.failed && isLike(earlier));
}

function kindOf(calls: readonly Call[], at: number, { bringsReply }: Setting): Kind {
	const call = calls[at] as Call;
	const [before, after] = [calls.slice(Math.max(0, at - NEAR_CALLS), at), calls.slice(at + 1, at + NEAR_CALLS)];
	const looks = ({ tool, shows }: Pick<Call, "tool" | "shows">): boolean =>
		LOOKING_TOOLS.includes(tool.toLowerCase()) || shows.length > 0;
	const makesUpForIt = ({ isEdit, failed, path }: Call): boolean => isEdit && !failed && path === call.path;
	if (mayBeDenial(call)) return call.isEdit && after.some(makesUpForIt) ? "look" : "denial";
	if (bringsReply(call) && !call.failed) return "reply";
	if (call.inner.length > 0) return call.inner.every(looks) ? "look" : "deed";
	if (call.isEdit) return "edit";
	if (isTodoCall(call)) return "look";
	if (isDeed(call)) return "deed";
	const commands = commandsOf(call);
	if (commands.length === 0) return looks(call) ? "look" : "command";
	if (commands.every(onlyLooks)) return "look";
	if (commands.every((command) => onlyLooks(command) || command.effect === "writes")) return "edit";
	return !call.failed && mends(call, before) ? "deed" : "command";
}

/** The rest of a command that its line has no room for. */
function restOf(call: Call, folders: Folders, length: number): string[] {
	const command = commandOf(call, folders);
	if (!command || command.length <= LINE_CHARS) return [];
	const rest = command.slice(command.lastIndexOf(" ", LINE_CHARS) + 1, length);
	return rest.split("\n").filter((line) => line.trim());
}

/** What an edit added, or the rest of a long command. That is marked, or it would pass for the command's output. */
function inputOf(call: Call, given: Source, folders: Folders, length: number): Excerpt[] {
	const source = writesDocument(call) ? "document" : given;
	const mark = call.isEdit ? "" : "…";
	const lines = call.isEdit ? addedLines(call.args, length) : restOf(call, folders, length);
	if (source === "document")
		return proseOf(lines.map((line, at) => `${at === 0 ? mark : ""}${line}\n`).join(""), source);
	const offered = plainLines(lines.filter((line, at) => at < LINES_OF_CODE || COMMENT.test(line)).join("\n"));
	return offered.map((line) => excerptOf(`${mark}${line}\n`, COMMENT.test(line) ? "document" : source));
}

/** The telling lines of an output, those among them that the call's line needs, and those that match the focus. */
function outputOf(call: Call, source: Source, focus: Focus | undefined): { lines: Excerpt[]; verdict: Excerpt[] } {
	const evidence = evidenceOf(call);
	const isShort = source !== "look" && call.tokens <= SHORT_TOKENS;
	const verdict = isShort ? mostTelling(evidence, LINE_CHARS) : verdictOf(call, () => evidence);
	const telling = new Set([...mostTelling(evidence, OFFERED_CHARS), ...verdict]);
	const offered = evidence.filter((line) => telling.has(line));
	const inFocus = focus ? plainLines(textOf(call.output)).filter((line) => focus(line) > 0) : [];
	const more = new Set(inFocus).difference(new Set(offered.map(({ text }) => text)));
	const quoting = ({ text, telling }: LogLine): Excerpt =>
		excerptOf(`${text}\n`, call.failed ? "result" : source, Math.min(MOST_STRESS, telling));
	const lines = new Map(offered.map((line) => [line, quoting(line)]));
	return {
		lines: [...[...more].map((text) => quoting({ text, telling: 1 })), ...lines.values()],
		verdict: verdict.flatMap((line) => lines.get(line) ?? []),
	};
}

/** `length` is how much is read of its input and of its output. */
function pieceOf(whole: Call, kind: Kind, length: number, { folders, focus }: Setting): Omit<Piece, "at"> {
	const sources = KINDS[kind];
	const line = callLine(whole, folders, LINE_CHARS);
	const heading = excerptOf(line, sources.line);
	const piece = { label: whole.label, heading, print: (quoted: string) => callText(line, quoted) };
	if (sources.output === "record") {
		const excerpts = proseOf(textOf(whole.output).trim(), "record");
		heading.needs.push(...excerpts.slice(0, 1));
		return { ...piece, excerpts, isWhole: true };
	}
	const added = proseOf(additionTo(whole), "record");
	if (length === 0) return { ...piece, excerpts: added, isWhole: false };
	const isLong = whole.output.some((part) => part.type === "text" && part.text.length > length);
	const call = isLong ? { ...whole, output: [textPart(bothEnds(textOf(whole.output), length, "\n"))] } : whole;
	const input = sources.input && !call.failed ? inputOf(call, sources.input, folders, length) : [];
	const isInDoubt = mayHaveFailed(call);
	const isDone = kind === "edit" && call.isEdit && !isInDoubt;
	const output = isDone ? { lines: [], verdict: [] } : outputOf(call, sources.output, focus);
	heading.needs.push(...output.verdict);
	if (kind !== "look" && isInDoubt) heading.stress = FAILURE_STRESS;
	// A deed's last line mostly names what it made: a commit, an address, an id.
	const last = output.lines.at(-1);
	if (kind === "deed" && last) last.stress = MOST_STRESS;
	return { ...piece, excerpts: [...input, ...output.lines, ...added], isWhole: false };
}

function groupOf(call: Call, kind: Kind): keyof typeof READ_CHARS {
	if (kind === "deed" || (kind !== "look" && mayHaveFailed(call))) return "failuresAndDeeds";
	if (writesDocument(call)) return "documents";
	return kind === "edit" ? "edits" : "others";
}

/** What a command runs and where, without what only filters its output. */
function runOf(call: Call): string {
	const working = commandsOf(call).filter((command) => command.program === "cd" || !onlyLooks(command));
	const lines = working.map(({ program, words }) => [program, ...words].join(" "));
	return [folderIn(call.args), ...lines].join("; ");
}

/** How many characters are read of each call. */
function lengthsOf(calls: readonly Call[], kinds: readonly Kind[]): number[] {
	const left = { ...READ_CHARS };
	const lengths: number[] = [];
	for (const [at, call] of [...calls.entries()].reverse()) {
		const kind = kinds[at] as Kind;
		const group = groupOf(call, kind);
		const isCommand = kind !== "look" && kind !== "edit";
		const least = isCommand && left[group] > -ALL_ENDS_CHARS ? ENDS_CHARS : 0;
		const length = Math.max(least, Math.min(left[group], isCommand ? Infinity : MINOR_CHARS));
		const isFile = kind === "look" && call.shows.length > 0;
		const size = isFile ? 0 : sumOf(stringsIn([call.args, call.output]), (text) => text.length);
		left[group] -= Math.min(length, size);
		lengths.push(length);
	}
	return lengths.reverse();
}

/** The piece of each call, by its id. The calls are in their order, and as they may be quoted. */
export function piecesOfCalls(calls: readonly Call[], setting: Setting): Map<string, Omit<Piece, "at">> {
	const kinds = calls.map((_call, at) => kindOf(calls, at, setting));
	const lengths = lengthsOf(calls, kinds);
	const pieces = new Map<string, Omit<Piece, "at">>();
	const laterLines = new Set<string>();
	const lastRuns = new Map<string, Excerpt>();
	for (const [at, call] of [...calls.entries()].reverse()) {
		const piece = pieceOf(call, kinds[at] as Kind, lengths[at] as number, setting);
		const { heading } = piece;
		// A line that comes again is printed only for what stands below it.
		const isOfFile = kinds[at] === "look" || kinds[at] === "edit";
		const line = `${kinds[at]}${isOfFile ? "" : call.signature}${heading.text.slice(call.label.length)}`;
		if (laterLines.has(line)) heading.stress = 0;
		laterLines.add(line);
		// Without the last run of a command, an earlier one would pass for how things stand.
		const run = kinds[at] === "command" && commandsOf(call).length > 0 ? runOf(call) : "";
		const lastRun = lastRuns.get(run);
		if (lastRun) {
			heading.needs.push(lastRun);
			for (const excerpt of [heading, ...piece.excerpts]) excerpt.stress *= OUTDATED_STRESS;
		} else if (run) {
			lastRuns.set(run, heading);
			if (heading.text.length <= RUN_CHARS) heading.source = "run";
		}
		pieces.set(call.id, piece);
	}
	return pieces;
}
