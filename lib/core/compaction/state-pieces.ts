// What a digest says of how the work stands: summaries by models, the todo list, and the files.

import { stringIn, stringsIn, textOf, wordsIn } from "../base/messages.ts";
import { oneLine } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { filesOf } from "../conversation/files.ts";
import { callsIn, type Item, messageLabel } from "../conversation/item.ts";
import { type Folders, shortPath } from "../conversation/paths.ts";
import type { Quotable } from "../conversation/quotable.ts";
import { currentTodoCalls, isTodoCall, itemsIn, type TodoItem, todoActionsOf } from "../conversation/todo.ts";
import { callLine, callText } from "../edits/digest.ts";
import type { RenderInput } from "../edits/render.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { type Excerpt, excerptOf, type Piece, proseOf, type Source, stressEnds } from "./piece.ts";
import { type Past, SKILL_BLOCK } from "./pieces.ts";

/** As Pi lists them in the `details` of its own compactions. */
export type FileLists = Record<"readFiles" | "modifiedFiles", string[]>;

interface Skills {
	readonly whole: Set<Item>;
	readonly toReread: string[];
}

/** Of a digest's room, the most that skills take. */
const SKILL_SHARE = 0.4;
const ITEM_CHARS = 300;

/** Each file once, the one named last at the end. The paths are taken from the arguments as they are given here. */
export function filesIn(folders: Folders, calls: readonly Call[]): FileLists {
	const withFiles = calls.filter(({ shows, changes }) => shows.length + changes.length > 0);
	const files = withFiles.flatMap((call) => {
		const named = [call, ...call.inner].map(({ tool, args, failed }) =>
			filesOf(tool, args, failed, folders, textOf(call.output)),
		);
		// The stored call knows whether it ran at all.
		return named.map(({ shows, changes }) => ({
			shows: call.shows.length > 0 ? shows : [],
			changes: call.changes.length > 0 ? changes : [],
		}));
	});
	const distinct = (paths: string[]): string[] =>
		[...new Set(paths.reverse())].reverse().map((path) => shortPath(path, folders));
	const modified = new Set(distinct(files.flatMap(({ changes }) => changes)));
	const readFiles = distinct(files.flatMap(({ shows }) => shows)).filter((path) => !modified.has(path));
	return { readFiles, modifiedFiles: [...modified] };
}

/** Excerpts under a heading, marked as data. None give no piece. */
function headed(at: number, title: string, excerpts: Excerpt[], label?: string): Piece[] {
	const heading = excerptOf(`${title}:`, "record", 0);
	const print = (quoted: string): string => callText(heading.text, quoted);
	stressEnds(excerpts, 2);
	return excerpts.length > 0 ? [{ at, label, heading, excerpts, isWhole: true, print }] : [];
}

/** A summary or a note. */
export function quotation(at: number, title: string, text: string, label?: string): Piece[] {
	return headed(at, title, proseOf(text.trim(), "record"), label);
}

function list(at: number, source: Source, title: string, lines: readonly string[], label?: string): Piece[] {
	const excerpts = lines.map((line) => excerptOf(`${oneLine(line, ITEM_CHARS)}\n`, source));
	return headed(at, title, excerpts, label);
}

/** The list as the last call has it. Its details are never sent, so they serve only where nothing in them is hidden. */
function todoItems(quotable: Quotable, all: readonly Call[], last: Call): TodoItem[] {
	const given = itemsIn(todoActionsOf(last).at(-1)?.args);
	if (given.length > 0 && currentTodoCalls(all).length === 1) return given;
	const result = quotable.message(last.id);
	const detailed = itemsIn(result?.role === "toolResult" ? result.details : undefined);
	const sent = stringsIn(all.map(({ args, output }) => [args, output])).join("\n");
	return detailed.every(({ title }) => sent.includes(title)) ? detailed : [];
}

