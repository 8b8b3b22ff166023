// The only code that changes a message. Every size and price is measured on what it returns.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import { hasThinking, type Message, partsOf, textPart, toolCallsOf, withoutThinking } from "../base/messages.ts";
import { messageTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import {
	type Conversation,
	type Item,
	messagesIn,
	type Step,
	type StoredMessage,
} from "../conversation/conversation.ts";
import type { Transcript } from "../conversation/transcript.ts";
import type { Cause } from "./decision.ts";
import type { Edit } from "./edit.ts";
import { editOn, type Ledger, stubOf, withEdits } from "./ledger.ts";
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

/** The fold that takes a step out of the request. A step that is pinned, or that we cannot see whole, stays. */
function foldOf({ ledger }: Source, present: Present, item: Item | undefined): Edit<"steps"> | undefined {
	if (!item || !("reply" in item) || !ledger.setup?.active) return undefined;
	const fold = editOn(ledger, item.reply.id, "steps");
	const goes =
		fold &&
		item.results.every(
			({ id, call }) => present.has(id) && !ledger.pinned.has(id) && !NEVER_PRUNED.includes(call?.tool ?? ""),
		);
	return goes && present.has(item.reply.id) ? fold : undefined;
}

/** Why the request no longer shows all of a call, if it does not. */
export function causeOf(source: Source, { id }: Call): Cause | undefined {
	const { conversation, ledger } = source;
	const item = conversation.items[conversation.all.get(id)?.place ?? -1];
	const edit =
		foldOf(source, conversation.live, item) ??
		stubOf(ledger, id) ??
		editOn(ledger, id, "input") ??
		editOn(ledger, id, "images");
	return edit?.cause as Cause | undefined;
}

/** The first reply of a run of folded steps becomes their digest, and the other messages nothing. */
function digestAt(
	source: Source,
	present: Present,
	{ place, message }: StoredMessage,
	fold: Edit<"steps">,
): Message | undefined {
	const { items } = source.conversation;
	if (message.role !== "assistant" || foldOf(source, present, items[place - 1]) === fold) return undefined;
	const lines = [fold.replacement.opening];
	for (let at = place; foldOf(source, present, items[at]) === fold; at++) {
		lines.push(fold.replacement.texts.get((items[at] as Step).reply.id) ?? "");
	}
	return { role: "user", content: [textPart(lines.join("\n"))], timestamp: message.timestamp };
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

/** Where the route refuses stale thinking, all from before the last rewrite is left out, even while we are off. */
function withThinking(source: Source, { id, step }: StoredMessage, reply: AssistantMessage): AssistantMessage {
	const { ledger } = source;
	if (!hasThinking(reply)) return reply;
	const isStale = step <= ledger.lastRewrite && source.refusesStaleThinking(reply);
	return isStale || (ledger.setup?.active && editOn(ledger, id, "thinking")) ? withoutThinking(reply) : reply;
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

function withoutImages(message: Message, text: string | undefined): Message {
	if (!text || (message.role !== "toolResult" && message.role !== "user" && message.role !== "custom")) return message;
	return { ...message, content: [...partsOf(message.content).filter(({ type }) => type !== "image"), textPart(text)] };
}

/** One message as it is sent, if it is. `message` is how it reached us. If nothing changes, it is the same object. */
export function renderMessage(
	source: Source,
	present: Present,
	stored: StoredMessage,
	message: Message,
): Message | undefined {
	const { ledger } = source;
	const { id, call } = stored;
	if (!ledger.setup) return message;
	const fold = foldOf(source, present, source.conversation.items[stored.place]);
	if (fold) return digestAt(source, present, stored, fold);
	if (message.role === "assistant") {
		return withThinking(source, stored, ledger.setup.active ? withInputs(source, stored, message) : message);
	}
	if (!ledger.setup.active) return message;
	const stub = call && !NEVER_PRUNED.includes(call.tool) ? stubOf(ledger, id)?.replacement : undefined;
	const label = call && ledger.setup.labels && !stub ? labelFor(call) : undefined;
	const after = [label, ...straySummaries(ledger, present, id), editOn(ledger, id, "ending")?.replacement].filter(
		(text) => text !== undefined,
	);
	const shown = withoutImages(message, editOn(ledger, id, "images")?.replacement);
	return stub || after.length > 0 ? withText(shown, stub, after) : shown;
}

/** The request, with one place for each of the transcript's messages. */
export function render(source: Source, { messages, stored, indexOf }: Transcript): (Message | undefined)[] {
	return messages.map((message, index) =>
		stored[index] ? renderMessage(source, indexOf, stored[index], message) : message,
	);
}

/** The messages whose rendering can depend on the edits of these: their steps, and the steps folded with them. */
export function affectedBy({ conversation, ledger }: Source, ids: readonly string[]): Set<string> {
	const itemsOf = (some: readonly string[]): Item[] =>
		some.flatMap((id) => conversation.items[conversation.all.get(id)?.place ?? -1] ?? []);
	const items = itemsOf(ids);
	const folds = new Set(items.flatMap((item) => ("reply" in item && editOn(ledger, item.reply.id, "steps")) || []));
	const folded = itemsOf([...folds].flatMap(({ covers }) => covers.ids));
	return new Set([...items, ...folded].flatMap((item) => messagesIn(item).map(({ id }) => id)));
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
