import type { Call } from "../call.ts";
import { nameOf } from "../stubs.ts";
import { arrivedWhole } from "../transcript.ts";
import { type Proposal, proposeStub, STUB_TOKENS, type Strategy } from "./strategy.ts";

/** Of calls with the same tool and arguments, the newest result stays. A failure never replaces a success. */
export const duplicates: Strategy = (scene, open) => {
	const next = new Map<string, Call>();
	const nextSuccess = new Map<string, Call>();
	const proposals: Proposal[] = [];
	for (const call of scene.transcript.calls.toReversed()) {
		const newer = (call.failed ? next : nextSuccess).get(call.signature);
		if (newer && call.tokens > STUB_TOKENS && open(call) && arrivedWhole(scene.transcript, newer)) {
			const describe = (): string => `duplicate ${nameOf(call)} call, repeated later`;
			proposals.push(proposeStub(scene, call, "duplicate", newer.step, describe));
		}
		next.set(call.signature, call);
		if (!call.failed) nextSuccess.set(call.signature, call);
	}
	return proposals;
};