function todoPieces(at: number, quotable: Quotable, calls: readonly Call[]): Piece[] {
	const all = calls.filter(isTodoCall);
	const last = all.at(-1);
	if (!last) return [];
	const items = todoItems(quotable, all, last);
	const linesOf = (isDone: boolean): string[] =>
		items.filter((item) => item.isDone === isDone).map(({ facts, title }) => [...facts, title].join(" "));
	if (items.length > 0) {
		return [
			...list(at, "state", `Open on the todo list, as of ${last.label}`, linesOf(false), last.label),
			...list(at, "model", `Done on the todo list, as of ${last.label}`, linesOf(true), last.label),
		];
	}
	const current = currentTodoCalls(all);
	const texts = current.map((call) => {
		const given = todoActionsOf(call).map(({ args }) => JSON.stringify(args));
		return `${call.label} ${given.join(" ")}\n${textOf(call.output)}`;
	});
	return headed(at, "The todo list", proseOf(texts.join("\n\n"), "state"), `${current[0]?.label}-${last.label}`);
}

/** The summaries that the model gave to `compress`. They are quoted from its calls, which a hook may have redacted. */
function compressionPieces({ conversation, ledger }: RenderInput, { items, quotable }: Past): Piece[] {
	return ledger.activeCompressions().flatMap(({ replyId = "", number, summary }) => {
		const item = conversation.itemOf(replyId);
		const calls = item && items.includes(item) ? callsIn(item).filter(({ tool }) => tool === "compress") : [];
		const call = calls.find(({ args }) => stringIn(args.summary).trim() === summary) ?? calls[0];
		if (!item || !call) return [];
		const { args } = quotable.callAsIn(call);
		const heading = `Your summary #${number}, of ${oneLine(stringIn(args.topic), 60)}`;
		return quotation(item.first.itemIndex, heading, stringIn(args.summary), call.label);
	});
}

/** A second model's notes on folds, which only older sessions hold. They are stored with their marks as data. */
function foldNotePieces({ conversation, ledger }: RenderInput, { items }: Past): Piece[] {
	const folds = new Set(items.flatMap(({ first }) => ledger.editOn(first.id, "steps") ?? []));
	return [...folds].flatMap(({ ids, replacement: { summary } }) => {
		const last = conversation.all.get(ids.at(-1) as string);
		if (!summary || !last) return [];
		const [title = "", ...lines] = summary.split("\n");
		return quotation(last.itemIndex, title.replace(/:$/, ""), lines.map((line) => line.replace(/^\| /, "")).join("\n"));
	});
}

/** The skills that the user invoked: the last request for each, if there is room for its whole text, or else its file. */
export function skillsIn({ items, quotable }: Past, room: number): Skills {
	const invoked = new Map<string, { item: Item; text: string }>();
	for (const item of items.toReversed()) {
		const message = quotable.message(item.first.id);
		const [text, , file] = (message?.role === "user" && SKILL_BLOCK.exec(wordsIn(message))) || [];
		if (text && file && !invoked.has(file)) invoked.set(file, { item, text });
	}
	const skills: Skills = { whole: new Set(), toReread: [] };
	let left = SKILL_SHARE * room;
	for (const [file, { item, text }] of invoked) {
		if (textTokens(text) > left) skills.toReread.push(`${messageLabel(item.first)} skill ${file}`);
		else {
			skills.whole.add(item);
			left -= textTokens(text);
		}
	}
	return skills;
}

export function statePieces(input: PlanInput, past: Past, skills: Skills): { pieces: Piece[]; files: FileLists } {
	const { protection, tuning } = input;
	const { items, quotable, folders } = past;
	const at = (items.at(-1)?.first.itemIndex ?? 0) + 1;
	const stored = items.flatMap(callsIn);
	const calls = stored.map((call) => quotable.callAsIn(call));
	const files = filesIn(folders, calls);
	const toReread = new Map<string, string>();
	for (const call of stored.filter((one) => one.tool === "skill" || protection.keeps(one) === "protected file")) {
		toReread.set(call.signature, callLine(quotable.callAsIn(call), folders, tuning.targetChars));
	}
	const pieces = [
		...compressionPieces(input.branch, past),
		...foldNotePieces(input.branch, past),
		...todoPieces(at, quotable, calls),
		...list(at, "user", "Skills and protected results, to read again before you rely on them", [
			...skills.toReread,
			...toReread.values(),
		]),
		...list(at, "record", "Files changed", files.modifiedFiles),
		...list(at, "document", "Files read", files.readFiles),
	];
	return { pieces, files };
}
