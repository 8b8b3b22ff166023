import { textOf } from "../../base/messages.ts";
import type { Call } from "../../conversation/call.ts";
import { arrivedWhole } from "../../conversation/transcript.ts";
import { nameOf } from "../../edits/stubs.ts";
import { answerMatcher } from "../protection.ts";
import type { Proposal, Strategy } from "./strategy.ts";
import { proposeStub, STUB_TOKENS } from "./strategy.ts";

/** Of calls with the same tool and arguments, the newest result stays. A failure never replaces a success. */
export const duplicates: Strategy = (input, open) => {
	const next = new Map<string, Call>();
	const nextSuccess = new Map<string, Call>();
	const proposals: Proposal[] = [];
	// A person or a sub-agent who is asked the same thing twice has not taken the first answer back.
	const isAnswer = answerMatcher(input);
	const replaces = (newer: Call, call: Call): boolean =>
		arrivedWhole(input.transcript, newer) && (!isAnswer(call.tool) || textOf(newer.output) === textOf(call.output));
	for (const call of input.transcript.calls.toReversed()) {
		const newer = (call.failed ? next : nextSuccess).get(call.signature);
		if (newer && call.tokens > STUB_TOKENS && open(call) && replaces(newer, call)) {
			const describe = (): string => `duplicate ${nameOf(call)} call, repeated later`;
			proposals.push(proposeStub(input, call, "duplicate", newer.step, describe));
		}
		next.set(call.signature, call);
		if (!call.failed) nextSuccess.set(call.signature, call);
	}
	return proposals;
};
