import type { AssistantMessage } from "@earendil-works/pi-ai";
import { stringsIn, toolCallsOf } from "../base/messages.ts";

/** A shorter line, such as a closing brace, says nothing about where the model saw it. */
const TELLING_CHARS = 20;

/** The text that a reply's edits quote from files. */
export function quotedBy(reply: AssistantMessage): string[] {
	return toolCallsOf(reply)
		.filter(({ name }) => name === "edit")
		.flatMap(({ arguments: args }) => [args, args?.edits].flat())
		.flatMap((edit) => stringsIn((edit as { oldText?: unknown } | undefined)?.oldText));
}

export function linesQuotedBy(reply: AssistantMessage): string[] {
	return quotedBy(reply)
		.flatMap((text) => text.split("\n").map((line) => line.trim()))
		.filter((line) => line.length >= TELLING_CHARS);
}
