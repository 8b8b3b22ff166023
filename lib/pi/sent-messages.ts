import { identityOf, type Message, wordsIn } from "../core/base/messages.ts";
import type { Conversation } from "../core/conversation/conversation.ts";
import type { StoredMessage } from "../core/conversation/item.ts";
import type { Rendered } from "../core/edits/render.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";

/**
 * What other extensions do to the stored messages on their way out. A digest is sent in another role than what it
 * quotes, so their redactions would miss it: it may quote only what they are known to let through.
 */
export class SentMessages {
	/** By the stored message, so that one which is replaced for good is not known any more. Null for one that was dropped. */
	#arrived = new Map<Message, Message | null>();
	#watched = new Map<string, StoredMessage>();
	readonly #untouched = new WeakSet<Message>();

	/** The stored messages as they last reached us, for planning outside a request. */
	messages(conversation: Conversation): Message[] {
		const stored = conversation.liveMessages().map(({ message }) => message);
		return stored.flatMap((message) => (this.#arrived.has(message) ? (this.#arrived.get(message) ?? []) : message));
	}

	canQuote({ message }: StoredMessage, isInRequest: boolean): boolean {
		return message.role === "toolResult" ? this.#untouched.has(message) : isInRequest || this.#arrived.has(message);
	}

	/** Call it before the transcript's messages are changed. */
	noteArrival(input: PlanInput, request: readonly Rendered[]): void {
		const { transcript } = input;
		const { live } = input.conversation;
		const { minTokens } = input.config.strategies.agedOutput;
		this.#arrived = new Map();
		this.#watched = new Map();
		if (transcript.indexOf.size < live.size)
			for (const { id, message } of live.values()) if (!transcript.indexOf.has(id)) this.#arrived.set(message, null);
		transcript.messages.forEach((message, index) => {
			const stored = transcript.stored[index];
			const part = request[index]?.edit?.part;
			if (!stored || part === "steps" || part === "output") return;
			this.#arrived.set(stored.message, { ...message });
			if (stored.call && stored.call.tokens < minTokens) this.#watched.set(identityOf(message), stored);
		});
	}

	/** `sent` is the request after every extension's `context` hook. */
	noteDeparture(sent: readonly Message[]): void {
		for (const message of this.#watched.size > 0 ? sent : []) {
			const stored = this.#watched.get(identityOf(message))?.message;
			if (stored) this.#untouched[wordsIn(message).startsWith(wordsIn(stored)) ? "add" : "delete"](stored);
		}
	}
}
