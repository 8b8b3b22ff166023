// The only code that changes a message. Every size and price is measured on what it returns.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { Message } from "../base/messages.ts";
import { hasThinking, messageTokens, partsOf, textPart, toolCallsOf } from "../base/messages.ts";
import type { Conversation, StoredMessage } from "../conversation/conversation.ts";
import type { Transcript } from "../conversation/transcript.ts";
import type { Edit } from "./edit.ts";
import type { Ledger } from "./ledger.ts";
import { editOn, stubOf, withEdits } from "./ledger.ts";
import { beforeCutMark, labelFor, NEVER_PRUNED } from "./stubs.ts";

/** All that a request is rendered from. */
export interface Source {
	readonly conversation: Conversation;
	readonly ledger: Ledger;
	/** Whether the route answers 400 to this reply's thinking once the text before it has changed. */
	readonly refusesStaleThinking: (reply: AssistantMessage) => boolean;
}

/** The stored messages that the request holds. Another extension may have dropped some. */
export type Present = Pick<ReadonlySet<string>, "has">;

/** A cut must keep the keys and types of the arguments, and must not bring back what a neighbour has redacted. */
function isCutOf(cut: unknown, whole: unknown): boolean {
	if (typeof cut === "string") return typeof whole === "string" && whole.startsWith(beforeCutMark(cut));
	if (!cut || !whole || typeof cut !== "object" || typeof whole !== "object") return cut === whole;
	const parts = new Map(Object.entries(whole));
	return (
		Array.isArray(cut) === Array.isArray(whole) &&
		Object.keys(cut).length === parts.size &&
		Object.entries(cut).every(([key, value]) => isCutOf(value, parts.get(key)))
	);
}

function withInputs(
	{ conversation, ledger }: Source,
	{ step }: StoredMessage,
	reply: AssistantMessage,
): AssistantMessage {
	let { content } = reply;
	for (const { call } of conversation.steps[step - 1]?.results ?? []) {
		const args = call?.failed && editOn(ledger, call.id, "input")?.replacement;
		const part = args && toolCallsOf(reply)[call.position];
		if (!part || part.id !== call.toolCallId || !isCutOf(args, part.arguments)) continue;
		content = content.with(reply.content.indexOf(part), { ...part, arguments: structuredClone(args) });
	}
	return content === reply.content ? reply : { ...reply, content };
}

/** All thinking from before the last rewrite is left out, so there is no gap. This holds while we are off, too. */
function withoutStaleThinking(source: Source, { step }: StoredMessage, reply: AssistantMessage): AssistantMessage {
	if (step > source.ledger.lastRewrite || !hasThinking(reply) || !source.refusesStaleThinking(reply)) return reply;
	return { ...reply, content: reply.content.filter(({ type }) => type !== "thinking") };
}

/** A summary lives in the arguments of its `compress` call. Should that call be gone, a covered result carries it. */
function straySummaries(ledger: Ledger, present: Present, id: string): string[] {
	return (ledger.edits.get(id) ?? []).flatMap(({ dependsOn }) => {
		if (!dependsOn?.summary.trim() || ledger.undone.has(dependsOn.number)) return [];
		const isStray = !present.has(dependsOn.replyId ?? "");
		return isStray && dependsOn.stubs.find((stub) => present.has(stub.id))?.id === id ? dependsOn.summary : [];
	});
}

function withText(message: Message, stub: string | undefined, after: string[]): Message {
	if (message.role === "bashExecution") return { ...message, output: [stub ?? message.output, ...after].join("\n") };
	if (message.role !== "toolResult" && message.role !== "user" && message.role !== "custom") return message;
	return { ...message, content: [...partsOf(stub ?? message.content), ...after.map(textPart)] };
}

/** One message as it is sent. `message` is how it reached us. If nothing changes, it is the same object. */
export function renderMessage(source: Source, present: Present, stored: StoredMessage, message: Message): Message {
	const { ledger } = source;
	const { id, call } = stored;
	if (!ledger.setup) return message;
	if (message.role === "assistant") {
		return withoutStaleThinking(source, stored, ledger.setup.active ? withInputs(source, stored, message) : message);
	}
	if (!ledger.setup.active) return message;
	const stub = call && !NEVER_PRUNED.includes(call.tool) ? stubOf(ledger, id)?.replacement : undefined;
	const label = call && ledger.setup.labels && !stub ? labelFor(call) : undefined;
	const after = [label, ...straySummaries(ledger, present, id), editOn(ledger, id, "ending")?.replacement].filter(
		(text) => text !== undefined,
	);
	return stub || after.length > 0 ? withText(message, stub, after) : message;
}

/** The request, with one message for each of the transcript's. */
export function render(source: Source, { messages, stored, indexOf }: Transcript): Message[] {
	return messages.map((message, index) =>
		stored[index] ? renderMessage(source, indexOf, stored[index], message) : message,
	);
}

/** The messages whose rendering depends on the edits of these: a call's input stands in its reply. */
export function affectedBy({ conversation, ledger }: Source, ids: readonly string[]): Set<string> {
	const inputs = ids.filter((id) => (ledger.proposed ?? ledger.edits).get(id)?.some(({ cause }) => cause === "failed"));
	return new Set([...ids, ...inputs.flatMap((id) => conversation.live.get(id)?.call?.replyId ?? [])]);
}

/** The estimated tokens that more edits would take out of the request. */
export function tokensSavedBy(
	source: Source,
	{ messages, stored, indexOf }: Transcript,
	edits: readonly Edit[],
): number {
	const edited = { ...source, ledger: withEdits(source.ledger, edits) };
	let saved = 0;
	for (const id of affectedBy(
		edited,
		edits.flatMap(({ covers }) => covers.ids),
	)) {
		const index = indexOf.get(id) ?? -1;
		const [one, message] = [stored[index], messages[index]];
		if (!one || !message) continue;
		saved += messageTokens(renderMessage(source, indexOf, one, message));
		saved -= messageTokens(renderMessage(edited, indexOf, one, message));
	}
	return saved;
}
