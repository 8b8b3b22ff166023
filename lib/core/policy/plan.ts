import type { Batch, Nudge, Setup } from "../edits/decision.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { imageBatch } from "./images.ts";
import { nudge } from "./nudge.ts";
import { batchOf, pendingIn } from "./pending.ts";
import { timing } from "./timing.ts";

/**
 * How we take part in requests, when that has changed. A session we never took part in is left untouched.
 * Skipping an entry changes text that the model has seen, so it counts as a change where that breaks reasoning.
 */
export function setupChange({ branch, profile }: PlanInput, setup: Setup): Setup | undefined {
	const { skipped, ledger } = branch;
	const recorded = ledger.setup;
	const same =
		recorded?.active === setup.active &&
		recorded.labels === setup.labels &&
		recorded.toolHash === setup.toolHash &&
		(profile.reasoning !== "refused" || (recorded.skipped ?? 0) === skipped);
	return (recorded ? !same : setup.active) ? { ...setup, ...(skipped > 0 && { skipped }) } : undefined;
}

/** The decision for one request, if it needs one. Once that is recorded, the same conversation gives none. */
export function plan(input: PlanInput): Batch | Nudge | undefined {
	const { ledger, conversation, batchedAfter } = input.branch;
	if (!ledger.setup?.active) return undefined;
	const images = imageBatch(input);
	if (images || batchedAfter === conversation.newest) return images;
	const pending = pendingIn(input);
	const verdict = pending.proposals.length > 0 ? timing(input, pending) : undefined;
	return verdict?.commit ? batchOf(input, pending, verdict.why, verdict.commit) : nudge(input, pending.protection);
}
