// The text of a digest. It is sent in the user's role, so it says whose words it holds, and marks what it quotes.
import { type Message, wordsIn } from "../base/messages.ts";
import { oneLine, short } from "../base/text.ts";
import { type Call, subjectOf } from "../conversation/call.ts";
import { commandIn } from "../conversation/files.ts";
import { type Folders, pathIn, shortPath } from "../conversation/paths.ts";
import { imageCountOf, nameOf } from "./stubs.ts";

export function digestOpening(canRecall: boolean): string {
	return `[pi-dcp digest of your steps; "|" is data${canRecall ? "; recall a label" : ""}]`;
}

/** Every line is marked, so that quoted text cannot end the quotation. */
export function asData(text: string): string {
	const trimmed = text.trim().toWellFormed();
	return trimmed.replace(/^|(?<=[\n\v\f\u0085\u2028\u2029]|\r(?!\n))/g, "| ");
}

/** What a call was about. A command goes without the `cd` before it, and a long path loses its beginning. */
function targetOf(call: Call, folders: Folders, length: number): string {
	const path = oneLine(shortPath(pathIn(call.args) ?? "", folders), 1000);
	if (path) return path.length > length ? `…${path.slice(-length).replace(/^[^/]*(?=\/)/, "")}`.toWellFormed() : path;
	const command = commandIn(call.args)?.replace(/^\s*cd \S+ *(?:&&|;)/, "");
	return command ? oneLine(command, length) : subjectOf(call, length);
}

/** "r12 bash npm test: failed 1.2k" */
export function callLine(call: Call, folders: Folders, targetChars: number): string {
	const target = targetOf(call, folders, targetChars);
	return `${`${call.label} ${nameOf(call)} ${target}`.trim()}: ${call.failed ? "failed" : "ok"} ${imageCountOf(call) ?? short(call.tokens)}`;
}

/** What the model said, and a line for each call. */
export function stepText(reply: Message, lines: readonly string[]): string {
	const said = wordsIn(reply);
	return [...(said ? [`You: ${said}`] : []), ...lines].join("\n").toWellFormed();
}
