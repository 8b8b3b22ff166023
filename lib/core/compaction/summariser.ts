// What Pi's summariser, or another extension's, gets to read. Pruning has let the history grow, so it may not all fit.

import { type Message, sumOf, textPart } from "../base/messages.ts";
import { shorten } from "../base/shorten.ts";
import { summariserTokens, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { Transcript } from "../conversation/transcript.ts";
import { render } from "../edits/render.ts";
import { pruneStub, shortTitleOf } from "../edits/stubs.ts";
import type { PlanInput } from "../pruning/plan-input.ts";

/** The rest of the room below Pi's line is for the summariser's instructions and its reply. */
const SUMMARISER_SHARE = 0.85;

function roomOf({ profile, counter }: PlanInput): number {
	return (SUMMARISER_SHARE * profile.compaction.above) / counter.scale;
}

/** The summary before, cut to half of the room. A digest that was written for a larger window can be too long. */
export function previousForSummariser(input: PlanInput, summary: string): string {
	return shorten(summary, (summary.length * roomOf(input)) / (2 * textTokens(summary)), "[…]");
}

/**
 * The stored messages that are about to be summarised, one for one. They stay whole as far as they fit. Beyond that the
 * oldest results give way to stubs, and then the steps that the request has folded give way to their digests.
 */
export function forSummariser(input: PlanInput, messages: readonly Message[], previous = ""): (Message | undefined)[] {
	const { branch, conversation, protection } = input;
	const byMessage = new Map(conversation.liveMessages().map((one) => [one.message, one]));
	const stored = messages.map((message) => byMessage.get(message));
	// What no strategy prunes has fitted the window all along.
	const mustStay = (call: Call): boolean => Boolean(protection.keeps(call)) || protection.isAnswer(call);
	let excess = textTokens(previous) + sumOf(messages, (message) => summariserTokens(message)) - roomOf(input);
	const stubbed = messages.map((message, index) => {
		const call = stored[index]?.call;
		if (excess <= 0 || !call || message.role !== "toolResult" || mustStay(call)) return message;
		const stub = { ...message, content: [textPart(pruneStub(shortTitleOf(call), call, false))] };
		const gain = summariserTokens(message) - summariserTokens(stub);
		excess -= Math.max(0, gain);
		return gain > 0 ? stub : message;
	});
	return excess <= 0 ? stubbed : render(branch, new Transcript(stubbed, stored)).map(({ message }) => message);
}
