// Old output is safe to take because `recall` brings it back. A list of tools, such as a sub-agent's, can leave that out.
import type { PlanInput } from "./plan-input.ts";

function isNearLine({ profile, tuning, size }: PlanInput): boolean {
	return size() > (1 - tuning.lineMargin) * profile.compaction.above;
}

/** Whether only what is redundant may go. Near the line that ends, since a compaction would take more. */
export function takesOnlyRedundant(input: PlanInput): boolean {
	return !input.tools.recall && !isNearLine(input);
}
