import type { Call } from "../../conversation/call.ts";
import { fingerprintOf } from "../../conversation/overlap.ts";
import { arrivedWhole } from "../../conversation/transcript.ts";
import { nameOf } from "../../edits/stubs.ts";
import { type Proposal, proposeStub, STUB_TOKENS, type Strategy } from "./strategy.ts";

/** Of calls with the same tool, arguments and output, the newest stays. A failure never replaces a success. */
export const duplicates: Strategy = (input, open) => {
	const { transcript } = input;
	const wanted = new Set(
		input.calls.flatMap((call) => (call.tokens > STUB_TOKENS && open(call) ? call.signature : [])),
	);
	const next = new Map<string, Call>();
	const proposals: Proposal[] = [];
	for (const call of input.calls.toReversed()) {
		if (!wanted.has(call.signature)) continue;
		const key = `${call.failed} ${fingerprintOf(call)}`;
		const newer = next.get(key);
		if (newer && call.tokens > STUB_TOKENS && open(call)) {
			proposals.push(
				proposeStub(input, call, "duplicate", newer.step, () => `duplicate ${nameOf(call)} call, repeated later`),
			);
		}
		if (arrivedWhole(transcript, call)) next.set(key, call);
	}
	return proposals;
};
