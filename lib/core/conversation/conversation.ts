import type { AssistantMessage, ToolCall } from "@earendil-works/pi-ai";
import { type Args, type Content, type Message, textPart, toolCallsOf } from "../base/messages.ts";
import { messageTokens } from "../base/tokens.ts";
import { type Call, callOf, labelNumber, signatureOf, USER_SHELL } from "./call.ts";
import type { Item, StoredMessage } from "./item.ts";
import { statusOfUsers } from "./outcome.ts";
import type { Folders } from "./paths.ts";

/** The type of the message with which `/dcp compress` asks the model. */
export const INVITATION = "pi-dcp-request";

export function isInvitation(message: Message): boolean {
	return message.role === "custom" && message.customType === INVITATION;
}

/** A point on the branch: how many replies and how many user messages came before it. */
export interface StepAndTurn {
	readonly step: number;
	readonly turn: number;
}

/** The conversation on one branch, as stored. */
export class Conversation implements StepAndTurn {
	readonly folders: Folders;
	readonly items: Item[] = [];
	/** Step N is at index N - 1. */
	readonly steps: Item[] = [];
	/** Every call, also those compacted away. Label `rN` is at index N - 1. */
	readonly calls: Call[] = [];
	/** Every message by its entry's id, and those that are still in Pi's context. */
	readonly all = new Map<string, StoredMessage>();
	readonly live = new Map<string, StoredMessage>();
	/** The step at which each turn began. */
	readonly turnStarts = [0];
	messagesSinceUser = 0;
	/** The user asked for a compression in this turn. */
	invited = false;
	newest?: StoredMessage;
	/** The last reply's calls that have no result yet, by their place in it. */
	#unanswered = new Map<number, ToolCall>();

	constructor(folders: Folders) {
		this.folders = folders;
	}

	get step(): number {
		return this.steps.length;
	}

	get turn(): number {
		return this.turnStarts.length - 1;
	}

	get lastReply(): (StoredMessage & { message: AssistantMessage }) | undefined {
		return this.steps.at(-1)?.first as Conversation["lastReply"];
	}

	itemOf(id: string): Item | undefined {
		const stored = this.all.get(id);
		return stored && this.items[stored.itemIndex];
	}

	isLive(id: string | undefined): boolean {
		return id !== undefined && this.live.has(id);
	}

	/** In the order in which Pi sends them. */
	liveMessages(): StoredMessage[] {
		const stored = [...this.live.values()];
		const summary = stored.findIndex(({ message }) => message.role === "compactionSummary");
		return summary > 0 ? [...stored.splice(summary, 1), ...stored] : stored;
	}

	add(id: string, message: Message): StoredMessage {
		if (message.role === "user") this.turnStarts.push(this.step);
		this.messagesSinceUser = message.role === "user" ? 0 : this.messagesSinceUser + 1;
		this.invited = message.role !== "user" && (this.invited || isInvitation(message));
		const call = this.#callEndedBy(id, message);
		if (call) this.calls.push(call);
		const itemIndex = message.role === "toolResult" ? (this.lastReply?.itemIndex ?? -1) : this.items.length;
		const step = message.role === "assistant" ? this.step + 1 : this.step;
		const stored = { id, message, tokens: messageTokens(message), step, itemIndex, call };
		const item: Item = { first: stored, results: [] };
		if (message.role === "toolResult") this.steps.at(-1)?.results.push(stored);
		else this.items.push(item);
		if (message.role === "assistant") {
			this.steps.push(item);
			this.#unanswered = new Map(toolCallsOf(message).entries());
		}
		this.all.set(id, stored);
		this.live.set(id, stored);
		this.newest = stored;
		return stored;
	}

	#callEndedBy(id: string, message: Message): Call | undefined {
		const where = { id, label: `r${this.calls.length + 1}`, step: this.step, turn: this.turn };
		if (message.role === "bashExecution") {
			const { command, output } = message;
			const status = statusOfUsers(message);
			const part = { id: "", name: USER_SHELL, arguments: { command } };
			return callOf(this.folders, { ...where, position: 0, status }, part, [textPart(output)], status !== undefined);
		}
		if (message.role !== "toolResult") return undefined;
		const answered = this.#unanswered.entries().find(([, { id }]) => id === message.toolCallId);
		if (!answered) return undefined;
		const [position, part] = answered;
		this.#unanswered.delete(position);
		const { content, isError, nestedCalls } = message;
		return callOf(
			this.folders,
			{ ...where, replyId: this.lastReply?.id, position },
			part,
			content,
			isError,
			nestedCalls,
		);
	}

	/** A compaction takes the messages that fail `stays` out of the context. They can still be recalled. */
	cut(stays: (stored: StoredMessage) => boolean): void {
		for (const stored of this.live.values()) if (!stays(stored)) this.live.delete(stored.id);
	}

	/** Another extension has replaced or removed a message for good, perhaps to redact it. We forget what it said. */
	replace(stored: StoredMessage, content: Content | undefined): void {
		if (content && !("content" in stored.message)) return;
		if (!content) this.live.delete(stored.id);
		const blank =
			stored.message.role === "bashExecution" ? { command: "", output: "" } : { summary: "", content: content ?? [] };
		const message = { ...stored.message, ...blank } as Message;
		stored.message = message;
		stored.tokens = messageTokens(message);
		this.#changeCall(stored, content ? stored.call?.args : {}, content ?? []);
		if (message.role !== "assistant") return;
		for (const result of this.items[stored.itemIndex]?.results ?? []) {
			this.#changeCall(result, toolCallsOf(message).find(({ id }) => id === result.call?.toolCallId)?.arguments);
		}
	}

	#changeCall(stored: StoredMessage, args: Args = {}, output?: Content): void {
		const was = stored.call;
		if (!was) return;
		const part = { id: was.toolCallId, name: was.tool, arguments: args };
		// What a script called repeats its code, so it is forgotten with that.
		const { message } = stored;
		const isSame = message.role === "toolResult" && signatureOf(was.tool, args) === was.signature;
		const nested = isSame ? message.nestedCalls : undefined;
		stored.call = callOf(this.folders, was, part, output ?? was.output, was.failed, nested);
		this.calls[this.calls.lastIndexOf(was)] = stored.call;
	}

	/** The calls that a provider's id or a label may mean. There are several where the provider reused the id. */
	find(reference: string): Call[] {
		const id = reference.trim();
		if (!id) return [];
		// OpenAI's Responses ids are stored as "call|item", and the model sees only the first half.
		const byId = this.calls.filter((call) => call.toolCallId === id || call.toolCallId.startsWith(`${id}|`));
		const labelled = this.calls[(labelNumber(id) ?? 0) - 1];
		return labelled && (byId.length === 0 || labelled.label === id) ? [labelled] : byId;
	}

	/** The step at which so many turns have passed, or infinity if they have not yet. `maxSteps` steps count as a turn. */
	stepAfterTurns({ step, turn }: StepAndTurn, turns: number, maxSteps: number): number {
		for (let passed = 0; passed < turns && step <= this.step; passed++) {
			const byUser = this.turnStarts[turn + 1] ?? Infinity;
			step = Math.min(byUser, step + (maxSteps || Infinity));
			if (step === byUser) turn++;
		}
		return step <= this.step ? step : Infinity;
	}
}
