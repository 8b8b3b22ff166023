// A stub, a digest or a recall is sent in another place than what it quotes, so another extension's redaction would
// miss it. Whatever we quote therefore comes from here.

import {
	type Args,
	type Content,
	hasParts,
	imagesIn,
	type Message,
	stringsIn,
	textPart,
	toolCallsOf,
} from "../base/messages.ts";
import type { Action } from "./action.ts";
import type { Call } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import { pathIn } from "./paths.ts";

/** What was left of a message after other extensions' hooks. */
export interface SentForm {
	readonly text: string;
	/** Those of each call in a reply, or the command of a `!` message. */
	readonly args: Record<string, unknown>[];
	/** Whether its images were all still there. */
	readonly images: boolean;
}

function inForm(message: Message, { text, args, images }: SentForm): Message {
	const words = text ? [textPart(text)] : [];
	if (message.role === "assistant") {
		const calls = toolCallsOf(message).map((call, position) => ({
			...call,
			arguments: (args[position] ?? {}) as Args,
		}));
		return { ...message, content: [...words, ...calls] };
	}
	if (message.role === "bashExecution") return { ...message, command: stringsIn(args).join(""), output: text };
	if (hasParts(message)) return { ...message, content: [...words, ...(images ? imagesIn(message) : [])] };
	return "summary" in message ? { ...message, summary: text } : message;
}

export function outputIn(result: Message | undefined): Content {
	if (result?.role === "bashExecution") return [textPart(result.output)];
	return result?.role === "toolResult" ? result.content : [];
}

function argumentsIn(source: Message | undefined, { position, toolCallId }: Call): Args {
	if (source?.role === "bashExecution") return { command: source.command };
	const part = source?.role === "assistant" ? toolCallsOf(source)[position] : undefined;
	return part?.id === toolCallId ? (part.arguments ?? {}) : {};
}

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

/** Every message of a branch, compacted ones too, less what other extensions have hidden of it. */
export class Quotable {
	readonly #stored: Conversation["all"];
	/** What is left of each message that has lost something. Undefined where nothing is. */
	readonly #left = new Map<string, Message | undefined>();

	constructor({ all }: Pick<Conversation, "all">) {
		this.#stored = all;
	}

	/** Without a form, all of the message is hidden. For an extension's message, so are the earlier ones of its type. */
	hide(id: string, form?: SentForm): void {
		const stored = this.#stored.get(id);
		if (!stored) return;
		const { message } = stored;
		this.#left.set(id, form && inForm(message, form));
		if (form || message.role !== "custom") return;
		for (const other of this.#stored.values()) {
			if (other.itemIndex >= stored.itemIndex) break;
			const isAlike = other.message.role === "custom" && other.message.customType === message.customType;
			if (isAlike) this.#left.set(other.id, undefined);
		}
	}

	/** A context edit has changed the message. What a hook would leave of its new text is not known. */
	noteEdit(id: string, isRemoved: boolean): void {
		if (isRemoved || this.#left.has(id)) this.#left.set(id, undefined);
	}

	has(id: string): boolean {
		return this.message(id) !== undefined;
	}

	message(id: string | undefined): Message | undefined {
		if (id === undefined) return undefined;
		return this.#left.has(id) ? this.#left.get(id) : this.#stored.get(id)?.message;
	}

	/**
	 * A call as these messages show it. Its arguments and its output are empty where they lack them, and its `path` is as
	 * it was written. `shows` and `changes` stay those of the stored call, so never quote them.
	 */
	callAsIn(call: Call): Call {
		const args = argumentsIn(this.message(call.replyId ?? call.id), call);
		const output = outputIn(this.message(call.id));
		const inner = call.inner.length > 0 ? limitedTo(stringsIn([args, output]).join("\n"), call.inner) : [];
		return { ...call, args, path: pathIn(args), output, inner };
	}
}
