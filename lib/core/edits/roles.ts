// Some chat templates refuse a user message straight after a tool result, or a second one until the model has answered the
// first in words. Others take it for a new turn, and drop the reasoning before it. One form of request serves them all.

import { hasParts, isSent, type Message, partsOf, textPart, wordsIn } from "../base/messages.ts";
import { isFolded, type Rendered } from "./render.ts";

/** Undefined for a reply, since a model imitates what stands in its own role. */
function withTextAfter(message: Message, text: string): Message | undefined {
	if (hasParts(message)) return { ...message, content: [...partsOf(message.content), textPart(text)] };
	if (message.role === "bashExecution") return { ...message, output: `${message.output}\n${text}` };
	return "summary" in message ? { ...message, summary: `${message.summary}\n${text}` } : undefined;
}

/** A compaction can end just before a message in the user's role, which then brings its summary along. */
function withSummaryBefore(summary: Message, message: Message): Message | undefined {
	if (message.role !== "user" && message.role !== "custom") return undefined;
	const parts = hasParts(summary) ? partsOf(summary.content) : [textPart(`<summary>\n${wordsIn(summary)}\n</summary>`)];
	return { ...message, content: [...parts, ...partsOf(message.content)] };
}

/** The same text, with no digest or summary as a user message of its own. The request keeps its size and its indexes. */
export function withAlternatingRoles(request: readonly Rendered[]): Rendered[] {
	const result = [...request];
	let last = -1;
	for (const [index, rendered] of request.entries()) {
		const { message } = rendered;
		if (!message || !isSent(message)) continue;
		const before = result[last]?.message;
		const withDigest = before && isFolded(rendered) && withTextAfter(before, wordsIn(message));
		const withSummary = before && result[last]?.isSummary && withSummaryBefore(before, message);
		if (withDigest) {
			result[last] = { ...result[last], message: withDigest };
			result[index] = { ...rendered, message: undefined };
			continue;
		}
		if (withSummary) {
			result[last] = { message: undefined };
			result[index] = { ...rendered, message: withSummary };
		}
		last = index;
	}
	return result;
}
