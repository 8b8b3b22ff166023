import { type Call, pathIn } from "./call.ts";
import type { History, Slot } from "./history.ts";
import { contentTokens, identityOf, isSameMessage, isSent, type Message } from "./messages.ts";

/** The messages we get, matched with the stored ones. Other extensions may have added, dropped or rewritten some. */
export interface Transcript {
	readonly messages: readonly Message[];
	/** The stored message at each index. A message that cannot be told for certain has none, and is left alone. */
	readonly slots: readonly (Slot | undefined)[];
	readonly indexOf: ReadonlyMap<string, number>;
	readonly calls: readonly Call[];
}

export function transcriptOf(messages: readonly Message[], slots: Transcript["slots"]): Transcript {
	const indexOf = new Map<string, number>();
	const calls: Call[] = [];
	slots.forEach((slot, index) => {
		if (slot) indexOf.set(slot.id, index);
		if (slot?.call) calls.push(slot.call);
	});
	return { messages, slots, indexOf, calls };
}

/** In the order in which Pi sends them. */
function storedSlots(history: History): Slot[] {
	const slots = [...history.live.values()];
	const summary = slots.findIndex(({ message }) => message.role === "compactionSummary");
	return summary > 0 ? [...slots.splice(summary, 1), ...slots] : slots;
}

/** The usual case, and a quick one: the messages are the stored ones, one for one. */
function matchedInOrder(history: History, messages: readonly Message[]): Transcript["slots"] | undefined {
	const stored = storedSlots(history);
	let next = 0;
	const slots = messages.map((message) => (isSent(message) ? stored[next++] : undefined));
	const agree = messages.every((message, index) => !slots[index] || isSameMessage(message, slots[index].message));
	return agree && next === stored.length ? slots : undefined;
}

function matchedByIdentity(history: History, messages: readonly Message[]): Transcript["slots"] {
	const found = new Map<Slot[], number[]>();
	messages.forEach((message, index) => {
		const equals = isSent(message) && history.byIdentity.get(identityOf(message));
		if (equals && !found.get(equals)?.push(index)) found.set(equals, [index]);
	});
	const slots = new Array<Slot | undefined>(messages.length).fill(undefined);
	for (const [equals, indexes] of found) {
		if (equals.length === indexes.length) for (const [nth, index] of indexes.entries()) slots[index] = equals[nth];
	}
	return slots;
}

export function readTranscript(history: History, messages: readonly Message[]): Transcript {
	return transcriptOf(messages, matchedInOrder(history, messages) ?? matchedByIdentity(history, messages));
}

/** The stored messages that a transcript does not have. */
export function unmatchedIn({ live }: History, { indexOf }: Transcript): Set<string> {
	return new Set(indexOf.size === live.size ? [] : [...live.keys()].filter((id) => !indexOf.has(id)));
}

/** The messages that the hook would get now, for planning outside it. */
export function storedMessages(history: History, without?: ReadonlySet<string>): Message[] {
	return storedSlots(history)
		.filter(({ id }) => !without?.has(id))
		.map(({ message }) => message);
}

/** A call as it reached us. Text that we quote comes from here, so that a neighbour's redaction holds. */
export function asReceived({ messages, indexOf }: Transcript, call: Call): Call {
	const result = messages[indexOf.get(call.id) ?? -1];
	const reply = messages[indexOf.get(call.replyId ?? "") ?? -1];
	if (result?.role === "bashExecution") {
		return { ...call, args: { command: result.command }, output: [{ type: "text", text: result.output }] };
	}
	const part =
		reply?.role === "assistant" ? reply.content.filter((part) => part.type === "toolCall")[call.position] : undefined;
	const args = part?.id === call.toolCallId ? (part.arguments ?? {}) : {};
	return {
		...call,
		args,
		path: pathIn(args),
		output: result?.role === "toolResult" ? result.content : [],
	};
}

/** A result that a neighbour has cut down cannot stand in for an older one. */
export function arrivedWhole(transcript: Transcript, call: Call): boolean {
	return contentTokens(asReceived(transcript, call).output) >= call.tokens / 2;
}
