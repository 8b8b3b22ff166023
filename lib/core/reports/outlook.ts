// What is pending, and what of it the next request takes.

import { planCompaction } from "../compaction/plan.ts";
import type { Call } from "../conversation/call.ts";
import { pendingIn } from "../pruning/pending.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import type { Proposal } from "../pruning/strategies/strategy.ts";
import { timing } from "../pruning/timing.ts";

export interface Outlook {
	readonly pending: readonly Proposal[];
	/** The pending proposals that the next request commits. */
	readonly due: readonly Proposal[];
	/** Why the due proposals go, or why all wait. */
	readonly why: string;
	/** Whether a compaction comes before the next request. */
	readonly compacts: boolean;
}

/** The calls that proposals take. A fold holds those of the prunes within it. */
export function callsTakenBy(proposals: readonly Proposal[]): Set<Call> {
	return new Set(proposals.flatMap(({ calls }) => calls));
}

function timed(input: PlanInput): Outlook {
	const pending = pendingIn(input);
	const { commit = [], why } = timing(input, pending);
	return { pending: pending.proposals, due: commit, why, compacts: false };
}

/** `next` is the input as the next request will find it. A new message ends a turn, so more can be due by then. */
export function outlookOf(now: PlanInput, next = now): Outlook {
	const { enabled, above } = now.profile.compaction;
	const atLine = enabled && now.size() > above ? planCompaction(now, "pi's line") : undefined;
	const coming = timed(next);
	if (atLine?.do === "batch") return { ...coming, due: coming.pending, why: atLine.batch.why };
	const compacts = atLine !== undefined && atLine.do !== "nothing";
	return { ...(coming.due.length > 0 ? coming : timed(now)), compacts };
}
