import type { Call } from "./call.ts";
import { findCalls, type History } from "./history.ts";
import { type Ledger, stubOf } from "./ledger.ts";
import { textOf } from "./messages.ts";
import { returnedBy } from "./returned.ts";

/** Signs that we pruned too much. */
export interface Regrets {
	/** The steps at which the model fetched again something that we had pruned. */
	readonly steps: number[];
	/** The newest call with each signature, and the newest read of each path. */
	readonly newest: Map<string, Call>;
}

export function emptyRegrets(): Regrets {
	return { steps: [], newest: new Map() };
}

export function noteCall({ steps, newest }: Regrets, history: History, ledger: Ledger, call: Call): void {
	const prunedBefore = (key: string): Call | undefined => {
		const earlier = newest.get(key);
		newest.set(key, call);
		return earlier && stubOf(ledger, earlier.id) && earlier;
	};
	const recalled = call.tool === "recall" && !call.failed && findCalls(history, String(call.args.id ?? "")).length > 0;
	const repeated = prunedBefore(call.signature)?.tokens === call.tokens;
	const earlierRead = call.tool === "read" && call.path && prunedBefore(call.path);
	const lines = earlierRead && returnedBy(call)?.text;
	const readAgain = earlierRead && lines && textOf(earlierRead.output).includes(lines);
	if ((recalled || repeated || readAgain) && steps.at(-1) !== call.step) steps.push(call.step);
}
