import type { ToolCall } from "@earendil-works/pi-ai";
import { type Call, labelNumber, type Place, pathOf, signatureOf, USER_SHELL } from "./call.ts";
import {
	type Content,
	contentTokens,
	identityOf,
	type Message,
	messageTokens,
	textPart,
	toolCallsOf,
} from "./messages.ts";

/** The type of the message with which `/dcp compress` asks the model. */
export const INVITATION = "pi-dcp-request";

/** A stored message that Pi sends, or sent before a compaction. */
export interface Slot {
	readonly id: string;
	readonly message: Message;
	readonly tokens: number;
	readonly step: number;
	readonly call: Call | undefined;
}

/** A point on the branch: how many replies and how many user messages came before it. */
export interface Moment {
	readonly step: number;
	readonly turn: number;
}

/** The conversation on one branch, as stored. */
export interface History {
	readonly place: Place;
	/** Every call, also those compacted away. Label `rN` is at index N - 1. */
	readonly calls: Call[];
	/** What is still in Pi's context, by entry id, and the same by `identityOf`. */
	readonly live: Map<string, Slot>;
	readonly byIdentity: Map<string, Slot[]>;
	/** The step at which each turn began. */
	readonly turnStarts: number[];
	step: number;
	turn: number;
	messagesSinceUser: number;
	/** The user asked for a compression in this turn. */
	invited: boolean;
	newest: Slot | undefined;
	lastReply: { id: string; unanswered: Map<number, ToolCall> } | undefined;
}

export function emptyHistory(place: Place): History {
	return {
		place,
		calls: [],
		live: new Map(),
		byIdentity: new Map(),
		turnStarts: [0],
		step: 0,
		turn: 0,
		messagesSinceUser: 0,
		invited: false,
		newest: undefined,
		lastReply: undefined,
	};
}

type CallSource = Pick<Call, "toolCallId" | "replyId" | "position" | "tool" | "args" | "output" | "failed">;

function sourceOf(history: History, message: Message): CallSource | undefined {
	if (message.role === "bashExecution") {
		const { command, output, exitCode, cancelled } = message;
		const shell = { toolCallId: "", replyId: undefined, position: 0, tool: USER_SHELL };
		return { ...shell, args: { command }, output: [textPart(output)], failed: Boolean(exitCode) || cancelled };
	}
	if (message.role !== "toolResult" || !history.lastReply) return undefined;
	const { id: replyId, unanswered } = history.lastReply;
	for (const [position, { id, name, arguments: args }] of unanswered) {
		if (id !== message.toolCallId) continue;
		unanswered.delete(position);
		const { content: output, isError: failed } = message;
		return { toolCallId: id, replyId, position, tool: name, args: args ?? {}, output, failed };
	}
	return undefined;
}

function index(history: History, slot: Slot): void {
	const identity = identityOf(slot.message);
	const equals = history.byIdentity.get(identity);
	if (equals) equals.push(slot);
	else history.byIdentity.set(identity, [slot]);
	history.live.set(slot.id, slot);
}

export function addMessage(history: History, id: string, message: Message): Slot {
	history.messagesSinceUser++;
	if (message.role === "assistant") {
		history.step++;
		history.lastReply = { id, unanswered: new Map(toolCallsOf(message).entries()) };
	} else if (message.role === "user") {
		history.turn++;
		history.turnStarts.push(history.step);
		history.messagesSinceUser = 0;
		history.invited = false;
	} else if (message.role === "custom" && message.customType === INVITATION) {
		history.invited = true;
	}
	const { step, turn } = history;
	const source = sourceOf(history, message);
	const call = source && {
		id,
		label: `r${history.calls.length + 1}`,
		signature: signatureOf(source.tool, source.args),
		path: pathOf(source.args, history.place),
		tokens: contentTokens(source.output),
		step,
		turn,
		...source,
	};
	if (call) history.calls.push(call);
	history.newest = { id, message, tokens: messageTokens(message), step, call };
	index(history, history.newest);
	return history.newest;
}

/** Another extension has replaced a result for good, perhaps to redact it, so that is now its original. */
export function editResult(history: History, id: string, output: Content): void {
	const slot = history.live.get(id);
	if (!slot?.call || slot.message.role !== "toolResult") return;
	const call = { ...slot.call, output, tokens: contentTokens(output) };
	const message = { ...slot.message, content: output };
	history.calls[history.calls.lastIndexOf(slot.call)] = call;
	Object.assign(slot, { call, message, tokens: messageTokens(message) });
}

/** Takes messages out of the context. Their calls can still be recalled. */
export function retire(history: History, isGone: (slot: Slot) => boolean): void {
	const kept = [...history.live.values()].filter((slot) => !isGone(slot));
	history.live.clear();
	history.byIdentity.clear();
	for (const slot of kept) index(history, slot);
}

/** The calls that a provider's id or a label may mean. There are several where the provider reused the id. */
export function findCalls(history: History, reference: string): Call[] {
	const id = reference.trim();
	if (!id) return [];
	// OpenAI's Responses ids are stored as "call|item", and the model sees only the first half.
	const byId = history.calls.filter((call) => call.toolCallId === id || call.toolCallId.startsWith(`${id}|`));
	const labelled = history.calls[(labelNumber(id) ?? 0) - 1];
	return labelled && (byId.length === 0 || labelled.label === id) ? [labelled] : byId;
}

/**
 * The step at which `turns` turns have passed since `from`, or infinity if they have not yet.
 * `maxSteps` steps with no user message count as a turn.
 */
export function stepAfterTurns(history: History, from: Moment, turns: number, maxSteps: number): number {
	let { step, turn } = from;
	for (let passed = 0; passed < turns && step <= history.step; passed++) {
		const byUser = history.turnStarts[turn + 1] ?? Infinity;
		step = Math.min(byUser, step + (maxSteps || Infinity));
		if (step === byUser) turn++;
	}
	return step <= history.step ? step : Infinity;
}
