import { AsyncLocalStorage } from "node:async_hooks";
import { getCurrentSystemMessage } from "@earendil-works/pi-ai";
import type { Extension, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { hasParts, identityOf, type Message, partsOf, wordsIn } from "../../core/base/messages.ts";
import type { Conversation } from "../../core/conversation/conversation.ts";
import type { StoredMessage } from "../../core/conversation/item.ts";
import { matchTranscript, Transcript, transcriptOf } from "../../core/conversation/transcript.ts";
import { isFolded, type Rendered } from "../../core/edits/render.ts";

/** How a stored message was last seen to leave. A message that was dropped on the way has no `sent`. */
interface Sighting {
	/** Its text at that time. A context edit puts another in its place. */
	readonly of: Message;
	readonly sent: Message | undefined;
}

/** Two messages of a hook's count as one if they differ only in their numbers, such as the time. */
const keyOf = (message: Message): string => wordsIn(message).replace(/\d+/g, "");

/** What hooks have put after the last of the `given` messages. A reply or a result there is one that they rewrote. */
function appendedTo(given: readonly Message[], passed: readonly Message[]): Message[] {
	const known = new Set(given.map(identityOf));
	const last = passed.findLastIndex((message) => known.has(identityOf(message)));
	return last < 0 ? [] : passed.slice(last + 1).filter(({ role }) => role === "user" || role === "custom");
}

/**
 * What other extensions' `context` hooks do to the stored messages. A stub or a digest is sent in another place than
 * what it quotes, so their redactions would miss it: it may quote only what they are known to let through.
 */
export class Neighbours {
	#runner?: ExtensionRunner;
	readonly #sightings = new Map<StoredMessage, Sighting>();
	/** The messages of the request that is on its way, each with the number of its own parts. Ours follow those. */
	#leaving = new Map<StoredMessage, number>();
	/** What the hooks added when they were asked, by `keyOf`. A hook may add a message only once, so it is still owed. */
	readonly #owed = new Map<string, Message>();
	/** Whatever a hook starts inherits this, even a whole run, so it says whether the hooks have answered by now. */
	readonly #question = new AsyncLocalStorage<{ isOpen: boolean }>();

	useRunner(runner: ExtensionRunner): void {
		this.#runner = runner;
	}

	/** Whether any extension but us may change a request's messages. */
	get haveHooks(): boolean {
		const extensions: Extension[] | undefined = this.#runner && Reflect.get(this.#runner, "extensions");
		const isHooked = ({ handlers }: Extension): boolean =>
			handlers.has("context") || handlers.has("context_with_system");
		return extensions?.filter(isHooked).length !== 1;
	}

	/** Our own hooks are being called by `ask`, and must do nothing. */
	get areBeingAsked(): boolean {
		return this.#question.getStore()?.isOpen === true;
	}

	/** Passes messages through the other extensions' hooks, with no request. As in one, the system message is first. */
	async ask(messages: readonly Message[]): Promise<readonly Message[]> {
		const runner = this.#runner;
		if (!runner || !this.haveHooks) return messages;
		const ctx = runner.createContext();
		const system: Message = getCurrentSystemMessage(ctx.sessionManager.buildSessionProjection().messages) ?? {
			role: "system",
			content: ctx.getSystemPrompt(),
			timestamp: Date.now(),
		};
		const question = { isOpen: true };
		try {
			return await this.#question.run(question, () => runner.emitContext([system, ...messages]));
		} finally {
			question.isOpen = false;
		}
	}

	/** All the messages of a branch, compacted ones too, as the other extensions would let them through now. */
	async quotable(conversation: Conversation): Promise<Transcript> {
		const stored = conversation.unremoved();
		if (!this.haveHooks) return transcriptOf(stored);
		const messages = stored.map(({ message }) => message);
		const passed = await this.ask(messages);
		for (const added of appendedTo(messages, passed)) this.#owed.set(keyOf(added), added);
		return matchTranscript(stored, passed);
	}

	/** What the hooks added for no request, and have not added again to this one. Each is returned once. */
	takeOwed(request: readonly Message[]): Message[] {
		if (this.#owed.size === 0) return [];
		for (const message of request) this.#owed.delete(keyOf(message));
		const owed = [...this.#owed.values()];
		this.#owed.clear();
		return owed;
	}

	#sightingOf(stored: StoredMessage): Sighting | undefined {
		const sighting = this.#sightings.get(stored);
		return sighting?.of === stored.message ? sighting : undefined;
	}

	/** The messages that were seen to leave, as they left. Undefined where no hook can change them. */
	sent(): Transcript | undefined {
		if (!this.haveHooks) return undefined;
		const stored = [...this.#sightings.keys()].filter((one) => this.#sightingOf(one)?.sent);
		return new Transcript(
			stored.flatMap((one) => this.#sightingOf(one)?.sent ?? []),
			stored,
		);
	}

	/** The context as the next request will probably have it, for planning outside a request. */
	expected(conversation: Conversation): Message[] | undefined {
		if (!this.haveHooks) return undefined;
		return conversation
			.liveMessages()
			.flatMap((stored) => (this.#sightingOf(stored) ?? { sent: stored.message }).sent ?? []);
	}

	/** Call it before the transcript's messages are changed. */
	noteArrival(conversation: Conversation, transcript: Transcript, request: readonly Rendered[]): void {
		this.#leaving = new Map();
		if (!this.haveHooks) return;
		for (const stored of this.#sightings.keys())
			if (conversation.live.get(stored.id) !== stored) this.#sightings.delete(stored);
		for (const stored of conversation.liveMessages()) {
			const index = transcript.indexOf.get(stored.id) ?? -1;
			const [arrived, rendered] = [transcript.messages[index], request[index]];
			if (!arrived || !rendered) this.#sightings.set(stored, { of: stored.message, sent: undefined });
			else if (isFolded(rendered)) this.#sightings.delete(stored);
			else if (!hasParts(arrived)) this.#leaving.set(stored, Infinity);
			// A stub tells nothing of the output, so its last sighting stays.
			else if (!rendered.edit) this.#leaving.set(stored, partsOf(arrived.content).length);
		}
	}

	/** `messages` are the request after all extensions' hooks. */
	noteDeparture(messages: readonly Message[]): void {
		if (this.areBeingAsked || this.#leaving.size === 0) return;
		const left = matchTranscript([...this.#leaving.keys()], messages);
		for (const [stored, parts] of this.#leaving) {
			const message = left.message(stored.id);
			const sent =
				message && hasParts(message) ? { ...message, content: partsOf(message.content).slice(0, parts) } : message;
			if (sent) this.#sightings.set(stored, { of: stored.message, sent });
			else this.#sightings.delete(stored);
		}
	}
}
