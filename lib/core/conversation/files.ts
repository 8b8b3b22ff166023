// The one answer to "which files did this call show or change?". Set-ups replace and wrap Pi's tools, so it goes by
// the words in a tool's name and the shape of its arguments.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type Args, stringIn, stringsIn, toolCallsOf } from "../base/messages.ts";
import { type Folders, pathIn, resolvePath } from "./paths.ts";
import { filesOfShell } from "./shell.ts";

export interface Files {
	/** Absolute paths. */
	readonly shows: readonly string[];
	/** Those that a shell line pipes into a program. The output is that program's, but may hold any of them. */
	readonly feeds?: readonly string[];
	readonly changes: readonly string[];
	/** It is a tool for changing files, such as `edit`, whether or not this call succeeded. */
	readonly isEdit: boolean;
}

const READING = /\b(?:read|view|open|cat|show|get file)\b/;
const CHANGING = /\b(?:(?:multi)?edit|write|patch|replace|insert|create|append|update|delete)\b/;
const NEW_TEXT_KEYS = ["newText", "new_string", "new_str", "file_text", "edits"];
const PATCHED_FILE = /^\*\*\* (?:(?:Update|Add|Delete) File|Move to): *(.+)$/gm;
const DIFFED_FILE = /^\+\+\+ (?:b\/)?([^\t\r\n]+)/gm;

/** `mcp__fs__readFile` gives "mcp fs read file". */
function spelledOut(tool: string): string {
	return tool.replace(/(?<=[a-z])(?=[A-Z])|[\W_]+/g, " ").toLowerCase();
}

/** The shell line that a call runs. Some tools take a list of words, such as `["bash", "-lc", line]`. */
export function commandIn(args: Args): string | undefined {
	const command = args.command ?? args.cmd;
	if (pathIn(args)) return undefined;
	if (!Array.isArray(command)) return typeof command === "string" ? command : undefined;
	const words = command.map(stringIn);
	const startsShell = /^(?:-l?c|-command|\/c)$/i.test(stringIn(words.at(-2)));
	return startsShell ? words.at(-1) : words.join(" ");
}

/** The folder in which a call's command starts, as it was written. */
export function folderIn(args: Args): string {
	return stringIn(args.workdir ?? args.cwd) || ".";
}

/** The files that a patch among the arguments names. */
export function patchedBy(tool: string, args: Args): string[] {
	if (pathIn(args)) return [];
	const header = /patch/i.test(tool) ? [PATCHED_FILE, DIFFED_FILE] : [PATCHED_FILE];
	const matches = stringsIn(args).flatMap((text) => header.flatMap((pattern) => [...text.matchAll(pattern)]));
	return matches.map(([, path = ""]) => path.trim()).filter((path) => path !== "/dev/null");
}

export function filesOf(tool: string, args: Args, failed: boolean, folders: Folders, output = ""): Files {
	const absolute = (paths: string[]): string[] => (failed ? [] : paths.map((path) => resolvePath(path, folders)));
	const path = pathIn(args);
	const command = commandIn(args);
	if (path) {
		const words = `${spelledOut(tool)} ${stringIn(args.command)}`;
		const isEdit = NEW_TEXT_KEYS.some((key) => key in args) || (CHANGING.test(words) && args.command !== "view");
		const shows = !isEdit && READING.test(words) ? absolute([path]) : [];
		return { shows, changes: isEdit ? absolute([path]) : [], isEdit };
	}
	const patched = patchedBy(tool, args);
	if (patched.length > 0) return { shows: [], changes: absolute(patched), isEdit: true };
	if (!command) return { shows: [], changes: [], isEdit: false };
	const start = { ...folders, cwd: resolvePath(folderIn(args), folders) };
	return { ...filesOfShell(command, start, output, failed), isEdit: false };
}

/** The text that a reply's edits quote from files. */
export function quotedBy(reply: AssistantMessage): string[] {
	return toolCallsOf(reply)
		.filter(({ name }) => name === "edit")
		.flatMap(({ arguments: args }) => [args, args?.edits].flat())
		.flatMap((edit) => stringsIn((edit as { oldText?: unknown } | undefined)?.oldText));
}
