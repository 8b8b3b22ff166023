import type { Call } from "../../conversation/call.ts";
import { additionTo } from "../../conversation/outcome.ts";
import type { PlanInput } from "../plan-input.ts";

/** What a neighbour added to this read and to none before it. It stays when the rest of the result goes. */
export function firstAdditionTo({ conversation, quotable }: PlanInput, call: Call): string {
	const added = additionTo(call);
	const isFirst = added !== "" && conversation.calls.find((one) => additionTo(one) === added) === call;
	return isFirst ? additionTo(quotable.callAsIn(call)) : "";
}
