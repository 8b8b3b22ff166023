// What happens at Pi's compaction line: nothing, a batch, our digest, or Pi's summariser.

import { type Message, sumOf } from "../base/messages.ts";
import { messageTokens, summariserTokens, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { cutKeeping } from "../conversation/item.ts";
import { Transcript } from "../conversation/transcript.ts";
import type { Batch } from "../edits/decision.ts";
import { type Edit, editOfPrune } from "../edits/edit.ts";
import { render } from "../edits/render.ts";
import { pruneStub, shortTitleOf } from "../edits/stubs.ts";
import { atMost, beatsCompacting, clears, keptTokens } from "../pruning/line.ts";
import { batchOf, pendingIn } from "../pruning/pending.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { STUB_TOKENS } from "../pruning/strategies/strategy.ts";
import { type DigestCompaction, digestCompaction } from "./digest.ts";

/** Room for the summariser's instructions and its reply. */
const SUMMARISER_SHARE = 0.85;

/** Whether the pruned context is surely below Pi's line. */
export function isBelowLine(input: PlanInput): boolean {
	return atMost(input, input.size()) < input.profile.compaction.above;
}

/** The batch that gets the context clear of Pi's line, if that is cheaper than a compaction. */
export function batchInsteadOfCompaction(input: PlanInput): Batch | undefined {
	const { policy, profile, counter, size } = input;
	const { proposals, tokens, price, prices } = pendingIn(input);
	const line = Math.min(size(), profile.compaction.above);
	const helps = clears(policy, line, size(), tokens) && beatsCompacting(input, prices.rates, tokens, price);
	return helps && !counter.isTooLargeToLeave(profile) ? batchOf(input, proposals, "window nearly full") : undefined;
}

/**
 * Our compaction, if the config wants one and it can be written. What it keeps is measured as pruned, since the next
 * request takes what is pending for free. So it keeps more steps than Pi would, in the same room.
 */
export function ourCompaction(input: PlanInput): DigestCompaction | undefined {
	if (input.config.compaction.mode !== "digest") return undefined;
	const { conversation, counter, policy, profile } = input;
	const leaving = pendingIn(input).proposals.filter(({ prune }) => prune?.by !== "failed");
	const going = new Set(leaving.flatMap(({ calls }) => calls.map(({ id }) => id)));
	const live = conversation.liveMessages().filter(({ message }) => message.role !== "compactionSummary");
	const storedRoom = (policy.storedShare * profile.compaction.above) / counter.scale;
	const cut = Math.max(
		cutKeeping(live, keptTokens(input), ({ id }) => (going.has(id) ? STUB_TOKENS : counter.shownTokens(id))),
		cutKeeping(live, storedRoom, ({ message, tokens }) => summariserTokens(message, tokens)),
	);
	return cut > 0 && live[cut] ? digestCompaction(input, live[cut].id) : undefined;
}

/** Pruned copies of the stored messages that are about to be summarised, cut further if they would not fit. */
export function forSummariser(input: PlanInput, messages: readonly Message[], previous = ""): (Message | undefined)[] {
	const { branch, conversation, ledger, counter, protection } = input;
	const byMessage = new Map(conversation.liveMessages().map((one) => [one.message, one]));
	const stored = messages.map((message) => byMessage.get(message));
	const transcript = new Transcript(messages, stored);
	const view = render(branch, transcript);
	// What no strategy prunes has fitted the window all along, and a compression's stub may carry its summary.
	const mustStay = (call: Call): boolean =>
		Boolean(protection.keeps(call) || protection.isAnswer(call.tool) || (ledger.isActive && ledger.stubOf(call.id)));
	const room = (SUMMARISER_SHARE * input.profile.compaction.above) / counter.scale;
	let excess = textTokens(previous) + sumOf(view, (message) => (message ? summariserTokens(message) : 0)) - room;
	const stubs: Edit[] = [];
	for (const [index, message] of view.entries()) {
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
