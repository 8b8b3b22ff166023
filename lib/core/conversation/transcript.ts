import {
	type Content,
	identityOf,
	isSameMessage,
	isSent,
	type Message,
	stringsIn,
	textPart,
	toolCallsOf,
} from "../base/messages.ts";
import { contentTokens } from "../base/tokens.ts";
import type { Action } from "./action.ts";
import type { Call } from "./call.ts";
import type { StoredMessage } from "./item.ts";
import { pathIn } from "./paths.ts";

type Matched = readonly (StoredMessage | undefined)[];

/**
 * Pi never sends the arguments of a script's calls, so no extension redacts them, and a script may have taken them from
 * a secret. Only those stay that the `sent` text has, as they are or as JSON.
 */
function limitedTo(sent: string, actions: readonly Action[]): Action[] {
	const isKnown = (text: string): boolean => sent.includes(text) || sent.includes(JSON.stringify(text));
	return actions.map((action) => {
		const args = Object.fromEntries(Object.entries(action.args).filter(([, value]) => stringsIn(value).every(isKnown)));
		return { ...action, args, path: pathIn(args) };
	});
}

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

	/** A stored message as it reached us. */
	message(id = ""): Message | undefined {
		return this.messages[this.indexOf.get(id) ?? -1];
	}

	#outputOf({ id }: Call): Content {
		const result = this.message(id);
		if (result?.role === "bashExecution") return [textPart(result.output)];
		return result?.role === "toolResult" ? result.content : [];
	}

	/**
	 * A call as these messages show it, for quoting. Its arguments and its output are empty where they lack them, and its
	 * `path` is as it was written. `shows` and `changes` stay those of the stored call, so never quote them.
	 */
	callAsIn(call: Call): Call {
		const source = this.message(call.replyId ?? call.id);
		const part = source?.role === "assistant" ? toolCallsOf(source)[call.position] : undefined;
		const given = part?.id === call.toolCallId ? part.arguments : undefined;
		const args = source?.role === "bashExecution" ? { command: source.command } : (given ?? {});
		const output = this.#outputOf(call);
		const inner = call.inner.length > 0 ? limitedTo(stringsIn([args, output]).join("\n"), call.inner) : [];
		return { ...call, args, path: pathIn(args), output, inner };
	}

	/** A result that another extension has cut down cannot stand in for an older one. */
	arrivedWhole(call: Call): boolean {
		return contentTokens(this.#outputOf(call)) >= 0.9 * call.tokens;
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

/** The transcript of stored messages that nobody has changed. */
export function transcriptOf(stored: readonly StoredMessage[]): Transcript {
	return new Transcript(
		stored.map(({ message }) => message),
		stored,
	);
}
