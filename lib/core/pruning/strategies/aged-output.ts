import { keepingOf } from "../kept.ts";
import { proposeStub, type Strategy } from "./strategy.ts";

/** Output goes once there is no reason left to keep it. */
export const agedOutput: Strategy = (input, open) => {
	const { whyKept, agesAt } = keepingOf(input);
	const aged = input.unfoldedCalls.filter((call) => open(call) && !whyKept(call));
	return aged.map((call) => proposeStub(input, call, "aged", agesAt(call)));
};
