// The only code that changes the text of a message. Every size and price is measured on what it returns.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
	hasParts,
	hasThinking,
	imagesIn,
	type Message,
	partsOf,
	sumOf,
	textPart,
	toolCallsOf,
	withoutThinking,
} from "../base/messages.ts";
import { messageTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import type { Item, StoredMessage } from "../conversation/item.ts";
import type { Transcript } from "../conversation/transcript.ts";
import { asAnswered } from "../model/bound-replies.ts";
import type { Carry, Cause, Compression } from "./decision.ts";
import { type Edit, type EditsById, indexEdits } from "./edit.ts";
import type { Ledger } from "./ledger.ts";
import { beforeCutMark, labelFor } from "./stubs.ts";

/** All that a request is rendered from. */
export interface RenderInput {
	readonly conversation: Conversation;
	readonly ledger: Ledger;
	/** Whether the route answers 400 to this reply's thinking once the text before it has changed. */
	readonly refusesStaleThinking: (reply: AssistantMessage) => boolean;
}

/** One message of a request, and the edit that took something out of it. */
export interface Rendered {
	/** Undefined for a message that a digest before it stands for. */
	readonly message: Message | undefined;
	readonly edit?: Edit;
	/** The lines that we put after its text, such as its label. */
	readonly added?: string;
}

/** The field that tells a fold's digest from a message of the user's, also after other extensions have copied it. */
export const FOLD_FLAG = "isPiDcpFold";
/** The type of the message that holds a compaction's summary together with pinned results. */
export const CARRYING_SUMMARY = "pi-dcp-compacted";

/** Stands for leaving out thinking that a rewrite has made stale, which no decision names. */
const STALE_THINKING: Edit = { part: "thinking", ids: [], replacement: null, cause: "fold" };

/** One request that is being rendered. */
interface Draft extends RenderInput {
	/** The stored messages that it holds. Another extension may have dropped some. */
	readonly present: Pick<ReadonlySet<string>, "has">;
	/** Edits that are only being tried out. */
	readonly proposed: EditsById | undefined;
	/** Whether edits are applied. A what-if applies them even before our first request in a session. */
	readonly isActive: boolean;
}

/** Without a transcript, it holds all that is in Pi's context. */
function draftOf(source: RenderInput, transcript?: Transcript, edits?: readonly Edit[]): Draft {
	const { conversation, ledger, refusesStaleThinking } = source;
	const present = transcript?.indexOf ?? conversation.live;
	const isActive = ledger.isActive || edits !== undefined;
	return { conversation, ledger, refusesStaleThinking, present, isActive, proposed: edits && indexEdits(edits) };
}

/** A cut must keep the keys and types of the arguments, and must not bring back what a neighbour has redacted. */
function isCutOf(cut: unknown, whole: unknown): boolean {
	if (typeof cut === "string") return typeof whole === "string" && whole.startsWith(beforeCutMark(cut));
	if (!cut || !whole || typeof cut !== "object" || typeof whole !== "object") return cut === whole;
	const parts = new Map(Object.entries(whole));
	return (
		Array.isArray(cut) === Array.isArray(whole) &&
		Object.keys(cut).length === parts.size &&
		Object.entries(cut).every(([key, value]) => isCutOf(value, parts.get(key)))
	);
}

/** The fold that takes a step out of the request. A step that is pinned, or that we cannot see whole, stays. */
function foldOf({ ledger, present, proposed, isActive }: Draft, item: Item | undefined): Edit<"steps"> | undefined {
	if (item?.first.message.role !== "assistant" || !isActive) return undefined;
	const fold = ledger.editOn(item.first.id, "steps", proposed);
	const stays = ({ id, call }: StoredMessage): boolean =>
		!present.has(id) || ledger.pinned.has(id) || Boolean(call?.isNeverPruned);
	return fold && present.has(item.first.id) && !item.results.some(stays) ? fold : undefined;
}

/** The first reply of a run of folded steps becomes their digest, and the other messages nothing. */
function digestAt(draft: Draft, { itemIndex, message }: StoredMessage, fold: Edit<"steps">): Message | undefined {
	const { items } = draft.conversation;
	if (message.role !== "assistant" || foldOf(draft, items[itemIndex - 1]) === fold) return undefined;
	const lines = [fold.replacement.opening];
	for (let item = items[itemIndex]; item && foldOf(draft, item) === fold; item = items[item.first.itemIndex + 1]) {
		lines.push(fold.replacement.texts.get(item.first.id) as string);
	}
	const flag = { [FOLD_FLAG]: true };
	return { role: "user", content: [textPart(lines.join("\n"))], timestamp: message.timestamp, ...flag };
}

function withInputs(draft: Draft, { itemIndex }: StoredMessage, reply: AssistantMessage): Rendered {
	let { content } = reply;
	let applied: Edit | undefined;
	for (const { call } of draft.conversation.items[itemIndex]?.results ?? []) {
		if (!call?.failed) continue;
		const edit = draft.ledger.editOn(call.id, "input", draft.proposed);
		const part = toolCallsOf(reply)[call.position];
		if (!edit || part?.id !== call.toolCallId || !isCutOf(edit.replacement, part.arguments)) continue;
		content = content.with(reply.content.indexOf(part), { ...part, arguments: structuredClone(edit.replacement) });
		applied = edit;
	}
	return applied ? { message: { ...reply, content }, edit: applied } : { message: reply };
}

/**
 * Where the route refuses stale thinking, all from before the last rewrite is left out. Thinking that has gone stays
 * gone even while we are off, since the blocks after it were made without it.
 */
function thinkingEdit(draft: Draft, { id, step }: StoredMessage, reply: AssistantMessage): Edit | undefined {
	const { ledger, proposed } = draft;
	if (!hasThinking(reply)) return undefined;
	if (step <= ledger.lastRewrite && draft.refusesStaleThinking(reply)) return STALE_THINKING;
	return ledger.editOn(id, "thinking", proposed);
}

function renderReply(draft: Draft, stored: StoredMessage, reply: AssistantMessage): Rendered {
	const thinking = thinkingEdit(draft, stored, reply);
	const message = thinking ? withoutThinking(reply) : reply;
	const cut = draft.isActive ? withInputs(draft, stored, message) : { message };
	return thinking ? { message: cut.message, edit: thinking } : cut;
}

/** A summary lives in the arguments of its `compress` call. Should that call be gone, a covered result carries it. */
function straySummaries({ ledger, present }: Draft, id: string): string[] {
	const isStray = ({ number, replyId = "", stubs }: Compression): boolean =>
		!ledger.undone.has(number) && !present.has(replyId) && stubs.find((stub) => present.has(stub.id))?.id === id;
	if (!ledger.wasCompressed(id)) return [];
	const compressions = ledger.edits.get(id)?.flatMap(({ dependsOn }) => dependsOn ?? []) ?? [];
	return compressions.flatMap((one) => (one.summary.trim() && isStray(one) ? one.summary : []));
}

function withOutput(draft: Draft, { id, call }: StoredMessage, message: Message): Rendered {
	const { ledger, proposed } = draft;
	const stub = call && !call.isNeverPruned ? ledger.editOn(id, "output", proposed) : undefined;
	const edit = stub ?? ledger.editOn(id, "images", proposed);
	const label = call && ledger.setup?.labels && !stub ? labelFor(call) : undefined;
	const ending = ledger.editOn(id, "ending", proposed)?.replacement;
	const after = [label, ...straySummaries(draft, id), ending].filter((text) => text !== undefined);
	if (!edit && after.length === 0) return { message };
	const added = after.join("\n");
	if (message.role === "bashExecution") {
		return { message: { ...message, output: [stub?.replacement ?? message.output, ...after].join("\n") }, edit, added };
	}
	if (!hasParts(message)) return { message };
	const own = stub ? [] : partsOf(message.content);
	const kept = edit ? [...own.filter(({ type }) => type !== "image"), textPart(edit.replacement)] : own;
	return { message: { ...message, content: [...kept, ...after.map(textPart)] }, edit, added };
}

/** The pinned results that a compaction has taken, and that still go with each request. */
export function carriedResults({ conversation, ledger }: RenderInput): Carry["results"] {
	return [...ledger.carried.values()].filter(({ id }) => ledger.pinned.has(id) && !conversation.live.has(id));
}

/** Whether a compaction has taken the call, and no pin has brought it back. */
export function isCompacted({ conversation, ledger }: RenderInput, { id }: Call): boolean {
	return !conversation.live.has(id) && !(ledger.pinned.has(id) && ledger.carried.has(id));
}

/** A summary can hold no images, so with pinned results it becomes an extension's message, which Pi sends the same way. */
function withCarried(draft: Draft, message: Message): Message {
	if (message.role !== "compactionSummary") return message;
	const parts = carriedResults(draft).flatMap(({ id, text, images }) => [
		textPart(text),
		...(images ? imagesIn(draft.conversation.all.get(id)?.message) : []),
	]);
	const summary = textPart(`What came before, compacted:\n\n<summary>\n${message.summary}\n</summary>`);
	if (parts.length === 0) return message;
	const { timestamp } = message;
	return { role: "custom", customType: CARRYING_SUMMARY, content: [summary, ...parts], display: false, timestamp };
}

/** `message` is how the stored one reached us. If nothing changes, the same object is returned. */
function shown(draft: Draft, stored: StoredMessage, message: Message): Rendered {
	const { conversation, ledger } = draft;
	if (!ledger.setup && !draft.isActive) return { message };
	const fold = foldOf(draft, conversation.items[stored.itemIndex]);
	if (fold) return { message: digestAt(draft, stored, fold), edit: fold };
	if (message.role === "assistant") return renderReply(draft, stored, asAnswered(message));
	return draft.isActive ? withOutput(draft, stored, withCarried(draft, message)) : { message };
}

/** One stored message as it is sent. */
export function renderMessage(source: RenderInput, stored: StoredMessage): Rendered {
	return shown(draftOf(source), stored, stored.message);
}

/** The request, with one element for each of the transcript's messages. With `edits`, as it would be with those too. */
export function render(source: RenderInput, transcript: Transcript, edits?: readonly Edit[]): Rendered[] {
	const draft = draftOf(source, transcript, edits);
	const { messages, stored } = transcript;
	return messages.map((message, index) => (stored[index] ? shown(draft, stored[index], message) : { message }));
}

/** The messages that a rendered request is made of. */
export function messagesIn(request: readonly Rendered[]): Message[] {
	return request.flatMap(({ message }) => message ?? []);
}

export function isFolded({ edit }: Rendered): boolean {
	return edit?.part === "steps";
}

/** Why the request no longer shows all of a call, if it does not. */
export function causeOf(source: RenderInput, { id }: Call): Cause | undefined {
	const result = source.conversation.all.get(id);
	const edit = (result && renderMessage(source, result).edit) ?? source.ledger.editOn(id, "input");
	return edit?.cause;
}

/**
 * The messages whose rendering can depend on the edits of these: their steps, the steps folded with them, and the summary
 * that carries them.
 */
export function affectedBy({ conversation, ledger }: RenderInput, ids: readonly string[]): StoredMessage[] {
	const items = new Set(ids.map((id) => conversation.itemOf(id)));
	const folds = new Set([...items].map((item) => item && ledger.editOn(item.first.id, "steps")));
	for (const fold of folds) for (const id of fold?.ids ?? []) items.add(conversation.itemOf(id));
	const isCarried = ids.some((id) => ledger.carried.has(id));
	const messages = isCarried ? conversation.liveMessages().slice(0, 1) : [];
	for (const item of items) if (item) messages.push(item.first, ...item.results);
	return messages;
}

/** The estimated tokens that more edits would take out of the request. */
export function tokensSavedBy(source: RenderInput, transcript: Transcript, edits: readonly Edit[]): number {
	const before = draftOf(source, transcript, []);
	const after = draftOf(source, transcript, edits);
	return sumOf(affectedBy(source, [...(after.proposed?.keys() ?? [])]), (stored) => {
		const message = transcript.message(stored.id);
		const was = message && shown(before, stored, message).message;
		const is = message && shown(after, stored, message).message;
		return was === is ? 0 : messageTokens(was) - messageTokens(is);
	});
}
