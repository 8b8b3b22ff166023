import { createHash } from "node:crypto";
import type { Args, Content } from "../base/messages.ts";
import { fileMatcher } from "../base/patterns.ts";
import { oneLine } from "../base/text.ts";
import { commandIn, type Files } from "./files.ts";
import { type Place, pathIn, resolvePath } from "./paths.ts";

/** The tool name under which the user's own `!` commands are listed. */
export const USER_SHELL = "!";

/** A tool call with its result, or a `!` command with its output. */
export interface Call extends Files {
	/** The id of the session entry that holds the result. Providers reuse their own ids; Pi never does. */
	readonly id: string;
	/** `r` and the call's place on the branch, so it survives compaction and forks. */
	readonly label: string;
	readonly toolCallId: string;
	/** The entry of the reply that made the call, and the call's place among that reply's calls. */
	readonly replyId: string | undefined;
	readonly position: number;
	readonly tool: string;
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
	return createHash("sha256").update(sorted).digest("base64");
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
export function showsAny({ cwd, home }: Place, globs: readonly string[]): (call: Call) => boolean {
	const matches = fileMatcher(globs, cwd, home);
	// A name such as app/[id]/page.tsx is no glob.
	const literal = globs.map((glob) => resolvePath(glob, { cwd, home }));
	return ({ path, shows }) => (path ? [path] : shows).some((one) => matches(one) || literal.includes(one));
}
