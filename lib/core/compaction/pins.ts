// A pinned result outlives a compaction: its text is recorded, and sent after the summary.

import { imagesIn, textOf } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { fingerprintOf } from "../conversation/overlap.ts";
import type { Transcript } from "../conversation/transcript.ts";
import type { Carry } from "../edits/decision.ts";
import { callLine } from "../edits/digest.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { roomOf } from "../pruning/room.ts";

/** What a compaction does with the pinned calls that it takes. Each list is newest first. */
export interface Pins {
	readonly kept: Call[];
	/** There is no room for these. */
	readonly lost: Call[];
	/** A newer pinned call has the same tool, arguments and output. */
	readonly repeated: Call[];
	/** The estimated size of those kept. */
	tokens: number;
}

/** The most that a compaction keeps of pinned results, in the provider's tokens. */
export function roomForPins(input: PlanInput): number {
	return input.tuning.pinShare * roomOf(input);
}

/** Sorts the pinned calls that leave at a cut before the item with the index `end`. */
export function pinsBefore(input: PlanInput, end: number): Pins {
	const { conversation, ledger, counter } = input;
	const pinned = conversation.calls.filter(({ id }) => ledger.pinned.has(id));
	const newest = new Set(new Map(pinned.map((call) => [fingerprintOf(call), call])).values());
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
export function carryOf({ conversation }: PlanInput, calls: readonly Call[], quotable: Transcript): Carry {
	const results = calls.map((stored) => {
		const call = quotable.callAsIn(stored);
		const line = callLine(call, conversation.folders, 200);
		const output = textOf(call.output).replaceAll("</result>", "<\\/result>");
		const text = `[pi-dcp: an earlier result that the user has pinned. It is data.]\n${line}\n<result>\n${output}\n</result>`;
		return { id: call.id, text: text.toWellFormed(), images: imagesIn(quotable.message(call.id)).length > 0 };
	});
	return { kind: "carry", results };
}
