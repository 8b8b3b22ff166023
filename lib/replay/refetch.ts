import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type Message, stringsIn, sumOf, textOf } from "../core/base/messages.ts";
import { partTokens } from "../core/base/tokens.ts";
import type { Call } from "../core/conversation/call.ts";
import { linesQuotedBy } from "../core/conversation/quotes.ts";
import { shownTokens } from "../core/cost/token-counter.ts";
import { renderMessage } from "../core/edits/render.ts";
import type { PlanInput } from "../core/state/plan-input.ts";

/** How far back a quoted line is looked for, which keeps the work linear. */
const RECENT_CALLS = 500;

/** The recorded model saw everything. Where its edit quotes text that is now hidden, a real one would fetch that first. */
export function neededAgain({ branch, transcript }: PlanInput, reply: AssistantMessage): Call[] {
	const quoted = linesQuotedBy(reply);
	if (quoted.length === 0 || !branch.ledger.hasPruned) return [];
	const { live, calls } = branch.conversation;
	const isShown = (line: string): boolean =>
		transcript.stored.findLast((one) => {
			const shown = one && shownTokens(branch.counter, one.id) > 0 && renderMessage(branch, live, one, one.message);
			return shown && stringsIn("content" in shown ? shown.content : shown).some((text) => text.includes(line));
		}) !== undefined;
	const recent = calls.slice(-RECENT_CALLS);
	const hidden = quoted.filter((line) => !isShown(line));
	return [...new Set(hidden.flatMap((line) => recent.findLast(({ output }) => textOf(output).includes(line)) ?? []))];
}

/** The messages of the step in which the model repeats `calls` to see their output again. */
export function refetchStep(reply: AssistantMessage, calls: readonly Call[]): Message[] {
	const { timestamp } = reply;
	const content = calls.map(({ id, tool: name, args }) => ({ type: "toolCall" as const, id, name, arguments: args }));
	const results = calls.map(({ id: toolCallId, tool: toolName, output, failed: isError }) => ({
		role: "toolResult" as const,
		toolCallId,
		toolName,
		content: output,
		isError,
		timestamp,
	}));
	return [{ ...reply, content, usage: { ...reply.usage, output: sumOf(content, partTokens) } }, ...results];
}
