import { sumOf } from "../../base/messages.ts";
import type { Call } from "../../conversation/call.ts";
import type { Fold, Prune } from "../../edits/decision.ts";
import { editOfPrune } from "../../edits/edit.ts";
import { tokensSavedBy } from "../../edits/render.ts";
import { pruneStub, shortTitleOf } from "../../edits/stubs.ts";
import type { PlanInput } from "../plan-input.ts";
import { firstAdditionTo } from "./additions.ts";

/** A prune of one call, or the fold of a run of steps. */
export interface Proposal {
	readonly calls: readonly Call[];
	readonly prune?: Prune;
	readonly fold?: Fold;
	/** The index of the first message that it changes. */
	readonly index: number;
	/** Estimated tokens that it takes out of every later request. */
	readonly saving: number;
	/** The step from which it could have been made. */
	readonly since: number;
}

/** Proposes prunes among the calls that are `open` to it. It changes nothing. */
export type Strategy = (input: PlanInput, open: (call: Call) => boolean) => Proposal[];

type Stubbing = Exclude<Prune["by"], "failed">;

/** No stub is shorter, so smaller results are not worth looking at. */
export const STUB_TOKENS = 20;

/** `changedId` is the message that the prune changes, which must be in the request. */
export function propose(input: PlanInput, call: Call, due: number, prune: Prune, changedId = call.id): Proposal {
	const index = input.transcript.positionOf(changedId);
	const saving = tokensSavedBy(input.branch, input.transcript, [editOfPrune(prune)]);
	return { calls: [call], prune, index, saving, since: Math.max(due, input.protection.releasedAt(call)) };
}

/** `name` gives the words by which the stub tells what it replaces. */
export function proposeStub(input: PlanInput, call: Call, by: Stubbing, due: number, name = shortTitleOf): Proposal {
	const stub = pruneStub(name(input.quotable.callAsIn(call)), call, input.tools.recall);
	const added = firstAdditionTo(input, call);
	return propose(input, call, due, { by, id: call.id, text: added ? `${stub}\n${added}` : stub });
}

export function savingOf(proposals: readonly Proposal[]): number {
	return sumOf(proposals, ({ saving }) => saving);
}
