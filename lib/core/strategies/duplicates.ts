import type { Call } from "../call.ts";
import { textOf } from "../messages.ts";
import { answerMatcher } from "../protection.ts";
import { nameOf } from "../stubs.ts";
import { arrivedWhole } from "../transcript.ts";
import { type Proposal, proposeStub, STUB_TOKENS, type Strategy } from "./strategy.ts";

/** Of calls with the same tool and arguments, the newest result stays. A failure never replaces a success. */
export const duplicates: Strategy = (scene, open) => {
	const next = new Map<string, Call>();
	const nextSuccess = new Map<string, Call>();
	const proposals: Proposal[] = [];
	// A person or a sub-agent who is asked the same thing twice has not taken the first answer back.
	const isAnswer = answerMatcher(scene);
	const replaces = (newer: Call, call: Call): boolean =>
		arrivedWhole(scene.transcript, newer) && (!isAnswer(call.tool) || textOf(newer.output) === textOf(call.output));
	for (const call of scene.transcript.calls.toReversed()) {
		const newer = (call.failed ? next : nextSuccess).get(call.signature);
		if (newer && call.tokens > STUB_TOKENS && open(call) && replaces(newer, call)) {
			const describe = (): string => `duplicate ${nameOf(call)} call, repeated later`;
			proposals.push(proposeStub(scene, call, "duplicate", newer.step, describe));
		}
		next.set(call.signature, call);
		if (!call.failed) nextSuccess.set(call.signature, call);
	}
	return proposals;
};
