import { identityOf, isSameMessage, isSent, type Message } from "../base/messages.ts";
import { contentTokens } from "../base/tokens.ts";
import type { Call } from "./call.ts";
import type { StoredMessage } from "./item.ts";
import { outputIn, type Quotable } from "./quotable.ts";

type Matched = readonly (StoredMessage | undefined)[];

/** The messages we get, matched with the stored ones. Other extensions may have added, dropped or rewritten some. */
export class Transcript {
	readonly messages: readonly Message[];
	/** The stored message at each index. A message that cannot be told for certain has none, and is left alone. */
	readonly stored: Matched;
	readonly indexOf = new Map<string, number>();
	/** The calls that are still in Pi's context, folded ones too. */
	readonly liveCalls: Call[] = [];

	constructor(messages: readonly Message[], stored: Matched) {
		this.messages = messages;
		this.stored = stored;
		stored.forEach((one, index) => {
			if (one) this.indexOf.set(one.id, index);
			if (one?.call) this.liveCalls.push(one.call);
		});
	}

	has(id: string | undefined): boolean {
		return id !== undefined && this.indexOf.has(id);
	}

	/** Throws for a message that is not in the request. */
	positionOf(id: string): number {
		const index = this.indexOf.get(id);
		if (index === undefined) throw new Error(`the request has no message ${id}`);
		return index;
	}

	/** A stored message as it reached us, if it did. */
	message(id: string): Message | undefined {
		const index = this.indexOf.get(id);
		return index === undefined ? undefined : this.messages[index];
	}

	/** A result that another extension has cut down cannot stand in for an older one. */
	arrivedWhole(call: Call): boolean {
		return contentTokens(outputIn(this.message(call.id))) >= 0.9 * call.tokens;
	}
}

/** The usual case, and a quick one: the messages are the stored ones, one for one. */
function matchedInOrder(live: readonly StoredMessage[], messages: readonly Message[]): Matched | undefined {
	let next = 0;
	const stored = messages.map((message) => (isSent(message) ? live[next++] : undefined));
	const agree = messages.every((message, index) => !stored[index] || isSameMessage(message, stored[index].message));
	return agree && next === live.length ? stored : undefined;
}

function matchedByIdentity(live: readonly StoredMessage[], messages: readonly Message[]): Matched {
	const alike = Map.groupBy(live, ({ message }) => identityOf(message));
	const received = [...messages.entries()].filter(([, message]) => isSent(message));
	const stored = new Array<StoredMessage | undefined>(messages.length).fill(undefined);
	for (const [identity, places] of Map.groupBy(received, ([, message]) => identityOf(message))) {
		const equals = alike.get(identity);
		if (equals?.length === places.length) for (const [nth, [index]] of places.entries()) stored[index] = equals[nth];
	}
	return stored;
}

/** `messages` are what other extensions have made of the `stored` ones. */
export function matchTranscript(stored: readonly StoredMessage[], messages: readonly Message[]): Transcript {
	return new Transcript(messages, matchedInOrder(stored, messages) ?? matchedByIdentity(stored, messages));
}

/** The transcript of stored messages, less what other extensions are known to hide. */
export function transcriptOf(stored: readonly StoredMessage[], quotable: Quotable): Transcript {
	const messages: Message[] = [];
	const matched: StoredMessage[] = [];
	for (const one of stored) {
		const message = quotable.message(one.id);
		if (!message) continue;
		messages.push(message);
		matched.push(one);
	}
	return new Transcript(messages, matched);
}
