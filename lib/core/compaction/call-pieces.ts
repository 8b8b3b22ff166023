// What a digest can say of one call: its line, and below that the part of its input or output that tells most.

import { type Args, stringsIn, textOf } from "../base/messages.ts";
import { bothEnds, shorten } from "../base/shorten.ts";
import { oneLine } from "../base/text.ts";
import type { Call } from "../conversation/call.ts";
import { errorOf, isLaunch } from "../conversation/outcome.ts";
import { type Folders, pathIn } from "../conversation/paths.ts";
import { commandsIn } from "../conversation/shell.ts";
import { isTodoCall } from "../conversation/todo.ts";
import { callLine, callText, commandOf } from "../edits/digest.ts";
import { cutMarkOf, type Piece, type Rank } from "./fit.ts";

const LOOKING_TOOL = /^(?:read|grep|find|glob|ls|recall|compress)$/i;
const LOOKING_COMMAND =
	/^(?:|git diff|git show|cd|ls|cat|head|tail|sed|nl|grep|rg|find|fd|wc|sort|uniq|cut|tree|pwd|echo|true)(?: |$)/;
/** All before the command that `xargs` or `find` runs on what it is given. */
const RUNNER = /^xargs(?: (?:-\S+|\d+|\{\}))* |^find .*? (?:-exec(?:dir)? |(?=-delete\b))/;
/** Commands that publish prose of the model's own. */
const PUBLISHING =
	/\bgit\b[^\n&;]{0,80}\b(?:commit|tag)\b[^\n]{0,500} -(?:\w*m|F|-message)|\bgh (?:pr|issue|release) (?:create|comment|edit|review)/;
const DOCUMENT = /\.(?:md|mdx|txt|rst|adoc|org)$/i;
/** A comment, or a line that declares something. */
const TELLING_CODE =
	/^(?:\/\/|\/\*|\* |#|--|""")|^(?:export|pub|public|async|function|func|fn|def|class|type|interface|struct|enum)\b/;
/** The least that a call's line gives of its path or command, in characters. */
const TARGET_CHARS = 60;
/** Of a receipt for a job, and of the output of a command that is quoted for its input. */
const RECEIPT_CHARS = 300;
const VERDICT_CHARS = 120;

/** The lines that hold a letter or a digit, trimmed. */
function linesOf(text: string): string[] {
	const lines = text.split("\n").map((line) => line.trim());
	return lines.filter((line) => /[\p{L}\p{N}]/u.test(line));
}

/** The lines that an edit brings into its file. */
function addedLines(args: Args): string[] {
	const edits = [args, args.edits].flat().filter((edit) => typeof edit === "object");
	const fields = edits.flatMap((edit) => Object.entries(edit ?? {}));
	const textsOf = (key: RegExp): string[] =>
		fields.flatMap(([name, value]) => (key.test(name) ? stringsIn(value) : []));
	const before = new Set(textsOf(/^old/).flatMap(linesOf));
	const patched = textsOf(/^(?:patch|input|diff)$/).flatMap((text) => text.match(/(?<=^\+)[^+].*/gm) ?? []);
	const after = new Set([...textsOf(/^(?:new|content$|file_text$)/), ...patched].flatMap(linesOf));
	return [...after.difference(before)];
}

/** The last lines of an output, which mostly hold its verdict. */
function endOf(output: string, length: number): string {
	const [last = "", ...before] = new Set(linesOf(output.slice(-4 * length)).reverse());
	const lines = [oneLine(last, length)];
	for (const line of before) {
		if (lines.join("\n").length + line.length > length) break;
		lines.unshift(line);
	}
	return lines.join("\n");
}

function onlyLooks(call: Call): boolean {
	if (call.inner.length > 0) return call.inner.every(({ tool }) => LOOKING_TOOL.test(tool));
	const command = commandOf(call);
	if (command === undefined) return LOOKING_TOOL.test(call.tool) || call.shows.length > 0;
	const looks = (words: string[]): boolean => LOOKING_COMMAND.test(words.join(" ").replace(RUNNER, ""));
	return call.changes.length === 0 && commandsIn(command).every(looks);
}

/** What is known of a call from the rest of the conversation. */
interface Circumstances {
	readonly at: number;
	readonly folders: Folders;
	/** Its result is what a person or a sub-agent replied. */
	readonly bringsReply: boolean;
	/** A later call did the same or wrote the same file anew, or the todo list holds it. */
	readonly isToldElsewhere: boolean;
}

export function pieceOfCall(call: Call, { at, folders, bringsReply, isToldElsewhere }: Circumstances): Piece {
	const { label } = call;
	const output = textOf(call.output);
	const mark = cutMarkOf(label);
	/** `targetShare` is the share of the piece's length that its path or command may take besides. */
	const quoting = (rank: Rank, text: string, targetShare = 0): Piece => ({
		at,
		rank,
		label,
		text: (length) =>
			callText(callLine(call, folders, Math.max(TARGET_CHARS, targetShare * length)), shorten(text, length, mark)),
	});
	if (call.wasDenied) return quoting("record", output, 0.5);
	const mayLaunch = !LOOKING_TOOL.test(call.tool) && !isTodoCall(call);
	if (mayLaunch && isLaunch(call))
		return quoting("list", `Started in the background: ${bothEnds(output, RECEIPT_CHARS, mark)}`, 0.2);
	if (bringsReply && !call.failed) return quoting("record", output, 0.3);
	if (isToldElsewhere || onlyLooks(call) || (call.isEdit && call.failed)) return quoting("look", "");

	const command = commandOf(call);
	const isDocument = [pathIn(call.args) ?? "", ...call.changes].some((path) => DOCUMENT.test(path));
	if (command && !call.failed && (PUBLISHING.test(command) || isDocument)) {
		const prose = linesOf(command.slice(Math.max(0, command.search(PUBLISHING)))).join("\n");
		return quoting("finding", `${prose}\n${endOf(output, VERDICT_CHARS)}`);
	}
	if (call.isEdit && call.inner.length === 0) {
		const added = addedLines(call.args);
		if (isDocument) return quoting("finding", added.join("\n"));
		const telling = added.filter((line) => TELLING_CODE.test(line));
		return quoting("change", (telling.length > 0 ? telling : added).join("\n"));
	}
	const text = (length: number): string =>
		callText(callLine(call, folders, 0.7 * length), call.failed ? errorOf(call) : endOf(output, 0.6 * length));
	return { at, rank: "command", label, text };
}
