// What Pi's summariser, or another extension's, gets to read. Pruning has let the history grow, so it may not all fit.

import type { SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { type Message, sumOf, textPart } from "../base/messages.ts";
import { summariserTokens, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { StoredMessage } from "../conversation/item.ts";
import { pruneStub, shortTitleOf } from "../edits/stubs.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { writeDigest } from "./digest.ts";

type Preparation = SessionBeforeCompactEvent["preparation"];
type Stored = readonly (StoredMessage | undefined)[];
type Reading = Pick<Preparation, "previousSummary" | "messagesToSummarize" | "turnPrefixMessages" | "isSplitTurn">;

/** The rest of the room below Pi's line is for the summariser's instructions and its reply. */
const SUMMARISER_SHARE = 0.85;

const sizeOf = (messages: readonly Message[]): number => sumOf(messages, (message) => summariserTokens(message));

/** The oldest results give way to stubs, until `excess` tokens are gone. */
function withStubs(
	{ protection, quotable }: PlanInput,
	messages: readonly Message[],
	stored: Stored,
	excess: number,
): Message[] {
	// What no strategy prunes has fitted the window all along.
	const mustStay = (call: Call): boolean => Boolean(protection.keeps(call)) || protection.isAnswer(call);
	return messages.map((message, index) => {
		const call = stored[index]?.call;
		if (excess <= 0 || !call || message.role !== "toolResult" || mustStay(call)) return message;
		const stub = { ...message, content: [textPart(pruneStub(shortTitleOf(quotable.callAsIn(call)), call, false))] };
		const gain = summariserTokens(message) - summariserTokens(stub);
		excess -= Math.max(0, gain);
		return gain > 0 ? stub : message;
	});
}

/** The index of the oldest message from which on all fit into `room`. It is no tool result. */
function firstFitting(messages: readonly Message[], room: number): number {
	let excess = sizeOf(messages) - room;
	for (const [index, message] of messages.entries()) {
		if (excess <= 0 && message.role !== "toolResult") return index;
		excess -= summariserTokens(message);
	}
	return messages.length;
}

/**
 * The stored messages stay whole as far as they fit. Beyond that the oldest results give way to stubs, and then the
 * summary before and the oldest messages give way to a digest.
 */
export function forSummariser(input: PlanInput, preparation: Preparation): Reading {
	const { branch, conversation, profile, counter } = input;
	const { messagesToSummarize: older, turnPrefixMessages: prefix, isSplitTurn, firstKeptEntryId } = preparation;
	const room = (SUMMARISER_SHARE * profile.compaction.above) / counter.scale;
	const byMessage = new Map(conversation.liveMessages().map((one) => [one.message, one]));
	const originals = [...older, ...prefix];
	const stored = originals.map((message) => byMessage.get(message));
	let { previousSummary } = preparation;
	const left = room - textTokens(previousSummary ?? "");
	const messages = withStubs(input, originals, stored, sizeOf(originals) - left);
	let first = 0;
	if (sizeOf(messages) > left) {
		first = firstFitting(messages, room / 2);
		const firstKept = stored.slice(first).find(Boolean)?.id ?? firstKeptEntryId;
		previousSummary = writeDigest(input, { firstKept, room: room / 2 }).summary;
	}
	// With no messages before a split turn, Pi would copy a digest into its summary whole.
	const isDigest = previousSummary !== branch.summarised?.entry.summary;
	const split = isDigest && first >= older.length ? messages.length : older.length;
	return {
		previousSummary,
		messagesToSummarize: messages.slice(first, split),
		turnPrefixMessages: messages.slice(split),
		isSplitTurn: isSplitTurn && split < messages.length,
	};
}
