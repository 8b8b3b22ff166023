import type { AssistantMessage } from "@earendil-works/pi-ai";
import { stringsIn, textOf, toolCallsOf } from "../core/base/messages.ts";
import type { Call } from "../core/conversation/call.ts";
import { stubOf } from "../core/edits/ledger.ts";
import type { Branch } from "../core/state/branch.ts";

/** A shorter line, such as a closing brace, says nothing about where the model saw it. */
const TELLING_CHARS = 20;

function quotedBy(reply: AssistantMessage): string[] {
	return toolCallsOf(reply)
		.filter(({ name }) => name === "edit")
		.flatMap(({ arguments: args }) => [args, args?.edits].flat())
		.flatMap((edit) => stringsIn((edit as { oldText?: unknown } | undefined)?.oldText))
		.flatMap((text) => text.split("\n").map((line) => line.trim()))
		.filter((line) => line.length >= TELLING_CHARS);
}

/** The recorded model saw everything. Where its edit quotes text that we pruned, a real one would fetch that first. */
export function neededAgain({ conversation, ledger }: Branch, reply: AssistantMessage): Call[] {
	const quoted = quotedBy(reply);
	if (quoted.length === 0) return [];
	const calls = [...conversation.live.values()].flatMap(({ call }) => call ?? []);
	const pruned = calls.filter(({ id }) => stubOf(ledger, id));
	const shown = calls
		.flatMap((call) => [...stringsIn(call.args), stubOf(ledger, call.id) ? "" : textOf(call.output)])
		.join("\n");
	const hidden = quoted.filter((line) => !shown.includes(line));
	return [...new Set(hidden.flatMap((line) => pruned.findLast(({ output }) => textOf(output).includes(line)) ?? []))];
}
