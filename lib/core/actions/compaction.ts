// Pi's own compaction sees the unpruned history. These keep it from firing needlessly and from overflowing.

import type { Message } from "../base/messages.ts";
import { messageTokens, summariserTokens, sumOf } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { transcriptOf } from "../conversation/transcript.ts";
import { scaleOf } from "../cost/token-counter.ts";
import type { Batch } from "../edits/decision.ts";
import type { Edit } from "../edits/edit.ts";
import { editOfPrune } from "../edits/edit.ts";
import { stubOf, withEdits } from "../edits/ledger.ts";
import { render } from "../edits/render.ts";
import { pruneStub, shortTitleOf } from "../edits/stubs.ts";
import { batchOf, pendingIn } from "../policy/plan.ts";
import { answerMatcher, protectionOf } from "../policy/protection.ts";
import { clears } from "../policy/timing.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { sizeOf } from "../state/plan-input.ts";

/** Room for the summariser's instructions and the previous summary. */
const SUMMARISER_SHARE = 0.85;

/** The batch that gets the context clear of Pi's line, if the pending prunes would. */
export function batchInsteadOfCompaction(input: PlanInput): Batch | undefined {
	const pending = pendingIn(input);
	const helps = clears(input.policy, input.profile.compaction.above, sizeOf(input), pending.tokens);
	return helps ? batchOf(input, pending, "window nearly full") : undefined;
}

/** Pruned copies of the stored messages that are about to be summarised, cut further if they would not fit. */
export function forSummariser(input: PlanInput, messages: readonly Message[]): Message[] {
	const { branch } = input;
	const stored = new Map([...branch.conversation.live.values()].map((one) => [one.message, one]));
	const transcript = transcriptOf(
		messages,
		messages.map((message) => stored.get(message)),
	);
	const view = render(branch, transcript);
	const protection = protectionOf(input);
	const isAnswer = answerMatcher(input);
	// What no strategy prunes has fitted the window all along, and a compression's stub may carry its summary.
	const mustStay = (call: Call): boolean =>
		Boolean(
			protection.keeps(call) || isAnswer(call.tool) || (branch.ledger.setup?.active && stubOf(branch.ledger, call.id)),
		);
	const room = (SUMMARISER_SHARE * input.profile.compaction.above) / scaleOf(branch.counter);
	let excess = sumOf(view, summariserTokens) - room;
	const stubs: Edit[] = [];
	for (const [index, message] of view.entries()) {
		const call = transcript.stored[index]?.call;
		if (excess <= 0 || !call || mustStay(call)) continue;
		const text = pruneStub(shortTitleOf(call), call, input.tools.recall);
		const gain = summariserTokens(message) - messageTokens({ role: "user", content: text, timestamp: 0 });
		if (gain <= 0) continue;
		excess -= gain;
		stubs.push(editOfPrune({ by: "aged", id: call.id, text }));
	}
	return render({ ...branch, ledger: withEdits(branch.ledger, stubs) }, transcript);
}
