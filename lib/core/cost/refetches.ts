import type { Call } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { findCalls } from "../conversation/conversation.ts";
import { shareHeld } from "../conversation/overlap.ts";
import type { Ledger } from "../edits/ledger.ts";
import { stubOf } from "../edits/ledger.ts";

/** Signs that we pruned too much. */
export interface Refetches {
	/** The steps at which the model fetched again something that we had pruned. */
	readonly steps: number[];
	/** The newest call with each signature, and the newest read of each path. */
	readonly newest: Map<string, Call>;
}

export function emptyRefetches(): Refetches {
	return { steps: [], newest: new Map() };
}

export function noteCall({ steps, newest }: Refetches, conversation: Conversation, ledger: Ledger, call: Call): void {
	const prunedBefore = (key: string): Call | undefined => {
		const earlier = newest.get(key);
		newest.set(key, call);
		return earlier && stubOf(ledger, earlier.id) && earlier;
	};
	const recalled =
		call.tool === "recall" && !call.failed && findCalls(conversation, String(call.args.id ?? "")).length > 0;
	const repeated = prunedBefore(call.signature)?.tokens === call.tokens;
	const earlierRead = call.tool === "read" && call.path && prunedBefore(call.path);
	const readAgain = earlierRead && shareHeld(earlierRead, call) === 1;
	if ((recalled || repeated || readAgain) && steps.at(-1) !== call.step) steps.push(call.step);
}
