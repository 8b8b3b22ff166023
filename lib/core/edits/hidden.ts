// What a request shows that other extensions' hooks hide. It is recorded, since no later request may show it again.

import { isDeepStrictEqual } from "node:util";
import {
	type Args,
	imagesIn,
	isSent,
	type Message,
	stringsIn,
	textPart,
	textsOf,
	toolCallsOf,
} from "../base/messages.ts";
import type { Conversation } from "../conversation/conversation.ts";
import type { StoredMessage } from "../conversation/item.ts";
import type { Quotable, SentForm } from "../conversation/quotable.ts";
import { matchTranscript, Transcript } from "../conversation/transcript.ts";
import type { Hidden } from "./decision.ts";
import type { Edit } from "./edit.ts";
import type { Rendered } from "./render.ts";

interface Known {
	readonly conversation: Conversation;
	readonly quotable: Quotable;
}

/** A request as it leaves our hook. */
export interface Outgoing {
	/** Each message as we pass it on, under the id of the stored one in whose place it stands. */
	readonly given: readonly StoredMessage[];
	/** The messages that we took nothing quotable out of, each with the text that we added to it, such as its label. */
	readonly whole: ReadonlyMap<string, string>;
	/** Those in whose place stands a message of ours, such as a fold's digest. */
	readonly standIns: ReadonlySet<string>;
}

function textsIn(message: Message): string[] {
	if (message.role === "bashExecution") return [message.output];
	if (message.role === "branchSummary" || message.role === "compactionSummary") return [message.summary];
	return "content" in message ? textsOf(message.content ?? "") : [];
}

function textIn(message: Message): string {
	return textsIn(message).join("\n");
}

function argsIn(message: Message): Args[] {
	if (message.role === "bashExecution") return [{ command: message.command }];
	return message.role === "assistant" ? toolCallsOf(message).map((call) => call.arguments) : [];
}

function thinkingIn(message: Message): string[] {
	if (message.role !== "assistant") return [];
	return message.content.filter((part) => part.type === "thinking").map(({ thinking }) => thinking);
}

function hasImagesOf(sent: Message, known: Message): boolean {
	return imagesIn(known).every(({ data }) => imagesIn(sent).some((image) => image.data === data));
}

/** Text that a hook has only added to counts as whole, and so does a reply whose thinking it has left out altogether. */
function isWholeIn(sent: Message, known: Message): boolean {
	const [args, thinking] = [argsIn(sent), thinkingIn(sent)];
	return (
		holdsLines(textsIn(sent), textsIn(known)) &&
		hasImagesOf(sent, known) &&
		argsIn(known).every((one, position) => isDeepStrictEqual(one, args[position])) &&
		(thinking.length === 0 || thinkingIn(known).every((one) => thinking.includes(one)))
	);
}

/** Whether `texts` have each line of `known`, in their order. */
function holdsLines(texts: readonly string[], known: readonly string[]): boolean {
	if (known.every((one, at) => one === texts[at])) return true;
	const text = texts.join("\n");
	let from = 0;
	for (const line of known.flatMap((one) => one.split("\n")).map((one) => one.trim())) {
		const at = text.indexOf(line, from);
		if (at < 0) return false;
		from = at + line.length;
	}
	return true;
}

function wordsOf(message: Message): Set<string> {
	return new Set([textIn(message), ...stringsIn(argsIn(message))].join(" ").match(/[\p{L}\p{N}]+/gu));
}

/** A hook may write another mask in each request, so a form is recorded anew only if it loses more of the stored words. */
function hidesMore(stored: Message, known: Message, sent: Message): boolean {
	if (isWholeIn(sent, known)) return false;
	return known === stored || !wordsOf(known).intersection(wordsOf(stored)).isSubsetOf(wordsOf(sent));
}

/** The arguments keep the places of the stored calls, also where a hook has dropped one of them. */
function formOf(stored: Message, sent: Message): SentForm {
	const images = hasImagesOf(sent, stored);
	if (stored.role !== "assistant" || sent.role !== "assistant")
		return { text: textIn(sent), args: argsIn(sent), images };
	const byId = Map.groupBy(toolCallsOf(sent), ({ id }) => id);
	const args = toolCallsOf(stored).map(({ id }) => byId.get(id)?.shift()?.arguments ?? {});
	return { text: textIn(sent), args, images };
}

/**
 * The oldest messages, where a hook sends only the newest ones, with or without the first prompt and its answer. That hides nothing.
 * An extension that withdraws its own messages, and no others, does hide them.
 */
function outOfWindow(given: readonly StoredMessage[], isDropped: (one: StoredMessage) => boolean): Set<StoredMessage> {
	const start = given.findIndex(isDropped);
	const isHead = ({ message, step }: StoredMessage): boolean =>
		message.role !== "assistant" || (step === 1 && toolCallsOf(message).length === 0);
	if (start < 0 || !given.slice(0, start).every(isHead)) return new Set();
	const end = given.findIndex((one, at) => at > start && !isDropped(one));
	const oldest = given.slice(start, end < 0 ? undefined : end);
	return new Set(oldest.some(({ message }) => message.role !== "custom") ? oldest : []);
}

