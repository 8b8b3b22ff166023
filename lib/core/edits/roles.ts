// Some chat templates refuse a user message straight after a tool result, or a second one until the model has answered the
// first in words. Others take it for a new turn, and drop the reasoning before it. One form of request serves them all.

import { hasParts, isSent, type Message, partsOf, textPart, wordsIn } from "../base/messages.ts";
import { CARRYING_SUMMARY, FOLD_FLAG } from "./render.ts";

/** Undefined after a reply, since a model imitates what stands in its own role. */
function withFoldAfter(before: Message, fold: Message): Message | undefined {
	if (!(FOLD_FLAG in fold)) return undefined;
	const text = wordsIn(fold);
	if (hasParts(before)) return { ...before, content: [...partsOf(before.content), textPart(text)] };
	if (before.role === "bashExecution") return { ...before, output: `${before.output}\n${text}` };
	return "summary" in before ? { ...before, summary: `${before.summary}\n${text}` } : undefined;
}

/** A compaction can end just before a message in the user's role, which then brings its summary along. */
function withSummaryBefore(before: Message, message: Message): Message | undefined {
	if (message.role !== "user" && message.role !== "custom") return undefined;
	const own = partsOf(message.content);
	if (before.role === "compactionSummary") {
		return { ...message, content: [textPart(`<summary>\n${before.summary}\n</summary>`), ...own] };
	}
	const isSummary = before.role === "custom" && before.customType === CARRYING_SUMMARY;
	return isSummary ? { ...message, content: [...partsOf(before.content), ...own] } : undefined;
}

/** The same text, with no digest or summary as a user message of its own. */
export function withAlternatingRoles(messages: readonly Message[]): Message[] {
	const result: Message[] = [];
	let last = -1;
	for (const message of messages) {
		const before = isSent(message) ? result[last] : undefined;
		const joined = before && (withFoldAfter(before, message) ?? withSummaryBefore(before, message));
		if (joined) {
			result[last] = joined;
			continue;
		}
		if (isSent(message)) last = result.length;
		result.push(message);
	}
	return result;
}
