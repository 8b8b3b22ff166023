// When the model keeps fetching back what we took, pruning costs more than it saves.
import type { Branch } from "../branch.ts";
import type { Tuning } from "../config/tuning.ts";
import type { Refetches } from "../cost/refetches.ts";

export interface BackOff {
	/** Output that the model has shown it needs. No age makes it go. */
	readonly keptForGood: ReadonlySet<string>;
	/** How many of the last steps fetched something back. */
	readonly lately: number;
	/** What the session has lost since the model began to. Another batch must first be worth that too. */
	readonly debt: number;
}

/** What the refetches so far come to. */
interface Pattern extends Pick<BackOff, "keptForGood"> {
	/** The steps that fetched something back, oldest first. */
	readonly steps: number[];
	readonly hasStreak: boolean;
}

/** Every request asks, and few bring a new refetch. */
const patterns = new WeakMap<Refetches, { count: number; tuning: Tuning; pattern: Pattern }>();

function patternOf({ byId }: Refetches, { lastingRefetches, refetchSteps }: Tuning): Pattern {
	const steps = [...new Set(byId.values().map(({ call }) => call.step))];
	const inStreaks = new Set<number>();
	for (const [at, first] of steps.entries()) {
		const last = steps[at + lastingRefetches - 1] ?? Infinity;
		if (last - first < refetchSteps) for (const step of steps.slice(at, at + lastingRefetches)) inStreaks.add(step);
	}
	const lasting = byId.values().filter(({ call, isRepeat }) => isRepeat || inStreaks.has(call.step));
	return { steps, hasStreak: inStreaks.size > 0, keptForGood: new Set(lasting.map(({ call }) => call.id)) };
}

export function backOffOf({ refetches, conversation, savings }: Branch, tuning: Tuning): BackOff {
	const count = refetches.byId.size;
	const known = patterns.get(refetches);
	const pattern = known?.count === count && known.tuning === tuning ? known.pattern : patternOf(refetches, tuning);
	patterns.set(refetches, { count, tuning, pattern });
	const { steps, hasStreak, keptForGood } = pattern;
	const recent = steps.slice(-tuning.refetchSteps).filter((step) => step > conversation.step - tuning.refetchSteps);
	return { keptForGood, lately: recent.length, debt: hasStreak ? Math.max(0, -savings.net) : 0 };
}