/** Those of the `given` messages that hooks have withheld from the model. */
function withheld({ conversation }: Known, given: readonly StoredMessage[], passed: Transcript): StoredMessage[] {
	if (passed.indexOf.size === given.length) return [];
	// A message that a hook has made anew, with another time or role or with more text, is still there.
	const keyOf = (message: Message): string => JSON.stringify([textIn(message), argsIn(message)]);
	const unmatched = passed.messages.filter((message, index) => !passed.stored[index] && isSent(message));
	const keys = new Set(unmatched.map(keyOf));
	const isRemade = (message: Message): boolean =>
		keys.has(keyOf(message)) || unmatched.some((one) => one.role === message.role && isWholeIn(one, message));
	const isDropped = ({ id, message }: StoredMessage): boolean => !passed.has(id) && !isRemade(message);
	const old = outOfWindow(given, isDropped);
	const wasSentBefore = (one: StoredMessage): boolean => old.has(one) && one.step < conversation.step;
	return given.filter((one) => !wasSentBefore(one) && isDropped(one));
}

/** `added` gives the text that we put after a message's own. It is undefined for one that is not to be compared, such as a stub. */
function decisionOn(
	{ conversation, quotable }: Known,
	dropped: readonly StoredMessage[],
	passed: Transcript,
	added: (id: string) => string | undefined,
): Hidden | undefined {
	const messages: Hidden["messages"] = dropped.filter(({ id }) => quotable.has(id)).map(({ id }) => ({ id }));
	for (const id of passed.indexOf.keys()) {
		const ours = added(id);
		if (ours === undefined) continue;
		const [stored, known, sent] = [conversation.all.get(id), quotable.message(id), passed.message(id)];
		if (!stored || !known || !sent || !hidesMore(stored.message, known, sent)) continue;
		const form = formOf(stored.message, sent);
		const text = ours && form.text.endsWith(ours) ? form.text.slice(0, -ours.length).replace(/\n$/, "") : form.text;
		messages.push({ id, sent: { ...form, text } });
	}
	return messages.length > 0 ? { kind: "hidden", messages } : undefined;
}

/**
 * What the hooks before ours hide, as far as that is news. `arrived` are the messages that ours got. Most of a long context
 * is folded, and that part is compared only at the start of a turn, since hooks are installed and set up between turns.
 */
export function hiddenBefore(known: Known, arrived: Transcript, isUnsent: (id: string) => boolean): Hidden | undefined {
	const { conversation } = known;
	const isMidRun = conversation.newest?.message.role === "toolResult";
	const dropped = withheld(known, conversation.liveMessages(), arrived);
	return decisionOn(known, dropped, arrived, (id) => (isMidRun && isUnsent(id) ? undefined : ""));
}

function hasLostOnlyThinking({ part }: Edit, rendered: Message, original: Message): boolean {
	return part === "thinking" && isDeepStrictEqual(argsIn(rendered), argsIn(original));
}

/** Notes how `request`, which is rendered from `arrived`, leaves our hook. */
export function outgoingOf(arrived: Transcript, request: readonly Rendered[]): Outgoing {
	const given: StoredMessage[] = [];
	const whole = new Map<string, string>();
	const standIns = new Set<string>();
	for (const [index, { message, edit, added = "" }] of request.entries()) {
		const [stored, original] = [arrived.stored[index], arrived.messages[index]];
		if (!stored || !original || !message) continue;
		given.push({ ...stored, message });
		if (message.role !== original.role) standIns.add(stored.id);
		else if (!edit || hasLostOnlyThinking(edit, message, original)) whole.set(stored.id, added);
	}
	return { given, whole, standIns };
}

/** What the hooks after ours hide, as far as that is news. They have made `messages` of the outgoing request. */
export function hiddenAfter(known: Known, outgoing: Outgoing, messages: readonly Message[]): Hidden | undefined {
	const { given, whole, standIns } = outgoing;
	const passed = matchTranscript(given, messages);
	const dropped = withheld(known, given, passed).filter(({ id }) => !standIns.has(id));
	return decisionOn(known, dropped, passed, (id) => whole.get(id));
}

/** What the very last hooks hide of the newest results. `resultOf` gives the text of a call's result as it is sent. */
export function hiddenLast(
	known: Known,
	{ given, whole }: Outgoing,
	resultOf: (toolCallId: string) => string | undefined,
): Hidden | undefined {
	const newest = given.slice(given.findLastIndex(({ message }) => message.role === "assistant"));
	const stored: StoredMessage[] = [];
	const messages: Message[] = [];
	for (const [toolCallId, [one, twin]] of Map.groupBy(newest, ({ call }) => call?.toolCallId)) {
		const text = toolCallId && !twin ? resultOf(toolCallId) : undefined;
		if (text === undefined || one?.message.role !== "toolResult") continue;
		stored.push(one);
		messages.push({ ...one.message, content: [textPart(text), ...imagesIn(known.quotable.message(one.id))] });
	}
	return decisionOn(known, [], new Transcript(messages, stored), (id) => whole.get(id));
}
