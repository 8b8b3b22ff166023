// A marked cache can resume only where an earlier request set a breakpoint. Ours stands at the end of the settled
// history, so that the next batch does not pay again for what earlier batches have already shrunk.

import { hasThinking } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { callsIn } from "../conversation/conversation.ts";
import type { Batch } from "../edits/decision.ts";
import { editsOf } from "../edits/edit.ts";
import { stubOf, withEdits } from "../edits/ledger.ts";
import { render } from "../edits/render.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { openTo, type Protection } from "./protection.ts";

/** The last result or digest before anything that a later batch is likely to change. */
export function settledEnd(input: PlanInput, protection: Protection, batch: Batch): string | undefined {
	const { branch, transcript, config, policy, profile } = input;
	const after = { ...branch, ledger: withEdits(branch.ledger, editsOf(batch)) };
	const isOpen = openTo(input, protection, config.strategies.agedOutput.protectedTools);
	const mayGo = (call: Call): boolean =>
		protection.inWindow(call) ||
		(call.tokens > policy.unsettledTokens && isOpen(call) && !stubOf(after.ledger, call.id));
	const losesThinking = profile.gapless && profile.reasoning !== "refused" && config.strategies.foldSteps.enabled;
	let end: string | undefined;
	for (const [index, shown] of render(after, transcript).entries()) {
		const one = transcript.stored[index];
		const item = one && branch.conversation.items[one.place];
		if (!one || !item || !shown) continue;
		if (callsIn(item).some(mayGo) || (losesThinking && hasThinking(shown))) break;
		if (shown.role === "toolResult" || shown.role !== one.message.role) end = one.id;
	}
	return end;
}
