import { hash } from "node:crypto";
import type { NestedToolCalls, ToolCall } from "@earendil-works/pi-ai";
import { fileMatcher } from "../base/globs.ts";
import { type Args, type Content, textOf } from "../base/messages.ts";
import { nameMatcher } from "../base/patterns.ts";
import { oneLine } from "../base/text.ts";
import { contentTokens } from "../base/tokens.ts";
import { type Action, type Actions, actionsOf } from "./action.ts";
import { commandIn } from "./files.ts";
import { endingOf, mayBeDenial } from "./outcome.ts";
import { type Folders, pathIn, readingsOf, resolvePath } from "./paths.ts";

/** The tool name under which the user's own `!` commands are listed. */
export const USER_SHELL = "!";
export const OWN_TOOLS = ["compress", "recall"];
export const NEVER_PRUNED = ["compress", "write", "edit", "todo", "task", "skill"];

/** A tool call with its result, or a `!` command with its output. */
export interface Call extends Actions {
	/** The id of the session entry that holds the result. Providers reuse their own ids; Pi never does. */
	readonly id: string;
	/** `r` and the call's place on the branch, so it survives compaction and forks. */
	readonly label: string;
	readonly toolCallId: string;
	/** The entry of the reply that made the call, and the call's place among that reply's calls. */
	readonly replyId?: string;
	readonly position: number;
	/** Goes by its own tool alone, since labels depend on it, and their rule is part of the stored format. */
	readonly isNeverPruned: boolean;
	/** Equal for calls of one tool with the same arguments. */
	readonly signature: string;
	readonly output: Content;
	readonly tokens: number;
	readonly step: number;
	readonly turn: number;
	/** How a `!` command failed. A tool says that only in its output. */
	readonly status?: string;
}

/** What the conversation knows of a call, beyond its arguments and its result. */
type Circumstances = Pick<Call, "id" | "label" | "step" | "turn" | "replyId" | "position" | "status">;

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
	{ id, label, step, turn, replyId, position, status }: Circumstances,
	{ id: toolCallId, name: tool, arguments: given }: Omit<ToolCall, "type">,
	output: Content,
	failed: boolean,
	nested?: NestedToolCalls,
): Call {
	const args = given ?? {};
	const call = { id, label, step, turn, replyId, position, status, toolCallId, output };
	const result = Object.assign(call, actionsOf(folders, tool, args, failed, nested, textOf(output)), {
		isNeverPruned: NEVER_PRUNED.includes(tool),
		signature: signatureOf(tool, args),
		tokens: contentTokens(output),
	});
	if (!failed || commandIn(args) === undefined) return result;
	// Nothing says that a command with no status ran, and one that printed nothing has shown no file.
	if (mayBeDenial(result)) return { ...result, shows: [], changes: [] };
	return endingOf(result).printed.trim() ? result : { ...result, shows: [] };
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

/** The absolute paths that a call may name or show, itself or through the calls that it stands for. */
export function pathsOf(call: Call, folders: Folders): readonly string[] {
	const pathsIn = ({ args, path, shows, feeds = [] }: Action): readonly string[] => {
		if (!path) return [...shows, ...feeds];
		const [, withoutAt] = readingsOf(pathIn(args) ?? "");
		return withoutAt ? [path, resolvePath(withoutAt, folders)] : [path];
	};
	return [call, ...call.inner].flatMap(pathsIn);
}

/** Matches the calls that use a tool which one of the names matches, also from a script or through an adapter. */
export function usesAny(names: readonly string[]): (call: Call) => boolean {
	const matches = nameMatcher(names);
	return ({ tools }) => tools.some((tool) => matches(tool));
}
