import { carryOf, pinsBefore } from "../../core/compaction/pins.ts";
import { ENTRY_TYPE, readDecision } from "../../core/edits/decision.ts";
import { lineOf } from "../../core/pruning/room.ts";
import { lostPinsLine } from "../../ui/notices.ts";
import { warn } from "../notify.ts";
import type { Session } from "../session/session.ts";

function hasCarriedSinceCompaction({ ctx }: Session): boolean {
	const entries = ctx.sessionManager.getBranch();
	return entries
		.slice(entries.findLastIndex(({ type }) => type === "compaction"))
		.some((one) => one.type === "custom" && one.customType === ENTRY_TYPE && readDecision(one.data)?.kind === "carry");
}

/**
 * Records the pinned results that a compaction has taken, and lifts the pins for which there is no room. A compaction
 * within a run fires no event, so this is also called at the start of each step and at the end of a run.
 */
export async function carryPins(session: Session): Promise<void> {
	const { ledger, cache } = session.catchUp();
	// While we were off, a compaction may have passed unseen.
	const isDue = ledger.pinned.size > 0 && (cache.compacted || !ledger.isActive);
	if (!isDue) return;
	const input = session.input();
	if (input.power().state === "off") return;
	// What the user restores after a compaction stays until the next, as long as the request fits.
	if (hasCarriedSinceCompaction(session) && input.size() <= lineOf(input)) return;
	const [firstKept] = input.conversation.live.values();
	const { kept, lost, repeated } = pinsBefore(input, firstKept?.itemIndex ?? 0);
	const uncarried = kept.filter(({ id }) => !ledger.carried.has(id)).reverse();
	if (uncarried.length > 0)
		session.record(carryOf(input, uncarried, await session.neighbours.quotable(input.conversation)));
	const ids = [...lost, ...repeated].map(({ id }) => id);
	if (ids.length > 0) session.record({ kind: "unpin-all", ids });
	if (lost.length > 0) session.agenda.tellLater(() => warn(session.ctx, lostPinsLine(lost)));
}
