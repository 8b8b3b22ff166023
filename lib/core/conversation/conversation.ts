import type { ToolCall } from "@earendil-works/pi-ai";
import { type Content, type Message, textPart, toolCallsOf } from "../base/messages.ts";
import { contentTokens, FRAME_TOKENS, hiddenTokens, messageTokens } from "../base/tokens.ts";
import { type Call, labelNumber, signatureOf, USER_SHELL } from "./call.ts";
import { filesOf } from "./files.ts";
import { type Place, pathIn, resolvePath } from "./paths.ts";

/** The type of the message with which `/dcp compress` asks the model. */
export const INVITATION = "pi-dcp-request";

export function isInvitation(message: Message): boolean {
	return message.role === "custom" && message.customType === INVITATION;
}

/** A message that Pi sends, or sent before a compaction, with the id of its session entry. */
export interface StoredMessage {
	readonly id: string;
	readonly message: Message;
	readonly tokens: number;
	readonly step: number;
	/** The index of its item. */
	readonly place: number;
	readonly call: Call | undefined;
}

/** One reply with its tool results. Providers take a step whole or not at all. */
export interface Step {
	readonly reply: StoredMessage;
	readonly results: StoredMessage[];
	/** The reply's calls that have no result, by their place in it. */
	readonly unanswered: Map<number, ToolCall>;
}

/** A step, or a message that stands alone, such as the user's. A cut is legal between any two items, and nowhere else. */
export type Item = Step | StoredMessage;

export function messagesIn(item: Item): StoredMessage[] {
	return "reply" in item ? [item.reply, ...item.results] : [item];
}

export function callsIn(item: Item): Call[] {
	return messagesIn(item).flatMap(({ call }) => call ?? []);
}

/** A point on the branch: how many replies and how many user messages came before it. */
export interface Moment {
	readonly step: number;
	readonly turn: number;
}

/** The conversation on one branch, as stored. */
export interface Conversation {
	readonly place: Place;
	readonly items: Item[];
	/** Step N is at index N - 1. */
	readonly steps: Step[];
	/** Every call, also those compacted away. Label `rN` is at index N - 1. */
	readonly calls: Call[];
	/** Every message by its entry's id, and those that are still in Pi's context. */
	readonly all: Map<string, StoredMessage>;
	readonly live: Map<string, StoredMessage>;
	/** The step at which each turn began. */
	readonly turnStarts: number[];
	step: number;
	turn: number;
	messagesSinceUser: number;
	/** The user asked for a compression in this turn. */
	invited: boolean;
	newest: StoredMessage | undefined;
}

export function emptyConversation(place: Place): Conversation {
	return {
		place,
		items: [],
		steps: [],
		calls: [],
		all: new Map(),
		live: new Map(),
		turnStarts: [0],
		step: 0,
		turn: 0,
		messagesSinceUser: 0,
		invited: false,
		newest: undefined,
	};
}

type CallSource = Pick<Call, "toolCallId" | "replyId" | "position" | "tool" | "args" | "output" | "failed">;

function sourceOf(conversation: Conversation, message: Message): CallSource | undefined {
	if (message.role === "bashExecution") {
		const { command, output, exitCode, cancelled } = message;
		const shell = { toolCallId: "", replyId: undefined, position: 0, tool: USER_SHELL };
		return { ...shell, args: { command }, output: [textPart(output)], failed: Boolean(exitCode) || cancelled };
	}
	const step = conversation.steps.at(-1);
	if (message.role !== "toolResult" || !step) return undefined;
	const { reply, unanswered } = step;
	for (const [position, { id, name, arguments: args }] of unanswered) {
		if (id !== message.toolCallId) continue;
		unanswered.delete(position);
		const { content: output, isError: failed } = message;
		return { toolCallId: id, replyId: reply.id, position, tool: name, args: args ?? {}, output, failed };
	}
	return undefined;
}

function callOf({ place }: Conversation, call: CallSource & Pick<Call, "id" | "label" | "step" | "turn">): Call {
	const { tool, args, output, failed } = call;
	const path = pathIn(args);
	return {
		...call,
		...filesOf(tool, args, failed, place),
		signature: signatureOf(tool, args),
		path: path && resolvePath(path, place),
		tokens: contentTokens(output),
	};
}

