import { type Message, sumOf } from "../base/messages.ts";
import { FRAME_TOKENS, hiddenTokens } from "../base/tokens.ts";
import type { Call } from "./call.ts";

/** A message that Pi sends, or sent before a compaction, with the id of its session entry. */
export interface StoredMessage {
	readonly id: string;
	message: Message;
	tokens: number;
	call: Call | undefined;
	readonly step: number;
	readonly itemIndex: number;
}

/**
 * A step, which is one reply with its tool results, or a message that stands alone, such as the user's. Providers take
 * a step whole or not at all, so a cut is legal between any two items, and nowhere else.
 */
export interface Item {
	readonly first: StoredMessage;
	readonly results: StoredMessage[];
}

export function isStep({ first }: Item): boolean {
	return first.message.role === "assistant";
}

export function callsIn({ first, results }: Item): Call[] {
	return first.call ? [first.call] : results.map(({ call }) => call).filter((call) => call !== undefined);
}

export function tokensIn({ first, results }: Item): number {
	return first.tokens + sumOf(results, ({ tokens }) => tokens);
}

/** The name by which `recall` knows the words of a reply or of the user. */
export function messageLabel({ itemIndex }: StoredMessage): string {
	return `m${itemIndex + 1}`;
}

function pisEstimate({ message, tokens }: StoredMessage): number {
	return tokens - FRAME_TOKENS - hiddenTokens(message);
}

/** Where to cut a list of messages so as to keep about the last `tokens`: never between a call and its result. */
export function cutKeeping(messages: readonly StoredMessage[], tokens: number, sizeOf = pisEstimate): number {
	let kept = 0;
	const at = messages.findLastIndex((stored) => {
		kept += sizeOf(stored);
		return kept >= tokens;
	});
	const startsItem = ({ message }: StoredMessage): boolean => message.role !== "toolResult";
	const next = messages.findIndex((stored, index) => index >= at && startsItem(stored));
	return next < 0 ? messages.findLastIndex(startsItem) : next;
}
