// What happens at Pi's compaction line: nothing, a batch, our digest, or Pi's summariser.

import { type Message, sumOf } from "../base/messages.ts";
import { messageTokens, summariserTokens, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { cutKeeping } from "../conversation/conversation.ts";
import { liveMessages, transcriptOf } from "../conversation/transcript.ts";
import { isTooLargeToLeave } from "../cost/savings.ts";
import { scaleOf, shownTokens } from "../cost/token-counter.ts";
import type { Batch } from "../edits/decision.ts";
import { type Edit, editOfPrune } from "../edits/edit.ts";
import { stubOf, withEdits } from "../edits/ledger.ts";
import { render } from "../edits/render.ts";
import { pruneStub, shortTitleOf } from "../edits/stubs.ts";
import { beatsCompacting, clears, keptTokens } from "../policy/line.ts";
import { batchOf, pendingIn } from "../policy/pending.ts";
import { answerMatcher, protectionOf } from "../policy/protection.ts";
import { STUB_TOKENS } from "../policy/strategies/strategy.ts";
import { type PlanInput, sizeOf } from "../state/plan-input.ts";
import { type DigestCompaction, digestCompaction } from "./compaction-digest.ts";

/** Room for the summariser's instructions and its reply. */
const SUMMARISER_SHARE = 0.85;

/** Whether the pruned context is below Pi's line. With no count from the provider, ours may be too low. */
export function isBelowLine(input: PlanInput): boolean {
	const { branch, profile, policy } = input;
	return sizeOf(input) * (branch.counter.anchor ? 1 : policy.uncounted) < profile.compaction.above;
}

/** The batch that gets the context clear of Pi's line, if that is cheaper than a compaction. */
export function batchInsteadOfCompaction(input: PlanInput): Batch | undefined {
	const pending = pendingIn(input);
	const { tokens, price, prices } = pending;
	const { policy, profile } = input;
	const line = Math.min(sizeOf(input), profile.compaction.above);
	const helps = clears(policy, line, sizeOf(input), tokens) && beatsCompacting(input, prices.rates, tokens, price);
	return helps && !isTooLargeToLeave(input.branch.counter, profile)
		? batchOf(input, pending, "window nearly full")
		: undefined;
}

/**
 * Our compaction, if the config wants one and it can be written. What it keeps is measured as pruned, since the next
 * request takes what is pending for free. So it keeps more steps than Pi would, in the same room.
 */
export function ourCompaction(input: PlanInput): DigestCompaction | undefined {
	if (input.config.compaction.mode !== "digest") return undefined;
	const { conversation, counter } = input.branch;
	const going = new Set(
		pendingIn(input).proposals.flatMap(({ calls, prune }) => (prune?.by === "failed" ? [] : calls.map(({ id }) => id))),
	);
	const live = liveMessages(conversation).filter(({ message }) => message.role !== "compactionSummary");
	const cut = Math.max(
		cutKeeping(live, keptTokens(input), ({ id }) => (going.has(id) ? STUB_TOKENS : shownTokens(counter, id))),
		cutKeeping(
			live,
			(input.policy.storedShare * input.profile.compaction.above) / scaleOf(counter),
			({ message, tokens }) => summariserTokens(message, tokens),
		),
	);
	const firstKept = cut > 0 && live[cut];
	return firstKept ? digestCompaction(input, firstKept.id) : undefined;
}

/** Pruned copies of the stored messages that are about to be summarised, cut further if they would not fit. */
export function forSummariser(input: PlanInput, messages: readonly Message[], previous = ""): (Message | undefined)[] {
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
	return render({ ...branch, ledger: withEdits(branch.ledger, stubs) }, transcript);
}
