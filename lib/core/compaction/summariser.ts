// What Pi's summariser, or another extension's, gets to read.

import { type Message, sumOf } from "../base/messages.ts";
import { messageTokens, summariserTokens, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { Transcript } from "../conversation/transcript.ts";
import { type Edit, editOfPrune } from "../edits/edit.ts";
import { type Rendered, render } from "../edits/render.ts";
import { pruneStub, shortTitleOf } from "../edits/stubs.ts";
import type { PlanInput } from "../pruning/plan-input.ts";

/** Room for the summariser's instructions and its reply. */
const SUMMARISER_SHARE = 0.85;

/** Pruned copies of the stored messages that are about to be summarised, cut further if they would not fit. */
export function forSummariser(input: PlanInput, messages: readonly Message[], previous = ""): Rendered[] {
	const { branch, conversation, ledger, counter, protection } = input;
	const byMessage = new Map(conversation.liveMessages().map((one) => [one.message, one]));
	const stored = messages.map((message) => byMessage.get(message));
	const transcript = new Transcript(messages, stored);
	const view = render(branch, transcript);
	// What no strategy prunes has fitted the window all along, and a compression's stub may carry its summary.
	const mustStay = (call: Call): boolean =>
		Boolean(protection.keeps(call) || protection.isAnswer(call) || (ledger.isActive && ledger.stubOf(call.id)));
	const room = (SUMMARISER_SHARE * input.profile.compaction.above) / counter.scale;
	let excess = textTokens(previous) + sumOf(view, ({ message }) => (message ? summariserTokens(message) : 0)) - room;
	const stubs: Edit[] = [];
	for (const [index, { message }] of view.entries()) {
		const call = transcript.stored[index]?.call;
		if (excess <= 0 || !call || !message || mustStay(call)) continue;
		const text = pruneStub(shortTitleOf(call), call, input.tools.recall);
		const gain = summariserTokens(message) - messageTokens({ role: "user", content: text, timestamp: 0 });
		if (gain <= 0) continue;
		excess -= gain;
		stubs.push(editOfPrune({ by: "aged", id: call.id, text }));
	}
	return render(branch, transcript, stubs);
}
