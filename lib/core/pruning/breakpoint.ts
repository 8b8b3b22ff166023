// Some caches resume only where an earlier request set a breakpoint. Ours stands at the end of the settled
// history, so that the next batch does not pay again for what earlier batches have already shrunk.

import { hasThinking } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { callsIn } from "../conversation/item.ts";
import type { Batch } from "../edits/decision.ts";
import { editsOf } from "../edits/edit.ts";
import { isFolded, render } from "../edits/render.ts";
import type { PlanInput } from "./plan-input.ts";

/** The last result or digest before anything that a later batch is likely to change. */
export function settledEnd(input: PlanInput, batch: Batch): string | undefined {
	const { branch, conversation, ledger, transcript, config, tuning, profile, protection } = input;
	const isOpen = protection.openTo(config.strategies.agedOutput.protectedTools);
	const stubbed = new Set(batch.prunes.filter(({ by }) => by !== "failed").map(({ id }) => id));
	const mayGo = (call: Call): boolean =>
		protection.inWindow(call) ||
		(call.tokens > tuning.unsettledTokens && isOpen(call) && !stubbed.has(call.id) && !ledger.stubOf(call.id));
	const losesThinking = profile.gapless && profile.reasoning !== "refused" && config.strategies.foldSteps.enabled;
	let end: string | undefined;
	for (const [index, rendered] of render(branch, transcript, editsOf(batch)).entries()) {
		const shown = rendered.message;
		const one = transcript.stored[index];
		const item = one && conversation.items[one.itemIndex];
		if (!item || !shown) continue;
		if (callsIn(item).some(mayGo) || (losesThinking && hasThinking(shown))) break;
		if (shown.role === "toolResult" || isFolded(rendered)) end = one.id;
	}
	return end;
}
