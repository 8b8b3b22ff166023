// Old output is safe to take because `recall` brings it back. A list of tools, such as a sub-agent's, can leave that out.

import type { PlanInput } from "./plan-input.ts";
import { lineOf } from "./room.ts";

function isNearLine(input: PlanInput): boolean {
	return input.size() > (1 - input.tuning.lineMargin) * lineOf(input);
}

/** Whether only what is redundant may go. Near the line that ends, since a compaction would take more. */
export function takesOnlyRedundant(input: PlanInput): boolean {
	return !input.tools.recall && !isNearLine(input);
}
