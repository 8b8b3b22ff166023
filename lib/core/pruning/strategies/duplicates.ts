import type { Call } from "../../conversation/call.ts";
import { fingerprintOf } from "../../conversation/overlap.ts";
import { nameOf } from "../../edits/stubs.ts";
import { proposeStub, STUB_TOKENS, type Strategy } from "./strategy.ts";

/** Of calls with the same tool, arguments and output, the newest stays. A failure never replaces a success. */
export const duplicates: Strategy = (input, open) => {
	const alike = Map.groupBy(input.unfoldedCalls, ({ signature }) => signature);
	const canGo = (call: Call): boolean => call.tokens > STUB_TOKENS && open(call);
	for (const [signature, calls] of alike) if (calls.length < 2 || !calls.some(canGo)) alike.delete(signature);
	const next = new Map<string, Call>();
	return input.unfoldedCalls.toReversed().flatMap((call) => {
		if (!alike.has(call.signature)) return [];
		const key = `${call.failed} ${fingerprintOf(call)}`;
		const newer = next.get(key);
		if (input.transcript.arrivedWhole(call)) next.set(key, call);
		const describe = (): string => `duplicate ${nameOf(call)} call, repeated later`;
		return newer && canGo(call) ? proposeStub(input, call, "duplicate", newer.step, describe) : [];
	});
};
