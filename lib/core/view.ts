// The only code that rewrites a message.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { Branch } from "./branch.ts";
import type { Slot } from "./history.ts";
import { activeCompressions, cutInputOf, type Ledger, stubOf } from "./ledger.ts";
import { type Args, type Message, partsOf, textPart } from "./messages.ts";
import { beforeCutMark, labelFor, NEVER_PRUNED } from "./stubs.ts";
import type { Transcript } from "./transcript.ts";

/** A summary lives in the arguments of its `compress` call. Should that call be gone, a covered result carries it. */
function straySummaries(ledger: Ledger, { indexOf }: Transcript): Map<string, string[]> {
	const carried = new Map<string, string[]>();
	for (const { summary, replyId, stubs } of activeCompressions(ledger)) {
		const carrier = summary.trim() && !indexOf.has(replyId ?? "") && stubs.find(({ id }) => indexOf.has(id));
		if (carrier) carried.set(carrier.id, [...(carried.get(carrier.id) ?? []), summary]);
	}
	return carried;
}

function cutInputs(ledger: Ledger, { calls }: Transcript): Map<string, Map<number, [id: string, args: Args]>> {
	const byReply = new Map<string, Map<number, [string, Args]>>();
	for (const { id, replyId, position, toolCallId, failed } of calls) {
		const args = failed && cutInputOf(ledger, id);
		if (args && replyId) byReply.set(replyId, (byReply.get(replyId) ?? new Map()).set(position, [toolCallId, args]));
	}
	return byReply;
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

function withInputs(reply: AssistantMessage, inputs: Map<number, [id: string, args: Args]>): AssistantMessage {
	let position = 0;
	const content = reply.content.map((part) => {
		if (part.type !== "toolCall") return part;
		const [id, args] = inputs.get(position++) ?? [];
		return args && id === part.id && isCutOf(args, part.arguments)
			? { ...part, arguments: structuredClone(args) }
			: part;
	});
	return { ...reply, content };
}

/** Replaces a message's text with `stub`, if given, and adds `after`. */
export function withText(message: Message, stub: string | undefined, after: string[]): Message {
	if (message.role === "bashExecution") return { ...message, output: [stub ?? message.output, ...after].join("\n") };
	if (message.role !== "toolResult" && message.role !== "user" && message.role !== "custom") return message;
	return { ...message, content: [...partsOf(stub ?? message.content), ...after.map(textPart)] };
}

/**
 * Some routes answer 400 for as long as a thinking block follows text that has changed. There, all blocks from before
 * the last rewrite are left out for good, which leaves no gap among those kept. This holds while we are off, too.
 */
function withoutBrokenReasoning(reply: AssistantMessage, { step }: Slot, branch: Branch): AssistantMessage {
	if (step > branch.lastRewrite || !reply.content.some(({ type }) => type === "thinking")) return reply;
	if (branch.sources.tariffFor(reply).reasoning !== "refused") return reply;
	return { ...reply, content: reply.content.filter(({ type }) => type !== "thinking") };
}

/** The request: the transcript with the ledger applied. Messages that do not change are the same objects. */
export function viewOf(branch: Branch, transcript: Transcript): Message[] {
	const { ledger } = branch;
	const { setup } = ledger;
	if (!setup) return [...transcript.messages];
	const summaries = straySummaries(ledger, transcript);
	const inputs = cutInputs(ledger, transcript);
	return transcript.messages.map((message, index) => {
		const slot = transcript.slots[index];
		if (!slot) return message;
		if (message.role === "assistant") {
			const cuts = setup.active && inputs.get(slot.id);
			return withoutBrokenReasoning(cuts ? withInputs(message, cuts) : message, slot, branch);
		}
		if (!setup.active) return message;
		const stub = slot.call && !NEVER_PRUNED.includes(slot.call.tool) ? stubOf(ledger, slot.id)?.text : undefined;
		const label = slot.call && setup.labels && !stub ? labelFor(slot.call) : undefined;
		const after = [label, ...(summaries.get(slot.id) ?? []), ledger.notes.get(slot.id)].filter(
			(text) => text !== undefined,
		);
		return stub || after.length > 0 ? withText(message, stub, after) : message;
	});
}
