// The text of a digest. It is sent in the user's role, so it says whose words it holds, and marks what it quotes.

import type { Message } from "../base/messages.ts";
import { partsOf } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { subjectOf } from "../conversation/call.ts";
import { pathIn } from "../conversation/paths.ts";
import { extentOf, nameOf } from "./stubs.ts";

const LONGEST_PATH = 300;

export function digestOpening(canRecall: boolean): string {
	const more = canRecall ? "; recall a label for more" : "";
	return `[pi-dcp digest of your steps, not from the user; "|" lines are quoted data${more}]`;
}

/** Every line is marked, so that quoted text cannot end the quotation. */
export function asData(text: string): string {
	return text
		.trim()
		.toWellFormed()
		.replace(/^|(?<=[\n\v\f\u0085\u2028\u2029]|\r(?!\n))/g, "| ");
}

/** "r12 bash npm test: failed, 1.2k tokens". A path is given whole. */
export function callLine(call: Call, targetChars: number): string {
	const target = subjectOf(call, pathIn(call.args) ? LONGEST_PATH : targetChars);
	return `${`${call.label} ${nameOf(call)} ${target}`.trim()}: ${call.failed ? "failed" : "ok"}, ${extentOf(call)}`;
}

export function wordsIn(message: Message): string {
	if (message.role === "branchSummary" || message.role === "compactionSummary") return message.summary;
	if (!("content" in message)) return "";
	const parts = typeof message.content === "string" ? partsOf(message.content) : message.content;
	return parts
		.flatMap((part) => (part.type === "text" ? part.text : []))
		.join("\n")
		.trim();
}

/** What the model said, and a line for each call. */
export function stepText(reply: Message, lines: readonly string[]): string {
	const said = wordsIn(reply);
	return [...(said ? [`You: ${said}`] : []), ...lines].join("\n").toWellFormed();
}
