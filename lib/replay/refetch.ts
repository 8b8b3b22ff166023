import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type Message, stringsIn, sumOf, textOf } from "../core/base/messages.ts";
import { partTokens } from "../core/base/tokens.ts";
import type { Call } from "../core/conversation/call.ts";
import { quotedBy } from "../core/conversation/files.ts";
import { renderMessage } from "../core/edits/render.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";

/** How far back a quoted line is looked for, which keeps the work linear. */
const RECENT_CALLS = 500;
/** A shorter line, such as a closing brace, says nothing about where the model saw it. */
const TELLING_CHARS = 20;

/** The recorded model saw everything. Where its edit quotes text that is now hidden, a real one would fetch that first. */
export function neededAgain({ branch, transcript }: PlanInput, reply: AssistantMessage): Call[] {
	if (!branch.ledger.hasPruned) return [];
	const lines = quotedBy(reply).flatMap((text) => text.split("\n").map((line) => line.trim()));
	const isShown = (line: string): boolean =>
		// From the end, where a quoted line usually is.
		transcript.stored.findLast((one) => {
			if (!one || branch.counter.shownTokens(one.id) <= 0) return false;
			const { message } = renderMessage(branch, one);
			if (!message) return false;
			return stringsIn("content" in message ? message.content : message).some((text) => text.includes(line));
		}) !== undefined;
	const recent = branch.conversation.calls.slice(-RECENT_CALLS);
	const hidden = lines.filter((line) => line.length >= TELLING_CHARS && !isShown(line));
	return [...new Set(hidden.flatMap((line) => recent.findLast(({ output }) => textOf(output).includes(line)) ?? []))];
}

/** The messages of the step in which the model repeats `calls` to see their output again. */
export function refetchStep(reply: AssistantMessage, calls: readonly Call[]): Message[] {
	const content = calls.map(({ id, tool: name, args }) => ({ type: "toolCall" as const, id, name, arguments: args }));
	const result = { role: "toolResult", timestamp: reply.timestamp } as const;
	return [
		{ ...reply, content, usage: { ...reply.usage, output: sumOf(content, partTokens) } },
		...calls.map(({ id, tool, output, failed }) => ({
			...result,
			toolCallId: id,
			toolName: tool,
			content: output,
			isError: failed,
		})),
	];
}