function addToItems({ items, steps }: Conversation, stored: StoredMessage): void {
	const { message } = stored;
	if (message.role === "assistant") {
		const step = { reply: stored, results: [], unanswered: new Map(toolCallsOf(message).entries()) };
		steps.push(step);
		items.push(step);
	} else if (message.role === "toolResult") steps.at(-1)?.results.push(stored);
	else items.push(stored);
}

export function addMessage(conversation: Conversation, id: string, message: Message): StoredMessage {
	conversation.messagesSinceUser++;
	if (message.role === "assistant") {
		conversation.step++;
	} else if (message.role === "user") {
		conversation.turn++;
		conversation.turnStarts.push(conversation.step);
		conversation.messagesSinceUser = 0;
		conversation.invited = false;
	} else if (isInvitation(message)) {
		conversation.invited = true;
	}
	const { step, turn } = conversation;
	const source = sourceOf(conversation, message);
	const call =
		source && callOf(conversation, { id, label: `r${conversation.calls.length + 1}`, step, turn, ...source });
	if (call) conversation.calls.push(call);
	const place = message.role === "toolResult" ? (lastReply(conversation)?.place ?? 0) : conversation.items.length;
	const stored = { id, message, tokens: messageTokens(message), step, place, call };
	conversation.newest = stored;
	conversation.all.set(id, stored);
	conversation.live.set(id, stored);
	addToItems(conversation, stored);
	return stored;
}

function changeCall(conversation: Conversation, stored: StoredMessage, change: Partial<CallSource>): void {
	if (!stored.call) return;
	const call = callOf(conversation, { ...stored.call, ...change });
	conversation.calls[conversation.calls.lastIndexOf(stored.call)] = call;
	Object.assign(stored, { call });
}

/** Another extension has replaced or removed a message for good, perhaps to redact it. We forget what it said. */
export function replaceMessage(conversation: Conversation, stored: StoredMessage, content: Content | undefined): void {
	const was = stored.message;
	const message = (
		was.role === "bashExecution" ? { ...was, command: "", output: "" } : { ...was, summary: "", content: content ?? [] }
	) as Message;
	if (content && !("content" in was)) return;
	if (!content) conversation.live.delete(stored.id);
	Object.assign(stored, { message, tokens: messageTokens(message) });
	changeCall(conversation, stored, { output: content ?? [], ...(!content && { args: {} }) });
	if (message.role !== "assistant") return;
	for (const result of stepOf(conversation, stored)?.results ?? []) {
		const part = toolCallsOf(message).find(({ id }) => id === result.call?.toolCallId);
		changeCall(conversation, result, { args: part?.arguments ?? {} });
	}
}

/** The step that a reply or a result belongs to. */
export function stepOf({ steps }: Conversation, { message, step }: StoredMessage): Step | undefined {
	return message.role === "assistant" || message.role === "toolResult" ? steps[step - 1] : undefined;
}

/** Takes messages out of the context. Their calls can still be recalled. */
export function retire({ live }: Conversation, isGone: (stored: StoredMessage) => boolean): void {
	for (const stored of live.values()) if (isGone(stored)) live.delete(stored.id);
}

export function lastReply({ steps }: Conversation): StoredMessage | undefined {
	return steps.at(-1)?.reply;
}

/** The calls that a provider's id or a label may mean. There are several where the provider reused the id. */
export function findCalls(conversation: Conversation, reference: string): Call[] {
	const id = reference.trim();
	if (!id) return [];
	// OpenAI's Responses ids are stored as "call|item", and the model sees only the first half.
	const byId = conversation.calls.filter((call) => call.toolCallId === id || call.toolCallId.startsWith(`${id}|`));
	const labelled = conversation.calls[(labelNumber(id) ?? 0) - 1];
	return labelled && (byId.length === 0 || labelled.label === id) ? [labelled] : byId;
}

/**
 * The step at which `turns` turns have passed since `from`, or infinity if they have not yet.
 * `maxSteps` steps with no user message count as a turn.
 */
export function stepAfterTurns(conversation: Conversation, from: Moment, turns: number, maxSteps: number): number {
	let { step, turn } = from;
	for (let passed = 0; passed < turns && step <= conversation.step; passed++) {
		const byUser = conversation.turnStarts[turn + 1] ?? Infinity;
		step = Math.min(byUser, step + (maxSteps || Infinity));
		if (step === byUser) turn++;
	}
	return step <= conversation.step ? step : Infinity;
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

/** The name by which `recall` knows the words of a reply or of the user. */
export function messageLabel({ place }: StoredMessage): string {
	return `m${place + 1}`;
}
