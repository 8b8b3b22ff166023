import { identityOf, type Message } from "../core/base/messages.ts";
import type { Conversation, StoredMessage } from "../core/conversation/conversation.ts";
import { liveMessages } from "../core/conversation/transcript.ts";
import { wordsIn } from "../core/edits/digest.ts";
import { stubOf } from "../core/edits/ledger.ts";
import type { PlanInput } from "../core/state/plan-input.ts";

/**
 * What other extensions do to the stored messages on their way out. A digest is sent in another role than what it
 * quotes, so their redactions would miss it: it may quote only what they are known to let through.
 */
export interface Received {
	/** The stored messages as they last reached us, for planning outside a request. */
	messages(conversation: Conversation): Message[];
	canQuote(stored: StoredMessage, isInRequest: boolean): boolean;
	/** Call it before the transcript's messages are changed. */
	noteArrival(input: PlanInput, request: readonly (Message | undefined)[]): void;
	/** `sent` is the request after every extension's `context` hook. */
	noteDeparture(sent: readonly Message[]): void;
}

export function trackReceived(): Received {
	// By the stored message, so that one which is replaced for good is not known any more. Null for one that was dropped.
	let arrived = new Map<Message, Message | null>();
	let watched = new Map<string, StoredMessage>();
	const untouched = new WeakSet<Message>();
	return {
		messages: (conversation) =>
			liveMessages(conversation).flatMap(({ message }) =>
				arrived.has(message) ? (arrived.get(message) ?? []) : message,
			),
		canQuote: ({ message }, isInRequest) =>
			message.role === "toolResult" ? untouched.has(message) : isInRequest || arrived.has(message),
		noteArrival({ branch, transcript, config }, request) {
			const { live } = branch.conversation;
			[arrived, watched] = [new Map(), new Map()];
			if (transcript.indexOf.size < live.size)
				for (const { id, message } of live.values()) if (!transcript.indexOf.has(id)) arrived.set(message, null);
			transcript.messages.forEach((message, index) => {
				const stored = transcript.stored[index];
				if (request[index]?.role !== message.role || !stored || stubOf(branch.ledger, stored.id)) return;
				arrived.set(stored.message, { ...message });
				if (stored.call && stored.call.tokens < config.strategies.agedOutput.minTokens)
					watched.set(identityOf(message), stored);
			});
		},
		noteDeparture(sent) {
			for (const message of watched.size > 0 ? sent : []) {
				const stored = watched.get(identityOf(message));
				if (stored) untouched[wordsIn(message).startsWith(wordsIn(stored.message)) ? "add" : "delete"](stored.message);
			}
		},
	};
}
