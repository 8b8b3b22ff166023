import { sumOf } from "../../base/messages.ts";
import type { Call } from "../../conversation/call.ts";
import { asReceived } from "../../conversation/transcript.ts";
import type { Fold, Prune } from "../../edits/decision.ts";
import { editOfPrune } from "../../edits/edit.ts";
import { tokensSavedBy } from "../../edits/render.ts";
import { pruneStub } from "../../edits/stubs.ts";
import type { PlanInput } from "../../state/plan-input.ts";
import type { Protection } from "../protection.ts";

/** A prune of one call, or the fold of a run of steps. */
export interface Proposal {
	readonly calls: readonly Call[];
	readonly prune?: Prune;
	readonly fold?: Fold;
	/** The index of the first message that it changes. */
	readonly place: number;
	/** Estimated tokens that it takes out of every later request. */
	readonly saving: number;
	/** The step from which it could have been made. */
	readonly since: number;
}

/** Proposes prunes among the calls that are `open` to it. It changes nothing. */
export type Strategy = (input: PlanInput, open: (call: Call) => boolean, protection: Protection) => Proposal[];

/** No stub is shorter, so smaller results are not worth looking at. */
export const STUB_TOKENS = 20;

export function propose({ branch, transcript }: PlanInput, call: Call, since: number, prune: Prune): Proposal {
	const place = transcript.indexOf.get(prune.by === "failed" ? (call.replyId ?? "") : call.id) ?? 0;
	return { calls: [call], prune, place, since, saving: tokensSavedBy(branch, transcript, [editOfPrune(prune)]) };
}

export function proposeStub(
	input: PlanInput,
	call: Call,
	by: "duplicate" | "stale" | "aged",
	since: number,
	describe: (received: Call) => string,
): Proposal {
	const received = asReceived(input.transcript, call);
	return propose(input, call, since, {
		by,
		id: call.id,
		text: pruneStub(describe(received), received, input.tools.recall),
	});
}

export function savingOf(proposals: readonly Proposal[]): number {
	return sumOf(proposals, ({ saving }) => saving);
}
