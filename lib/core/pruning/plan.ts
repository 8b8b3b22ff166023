import type { Batch, Nudge } from "../edits/decision.ts";
import { imageBatch } from "./images.ts";
import { nudge } from "./nudge.ts";
import { batchOf, pendingIn } from "./pending.ts";
import type { PlanInput } from "./plan-input.ts";
import { isTooSoonForAny, timing } from "./timing.ts";

/** The decision for one request, if it needs one. Once that is recorded, the same conversation gives none. */
export function plan(input: PlanInput): Batch | Nudge | undefined {
	if (input.power().state !== "on") return undefined;
	const images = imageBatch(input);
	if (images) return images;
	const hasJustBatched = input.branch.batchedAfter === input.conversation.newest;
	if (hasJustBatched) return undefined;
	if (isTooSoonForAny(input)) return nudge(input);
	const pending = pendingIn(input);
	if (pending.proposals.length === 0) return nudge(input);
	const { commit, why } = timing(input, pending);
	return commit ? batchOf(input, commit, why) : nudge(input);
}
