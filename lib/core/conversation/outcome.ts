// What came of a call, as far as its result tells. Pi marks a result only as failed or not.
import { type Content, textOf } from "../base/messages.ts";
import { oneLine } from "../base/text.ts";
import type { Action } from "./action.ts";
import { commandIn } from "./files.ts";
import { withoutHeredocs } from "./shell.ts";

type Result = Action & { readonly output: Content; readonly tokens: number };

/** How shells end the output of a command that was started. */
const STATUS = /exit(?:ed)?(?: with)?[ _](?:code|status)\W*(\d+)|timed out|command (?:aborted|terminated)/i;
const REFUSAL =
	/\b(?:blocked|denied|declined|rejected|not (?:allowed|permitted|approved)|by (?:the )?user|user said)\b/i;
/** A tool for changing files has few errors of its own, so any other is somebody's refusal. */
const EDIT_ERROR = /could not|not found|match|unique|overlap|no changes|empty|valid|failed|aborted|error/i;
const SYSTEM_ERROR = /\bE[A-Z]{3,}\b/;
/** A longer result is the output of a tool, and not somebody's reason. */
const MOST_REASON_TOKENS = 500;
const ERROR_LINE = /error\b[^\n]{0,30}:|exception\b|\b(?:cannot|can't|not found|no such|denied|fatal|panic|FAIL)\b/i;
const ERROR_CHARS = 160;
const LAUNCH_KEYS = ["async", "background", "run_in_background", "runInBackground", "detach"];
const LAUNCH_COMMAND = /(?:^|[;&(])[ \t]*nohup\b|[^&>]&\s*(?:$|echo\b)/m;
const RECEIPT = /\b(?:started|launched|spawned|running)\b[^\n]{0,80}\b(?:background|async|pid|id)\b/i;

/** Whether the user or an extension kept the call from running. Its output is then their reason. */
export function readsAsDenial({ args, isEdit, failed, output, tokens }: Result): boolean {
	if (!failed || tokens > MOST_REASON_TOKENS) return false;
	const text = textOf(output);
	if (commandIn(args) !== undefined) return !STATUS.test(text);
	if (SYSTEM_ERROR.test(text)) return false;
	return REFUSAL.test(text) || (isEdit && !EDIT_ERROR.test(text));
}

/** Whether the call started work that goes on in the background. Its output is then a receipt, with the job's id. */
export function isLaunch({ args, failed, isEdit, output, tokens, shows }: Result): boolean {
	const asksPerson = (args.question ?? args.questions) !== undefined;
	if (failed || isEdit || asksPerson || shows.length > 0) return false;
	if (LAUNCH_KEYS.some((key) => args[key] === true) || args.action === "start") return true;
	const command = commandIn(args);
	if (command !== undefined) return LAUNCH_COMMAND.test(withoutHeredocs(command));
	return tokens < MOST_REASON_TOKENS / 4 && RECEIPT.test(textOf(output));
}

/** From the last line that tells a status, since a program may print one of its own before the shell does. */
export function exitCodeOf({ output }: Result): string | undefined {
	const lines = textOf(output).slice(-200).split("\n");
	return STATUS.exec(lines.findLast((line) => STATUS.test(line)) ?? "")?.[1];
}

/** The line of a failed call's output that most likely names the cause. Where none stands out, its first and last. */
export function errorOf({ output }: Result): string {
	const lines = textOf(output)
		.split("\n")
		.filter((line) => /\p{L}/u.test(line));
	if (STATUS.exec(lines.at(-1) ?? "")?.[1]) lines.pop();
	const telling = lines.find((line) => ERROR_LINE.test(line));
	if (telling) return oneLine(telling, ERROR_CHARS);
	const ends = [...new Set([...lines.slice(0, 1), ...lines.slice(-1)])];
	return ends.map((line) => oneLine(line, ERROR_CHARS / ends.length)).join(" … ");
}
