// What came of a call. Pi marks a result only as failed or not, and a shell tool adds a line with the status.
import { isReport, LABELLED, type LogLine, mostTelling, tellingLines } from "../base/log.ts";
import { type Args, type Content, type Message, textOf } from "../base/messages.ts";
import type { Action } from "./action.ts";
import { commandIn } from "./files.ts";
import { type Command, commandsIn, onlyLooks } from "./shell.ts";

/** A command of the user's own has no `replyId`. */
interface Result extends Action {
	readonly output: Content;
	readonly tokens: number;
	readonly replyId?: string;
	readonly status?: string;
	readonly inner: readonly Action[];
}

/** The lines with which shell tools end or begin the output of a command that failed, and our words for each. */
const STATUSES: [line: RegExp, status: string][] = [
	[/^\W*(?:error: )?(?:command|process) timed out\b.*/i, "timed out"],
	[/^Command aborted$/, "aborted"],
	[/^Command terminated\b.*/, "killed"],
	[/^.{0,30}?\bexit(?:ed)?(?: with)?[ _]?(?:code|status)\W{1,4}?(-?\d+).*/i, "failed, exit code $1"],
];
/** What Pi puts for an empty output. */
const NO_OUTPUT = /^\(no output\)/;
/** As Node begins its errors: "ENOENT: no such file". */
const SYSTEM_ERROR = /^E[A-Z]{3,}: /;
/** A longer result is the output of a tool, and not somebody's reason. */
const MOST_REASON_TOKENS = 500;
/** How many characters are quoted of a call that failed, or whose status may hide a failure. */
const VERDICT_CHARS = 240;
/** A file that holds what a program printed. */
const LOG_FILE = /\.(?:log|out|err)$/i;
const LAUNCH_KEYS = ["async", "background", "run_in_background", "runInBackground", "detach"];
/** A block such as <folder-rules>…</folder-rules> at the end of a text that is no markup itself. */
const APPENDED_BLOCK = /\n(<([\w-]+)[^<>\n]*>\n[\s\S]{1,20000}\n<\/\2>)$/;

/** A digest asks several times about each of thousands of calls. */
const parsed = new WeakMap<Args, readonly Command[]>();

export function commandsOf({ args }: Action): readonly Command[] {
	const commands = parsed.get(args) ?? commandsIn(commandIn(args) ?? "");
	parsed.set(args, commands);
	return commands;
}

/** How one of the user's `!` commands failed, if it did. */
export function statusOfUsers({
	cancelled,
	exitCode,
}: Extract<Message, { role: "bashExecution" }>): string | undefined {
	if (cancelled) return "aborted";
	return exitCode ? `failed, exit code ${exitCode}` : undefined;
}

/** The status that a shell tool gave a failed command, if it gave one, and the rest of the output. */
export function endingOf({ args, failed, output, replyId, status }: Result): { status?: string; printed: string } {
	const whole = { status, printed: textOf(output).replace(NO_OUTPUT, "") };
	if (!failed || !replyId || commandIn(args) === undefined) return whole;
	// A neighbour may have added a part after the tool's own.
	const lines = textOf(output.slice(0, 1)).replace(NO_OUTPUT, "").trim().split("\n");
	for (const at of [lines.length - 1, 0]) {
		const line = lines[at] as string;
		const [form, words = ""] = STATUSES.find(([form]) => form.test(line)) ?? [];
		if (form) return { status: line.replace(form, words), printed: lines.toSpliced(at, 1).join("\n") };
	}
	return whole;
}

/** Pi records a call that the user or an extension blocked as any other failure. Its output is then their reason. */
export function mayBeDenial(result: Result): boolean {
	const { failed, tokens, replyId } = result;
	if (!failed || replyId === undefined || tokens > MOST_REASON_TOKENS) return false;
	const { status, printed } = endingOf(result);
	return !status && !SYSTEM_ERROR.test(printed);
}

/** Whether the call asked for work in the background. Its output is then a receipt, with the job's id. */
function isLaunch(action: Action): boolean {
	if (LAUNCH_KEYS.some((key) => action.args[key] === true) || action.args.action === "start") return true;
	return commandsOf(action).some(({ program, operator }) => program === "nohup" || operator === "&");
}

/** What a neighbour added to the text of a file, such as the rules of its folder. It may never be said again. */
export function additionTo({ shows, output, tool }: Result): string {
	if (tool !== "read" && (shows.length === 0 || tool !== "bash")) return "";
	const [own, ...added] = output.filter((part) => part.type === "text");
	if (!own || added.length > 0) return textOf(added).trim();
	const text = own.text.trim();
	const mayHaveBlock = text.endsWith(">") && !text.startsWith("<");
	return (mayHaveBlock && APPENDED_BLOCK.exec(text.slice(-20_000))?.[1]) || "";
}

/** The lines of the output that tell what happened. The text of a file that it showed does not. */
export function evidenceOf(result: Result): LogLine[] {
	const { printed } = endingOf(result);
	const isLog = (path: string): boolean => result.changes.includes(path) || LOG_FILE.test(path);
	if (result.shows.every(isLog)) return tellingLines(printed);
	const commands = [result, ...result.inner].flatMap(commandsOf);
	const runs = !commands.every(onlyLooks);
	if (!runs && !result.failed) return [];
	// Nothing marks where a file ends, so only those lines count that a program has plainly printed.
	const lines = tellingLines(printed);
	const isComplaint = (text: string): boolean => commands.some(({ program }) => text.includes(`${program}: `));
	const isLastWord = (text: string): boolean => result.failed && text === lines.at(-1)?.text && LABELLED.test(text);
	return lines.filter(({ text }) => isComplaint(text) || (runs && (isReport(text) || isLastWord(text))));
}

/** A line ends with the status of its last command, so `npm test | tail` ends well whatever the tests did. */
function mayHideFailure(action: Action): boolean {
	const earlier = commandsOf(action).slice(0, -1);
	const firstAtWork = earlier.findIndex(({ effect }) => effect === undefined || effect === "records");
	return firstAtWork >= 0 && earlier.slice(firstAtWork).some(({ operator }) => operator !== "&&");
}

export function mayHaveFailed(result: Result): boolean {
	return [result, ...result.inner].some((action) => action.failed || mayHideFailure(action));
}

/** Whether it made something that no file shows: a commit, a branch, a job or the like. */
export function isDeed(action: Action): boolean {
	return isLaunch(action) || commandsOf(action).some(({ effect }) => effect === "records");
}

/**
 * The lines that go with the call's own line, in a fold as in a compaction: what it says of a failure, if there may have
 * been one, the receipt of a job, and the address of what a deed made.
 */
export function verdictOf(result: Result, evidenceFor = () => evidenceOf(result)): LogLine[] {
	if (mayHaveFailed(result) || isLaunch(result)) {
		const evidence = evidenceFor();
		const telling = mostTelling(evidence, VERDICT_CHARS);
		return evidence.filter((line) => telling.includes(line) || line === evidence.at(-1));
	}
	const addresses = isDeed(result) ? evidenceFor().filter(({ text }) => text.includes("://")) : [];
	return addresses.slice(-1);
}
