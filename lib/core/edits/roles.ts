// Some chat templates refuse a second user message until the model has answered the first in words.

import { hasParts, isSent, type Message, partsOf, textPart, wordsIn } from "../base/messages.ts";
import { isFolded, type Rendered } from "./render.ts";

/** Undefined for a reply, since a model imitates what stands in its own role. */
function withTextAfter(message: Message, text: string): Message | undefined {
	if (hasParts(message)) return { ...message, content: [...partsOf(message.content), textPart(text)] };
	if (message.role === "bashExecution") return { ...message, output: `${message.output}\n${text}` };
	return "summary" in message ? { ...message, summary: `${message.summary}\n${text}` } : undefined;
}

/** A compaction can end just before a user message, which then brings its summary along. */
function withSummaryBefore(before: Message, message: Message): Message | undefined {
	if (before.role !== "compactionSummary" || message.role !== "user") return undefined;
	return { ...message, content: [textPart(`<summary>\n${before.summary}\n</summary>`), ...partsOf(message.content)] };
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
		const withSummary = before && withSummaryBefore(before, message);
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
