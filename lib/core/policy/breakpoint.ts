// A marked cache can resume only where an earlier request set a mark. Ours stands at the end of the settled history,
// so that the next batch does not pay again for what earlier batches have already shrunk.
import { stubOf } from "../edits/ledger.ts";
import type { PlanInput } from "../state/plan-input.ts";
import type { Protection } from "./protection.ts";
import type { Proposal } from "./strategies/strategy.ts";

/** The last result before any that a later batch is likely to prune. */
export function settledEnd(input: PlanInput, protection: Protection, batch: readonly Proposal[]): string | undefined {
	const { calls } = input.transcript;
	const batched = new Set(batch.map(({ call }) => call));
	const unsettled = calls.find(
		(call) =>
			call.tokens > input.policy.unsettledTokens &&
			!batched.has(call) &&
			!stubOf(input.branch.ledger, call.id) &&
			!protection.keeps(call),
	);
	return calls.findLast((call) => call.replyId && call.step < (unsettled?.step ?? input.branch.conversation.step))?.id;
}
