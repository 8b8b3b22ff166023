import { hash } from "node:crypto";
import type { ToolCall } from "@earendil-works/pi-ai";
import type { Args, Content } from "../base/messages.ts";
import { fileMatcher } from "../base/patterns.ts";
import { oneLine } from "../base/text.ts";
import { contentTokens } from "../base/tokens.ts";
import { commandIn, type Files, filesOf } from "./files.ts";
import { type Folders, pathIn, readingsOf, resolvePath } from "./paths.ts";

/** The tool name under which the user's own `!` commands are listed. */
export const USER_SHELL = "!";
export const OWN_TOOLS = ["compress", "recall"];
export const NEVER_PRUNED = ["compress", "write", "edit", "todo", "task", "skill"];

/** A tool call with its result, or a `!` command with its output. */
export interface Call extends Files {
	/** The id of the session entry that holds the result. Providers reuse their own ids; Pi never does. */
	readonly id: string;
	/** `r` and the call's place on the branch, so it survives compaction and forks. */
	readonly label: string;
	readonly toolCallId: string;
	/** The entry of the reply that made the call, and the call's place among that reply's calls. */
	readonly replyId?: string;
	readonly position: number;
	readonly tool: string;
	readonly isNeverPruned: boolean;
	readonly args: Args;
	/** Equal for calls of one tool with the same arguments. */
	readonly signature: string;
	/** The absolute path that the call names. */
	readonly path: string | undefined;
	readonly output: Content;
	readonly tokens: number;
	readonly failed: boolean;
	readonly step: number;
	readonly turn: number;
}

export function signatureOf(tool: string, args: Args): string {
	const sorted = JSON.stringify([tool, args], (_key, value: unknown) =>
		value && typeof value === "object" && !Array.isArray(value)
			? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
			: value,
	);
	return hash("sha256", sorted, "base64");
}

export function callOf(
	folders: Folders,
	{ id, label, step, turn, replyId, position }: Pick<Call, "id" | "label" | "step" | "turn" | "replyId" | "position">,
	{ id: toolCallId, name: tool, arguments: given }: Omit<ToolCall, "type">,
	output: Content,
	failed: boolean,
): Call {
	const args = given ?? {};
	const named = pathIn(args);
	const call = { id, label, step, turn, replyId, position, toolCallId, tool, args, output, failed };
	return Object.assign(call, filesOf(tool, args, failed, folders), {
		isNeverPruned: NEVER_PRUNED.includes(tool),
		signature: signatureOf(tool, args),
		path: named && resolvePath(named, folders),
		tokens: contentTokens(output),
	});
}

/** What the call was about, in a few words: its command, its path or its first text argument. */
export function subjectOf({ args }: Pick<Call, "args">, length: number): string {
	const subject = [pathIn(args), commandIn(args), ...Object.values(args)].find((value) => typeof value === "string");
	return oneLine(subject ?? "", length);
}

/** Accepts `r12`, and what models and people write for it: `R12`, `[r12]`, `#12`, `12`. */
export function labelNumber(reference: string): number | undefined {
	const digits = /^[[("'`<\s]*#?r?(\d+)[\])"'`>.,\s]*$/i.exec(reference)?.[1];
	return digits === undefined ? undefined : Number(digits);
}

/** Matches the calls that name or show a file which one of the globs matches. */
export function showsAny(folders: Folders, given: readonly string[]): (call: Call) => boolean {
	if (given.length === 0) return () => false;
	const globs = given.flatMap(readingsOf);
	const matches = fileMatcher(globs, folders.cwd, folders.home);
	// A name such as app/[id]/page.tsx is no glob.
	const literal = globs.map((glob) => resolvePath(glob, folders));
	return (call) => pathsOf(call, folders).some((path) => matches(path) || literal.includes(path));
}

/** The absolute paths that a call may name or show. */
export function pathsOf({ args, path, shows }: Call, folders: Folders): readonly string[] {
	if (!path) return shows;
	const [, withoutAt] = readingsOf(pathIn(args) ?? "");
	return withoutAt ? [path, resolvePath(withoutAt, folders)] : [path];
}
