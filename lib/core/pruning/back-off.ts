// When the model keeps fetching back what we took, pruning costs more than it saves.
import type { Branch } from "../branch.ts";
import type { Tuning } from "../config/tuning.ts";

export interface BackOff {
	/** Output that the model has shown it needs. No age makes it go. */
	readonly keptForGood: ReadonlySet<string>;
	/** How many of the last steps fetched something back. */
	readonly lately: number;
	/** What the session has lost since the model began to. Another batch must first be worth that too. */
	readonly debt: number;
}

export function backOffOf({ refetches, conversation, savings }: Branch, tuning: Tuning): BackOff {
	const all = [...refetches.byId.values()];
	const steps = [...new Set(all.map(({ call }) => call.step))];
	const inStreaks = new Set(
		steps.flatMap((step, at) => {
			const run = steps.slice(at, at + tuning.lastingRefetches);
			return run.length === tuning.lastingRefetches && Math.max(...run) - step < tuning.refetchSteps ? run : [];
		}),
	);
	return {
		keptForGood: new Set(all.flatMap(({ call, isRepeat }) => (isRepeat || inStreaks.has(call.step) ? call.id : []))),
		lately: steps.filter((step) => step > conversation.step - tuning.refetchSteps).length,
		debt: inStreaks.size > 0 ? Math.max(0, -savings.net) : 0,
	};
}
