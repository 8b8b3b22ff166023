import { shortTitleOf } from "../../edits/stubs.ts";
import { type PlanInput, sizeOf, unprunedSizeOf } from "../../state/plan-input.ts";
import { patience, workingSet } from "../working-set.ts";
import { proposeStub, type Strategy } from "./strategy.ts";

/**
 * Judged by the largest unpruned size so far. Otherwise each batch would switch the strategy off until the context had
 * grown back, and so would a compaction, when pruning is free.
 */
export function isAboveFloor(input: PlanInput): boolean {
	return Math.max(input.branch.savings.peak, sizeOf(input), unprunedSizeOf(input)) > input.limits.floor;
}

/** Large old output goes, unless the work in hand still needs it. */
export const agedOutput: Strategy = (input, open, protection) => {
	if (!isAboveFloor(input)) return [];
	const { minTokens } = input.config.strategies.agedOutput;
	const steps = patience(input, protection);
	const neededUntil = workingSet(input, protection);
	return input.calls
		.filter((call) => call.tokens >= minTokens && open(call))
		.flatMap((call) => {
			const since = Math.max(call.step + steps, neededUntil(call));
			return since > input.branch.conversation.step ? [] : proposeStub(input, call, "aged", since, shortTitleOf);
		});
};
