import { identityOf, isSameMessage, isSent, type Message } from "../base/messages.ts";
import { contentTokens } from "../base/tokens.ts";
import type { Call } from "./call.ts";
import type { Conversation, StoredMessage } from "./conversation.ts";
import { pathIn } from "./paths.ts";

/** The messages we get, matched with the stored ones. Other extensions may have added, dropped or rewritten some. */
export interface Transcript {
	readonly messages: readonly Message[];
	/** The stored message at each index. A message that cannot be told for certain has none, and is left alone. */
	readonly stored: readonly (StoredMessage | undefined)[];
	readonly indexOf: ReadonlyMap<string, number>;
	readonly calls: readonly Call[];
}

export function transcriptOf(messages: readonly Message[], stored: Transcript["stored"]): Transcript {
	const indexOf = new Map<string, number>();
	const calls: Call[] = [];
	stored.forEach((one, index) => {
		if (one) indexOf.set(one.id, index);
		if (one?.call) calls.push(one.call);
	});
	return { messages, stored, indexOf, calls };
}

/** In the order in which Pi sends them. */
export function liveMessages(conversation: Conversation): StoredMessage[] {
	const stored = [...conversation.live.values()];
	const summary = stored.findIndex(({ message }) => message.role === "compactionSummary");
	return summary > 0 ? [...stored.splice(summary, 1), ...stored] : stored;
}

/** The usual case, and a quick one: the messages are the stored ones, one for one. */
function matchedInOrder(conversation: Conversation, messages: readonly Message[]): Transcript["stored"] | undefined {
	const live = liveMessages(conversation);
	let next = 0;
	const stored = messages.map((message) => (isSent(message) ? live[next++] : undefined));
	const agree = messages.every((message, index) => !stored[index] || isSameMessage(message, stored[index].message));
	return agree && next === live.length ? stored : undefined;
}

function matchedByIdentity(conversation: Conversation, messages: readonly Message[]): Transcript["stored"] {
	const alike = Map.groupBy(conversation.live.values(), ({ message }) => identityOf(message));
	const received = [...messages.entries()].filter(([, message]) => isSent(message));
	const stored = new Array<StoredMessage | undefined>(messages.length).fill(undefined);
	for (const [identity, places] of Map.groupBy(received, ([, message]) => identityOf(message))) {
		const equals = alike.get(identity);
		if (equals?.length === places.length) for (const [nth, [index]] of places.entries()) stored[index] = equals[nth];
	}
	return stored;
}

export function readTranscript(conversation: Conversation, messages: readonly Message[]): Transcript {
	return transcriptOf(messages, matchedInOrder(conversation, messages) ?? matchedByIdentity(conversation, messages));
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
	return contentTokens(asReceived(transcript, call).output) >= 0.9 * call.tokens;
}
