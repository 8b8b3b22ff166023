import { workingSet } from "../working-set.ts";
import { proposeStub, type Strategy } from "./strategy.ts";

/** Large old output goes, unless the work in hand still needs it. The reason for a denial never does. */
export const agedOutput: Strategy = (input, open) => {
	if (!input.isAboveFloor()) return [];
	const neededUntil = workingSet(input);
	return input.unfoldedCalls.flatMap((call) => {
		if (call.tokens < input.config.strategies.agedOutput.minTokens || call.wasDenied || !open(call)) return [];
		const since = Math.max(call.step + input.protection.patience, neededUntil(call));
		return since > input.conversation.step ? [] : proposeStub(input, call, "aged", since);
	});
};
