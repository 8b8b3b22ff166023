// What a digest says of how the work stands: summaries by models, the todo list, and the files.

import { stringsIn, textOf } from "../base/messages.ts";
import { bothEnds, shorten } from "../base/shorten.ts";
import { oneLine } from "../base/text.ts";
import type { Call } from "../conversation/call.ts";
import { filesOf } from "../conversation/files.ts";
import { callsIn } from "../conversation/item.ts";
import { type Folders, shortPath } from "../conversation/paths.ts";
import { currentTodoCalls, isTodoCall, itemsIn, type TodoItem, todoActionsOf } from "../conversation/todo.ts";
import type { Transcript } from "../conversation/transcript.ts";
import { asData, callLine } from "../edits/digest.ts";
import type { RenderInput } from "../edits/render.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { cutMarkOf, type Piece, type Rank } from "./fit.ts";
import type { Past } from "./pieces.ts";

/** As Pi lists them in the `details` of its own compactions. */
export type FileLists = Record<"readFiles" | "modifiedFiles", string[]>;

/** Long lines are cut to this before the list as a whole is: those of the todo list, and those that name a file. */
const LEAST_TODO_CHARS = 40;
const LEAST_PATH_CHARS = 200;

/** Each file once, the one named last at the end. The paths are taken from the arguments as they are given here. */
export function filesIn(folders: Folders, calls: readonly Call[]): FileLists {
	const actions = calls.flatMap((call) => (call.wasDenied ? [] : [call, ...call.inner]));
	const files = actions.map(({ tool, args, failed }) => filesOf(tool, args, failed, folders));
	const distinct = (paths: string[]): string[] =>
		[...new Set(paths.reverse())].reverse().map((path) => shortPath(path, folders));
	const modified = new Set(distinct(files.flatMap(({ changes }) => changes)));
	const readFiles = distinct(files.flatMap(({ shows }) => shows)).filter((path) => !modified.has(path));
	return { readFiles, modifiedFiles: [...modified] };
}

/** A text under a heading, marked as data. A blank text gives no piece. */
export function quotation(at: number, rank: Rank, heading: string, text: string, label?: string): Piece[] {
	const print = (length: number): string => `${heading}:\n${asData(shorten(text, length, cutMarkOf(label)))}`;
	return text.trim() ? [{ at, rank, text: print }] : [];
}

function list(at: number, rank: Rank, heading: string, lines: readonly string[], label?: string): Piece[] {
	const text = (length: number): string => {
		const isShort = lines.join("\n").length <= length;
		const least = rank === "todo" ? LEAST_TODO_CHARS : LEAST_PATH_CHARS;
		const each = isShort ? length : Math.max(least, length / lines.length - 1);
		const all = lines.map((line) => oneLine(line, each)).join("\n");
		return `${heading}:\n${asData(bothEnds(all, length, cutMarkOf(label)))}`;
	};
	return lines.length > 0 ? [{ at, rank, text }] : [];
}

/** The list as the last call has it. Its details are never sent, so they serve only where nothing in them is hidden. */
function todoItems(quotable: Transcript, all: readonly Call[], last: Call): TodoItem[] {
	const given = itemsIn(todoActionsOf(last).at(-1)?.args);
	if (given.length > 0 && currentTodoCalls(all).length === 1) return given;
	const result = quotable.message(last.id);
	const detailed = itemsIn(result?.role === "toolResult" ? result.details : undefined);
	const sent = stringsIn(all.map(({ args, output }) => [args, output])).join("\n");
	return detailed.every(({ title }) => sent.includes(title)) ? detailed : [];
}

function todoPieces(at: number, quotable: Transcript, calls: readonly Call[]): Piece[] {
	const all = calls.filter(isTodoCall);
	const last = all.at(-1);
	if (!last) return [];
	const items = todoItems(quotable, all, last);
	const linesOf = (isDone: boolean): string[] =>
		items.filter((item) => item.isDone === isDone).map(({ facts, title }) => [...facts, title].join(" "));
	if (items.length > 0) {
		return [
			...list(at, "todo", `Open on the todo list, as of ${last.label}`, linesOf(false), last.label),
			...list(at, "finding", `Done on the todo list, as of ${last.label}`, linesOf(true), last.label),
		];
	}
	const current = currentTodoCalls(all);
	const texts = current.map((call) => {
		const given = todoActionsOf(call).map(({ args }) => JSON.stringify(args));
		return `${call.label} ${given.join(" ")}\n${textOf(call.output)}`;
	});
	return quotation(at, "todo", "The todo list", texts.join("\n\n"), `${current[0]?.label}-${last.label}`);
}

/** The summaries that the model gave to `compress`. They are quoted from its calls, which a hook may have redacted. */
function compressionPieces({ conversation, ledger }: RenderInput, { items, quotable }: Past): Piece[] {
	return ledger.activeCompressions().flatMap(({ replyId = "", number, summary }) => {
		const item = items[conversation.all.get(replyId)?.itemIndex ?? -1];
		const calls = item ? callsIn(item).filter(({ tool }) => tool === "compress") : [];
		const call = calls.find(({ args }) => String(args.summary).trim() === summary) ?? calls[0];
		if (!item || !call) return [];
		const { args } = quotable.callAsIn(call);
		const heading = `Your summary #${number}, of ${oneLine(String(args.topic ?? ""), 60)}`;
		return quotation(item.first.itemIndex, "record", heading, String(args.summary ?? ""), call.label);
	});
}

/** A second model's notes on folds, which only older sessions hold. They are stored with their marks as data. */
function foldNotePieces({ conversation, ledger }: RenderInput, { items }: Past): Piece[] {
	const folds = new Set(items.flatMap(({ first }) => ledger.editOn(first.id, "steps") ?? []));
	return [...folds].flatMap(({ ids, replacement: { summary } }): Piece | [] => {
		const at = conversation.all.get(ids.at(-1) ?? "")?.itemIndex ?? 0;
		return summary ? { at, rank: "record", text: (length) => shorten(summary, length, cutMarkOf()) } : [];
	});
}

export function statePieces(input: PlanInput, past: Past): { pieces: Piece[]; files: FileLists } {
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
		...list(at, "record", "Skills and protected results, to read again before you rely on them", [
			...toReread.values(),
		]),
		...list(at, "list", "Files changed", files.modifiedFiles),
		...list(at, "finding", "Files read", files.readFiles),
	];
	return { pieces, files };
}
