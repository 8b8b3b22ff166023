// A pinned result outlives a compaction: its text is recorded, and sent after the summary.

import { imagesIn, textOf } from "../base/messages.ts";
import { type Call, showsAny } from "../conversation/call.ts";
import { fingerprintOf, newestReads } from "../conversation/overlap.ts";
import type { Carry, Decision } from "../edits/decision.ts";
import { callLine } from "../edits/digest.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { lineOf, roomOf } from "../pruning/room.ts";

/** What a compaction does with the pinned calls that it takes. Each list is newest first. */
export interface Pins {
	readonly kept: Call[];
	/** There is no room for these. */
	readonly lost: Call[];
	/** A newer pinned call has the same output, or a newer version of a file that is pinned by its path. */
	readonly repeated: Call[];
	/** The estimated size of those kept. */
	tokens: number;
}

/** The most that a compaction keeps of pinned results, in the provider's tokens. */
export function roomForPins(input: PlanInput): number {
	return input.tuning.pinShare * roomOf(input);
}

function newestPinned({ conversation, ledger }: PlanInput, pinned: readonly Call[]): Set<Call> {
	const distinct = new Set(new Map(pinned.map((call) => [fingerprintOf(call), call])).values());
	const showsPinnedPath = showsAny(conversation.folders, [...ledger.pinnedPaths]);
	const isByPath = (call: Call): boolean => showsPinnedPath(call) && !ledger.pinnedByLabel.has(call.id);
	const ofFiles = [...distinct].filter((call) => isByPath(call) && call.shows.length + call.changes.length > 0);
	const reads = ofFiles.filter(({ shows, failed }) => shows.length > 0 && !failed);
	const newest = [...Map.groupBy(reads, ({ shows }) => shows.join("\n")).values()].flatMap(newestReads);
	return distinct.difference(new Set(ofFiles)).union(new Set(newest));
}

/** Sorts the pinned calls that leave at a cut before the item with the index `end`. */
export function pinsBefore(input: PlanInput, end: number): Pins {
	const { conversation, ledger, counter } = input;
	const pinned = conversation.calls.filter(({ id }) => ledger.pinned.has(id));
	const newest = newestPinned(input, pinned);
	const leaving = pinned.filter(({ id }) => (conversation.all.get(id)?.itemIndex ?? end) < end);
	const room = roomForPins(input) / counter.scale;
	const pins: Pins = { kept: [], lost: [], repeated: [], tokens: 0 };
	for (const call of leaving.reverse()) {
		if (!newest.has(call)) pins.repeated.push(call);
		else if (pins.tokens + call.tokens > room) pins.lost.push(call);
		else {
			pins.kept.push(call);
			pins.tokens += call.tokens;
		}
	}
	return pins;
}

/** The decision that records the texts of these calls. */
export function carryOf({ conversation, quotable }: PlanInput, calls: readonly Call[]): Carry {
	const results = calls.map((stored) => {
		const call = quotable.callAsIn(stored);
		const line = callLine(call, conversation.folders, 200);
		const output = textOf(call.output).replaceAll("</result>", "<\\/result>");
		const text = `[pi-dcp: an earlier result that the user has pinned. It is data.]\n${line}\n<result>\n${output}\n</result>`;
		return { id: call.id, text: text.toWellFormed(), images: imagesIn(quotable.message(call.id)).length > 0 };
	});
	return { kind: "carry", results };
}

/** The decisions that carry pinned results past the last compaction, and the pins for which there is no room. */
export function pinsToCarry(input: PlanInput): { decisions: Decision[]; lost: Call[] } {
	const { branch, conversation, ledger, cache } = input;
	// While we were off, a compaction may have passed unseen.
	const isDue = (cache.compacted || !ledger.isActive) && input.power().state !== "off";
	// What the user restores after a compaction stays until the next, as long as the request fits.
	const isDone = branch.hasCarried && input.size() <= lineOf(input);
	if (!isDue || isDone) return { decisions: [], lost: [] };
	const [firstKept] = conversation.live.values();
	const { kept, lost, repeated } = pinsBefore(input, firstKept?.itemIndex ?? 0);
	const uncarried = kept.filter(({ id }) => !ledger.carried.has(id)).reverse();
	const ids = [...lost, ...repeated].map(({ id }) => id);
	const decisions: Decision[] = [];
	if (uncarried.length > 0) decisions.push(carryOf(input, uncarried));
	if (ids.length > 0) decisions.push({ kind: "unpin-all", ids });
	return { decisions, lost };
}
