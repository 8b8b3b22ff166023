import { BALANCED, type Policy } from "./policy.ts";
import type { Config } from "./schema.ts";

/** A preset sets only keys that the first-run file leaves out, so a value in a file is always the user's choice. */
export const PRESETS: Record<Config["preset"], { keys: object; policy: Policy }> = {
	balanced: { keys: {}, policy: BALANCED },
	cautious: {
		keys: { turnProtection: { maxSteps: 15 }, strategies: { agedOutput: { steps: 15 } } },
		policy: { ...BALANCED, editRunSteps: 20, keptFileTokens: 2500 },
	},
	aggressive: {
		keys: { turnProtection: { maxSteps: 2 }, strategies: { agedOutput: { steps: 2, minTokens: 20 } } },
		policy: {
			...BALANCED,
			editRunSteps: 1,
			editPhaseSteps: 2,
			likelyNeeded: 1,
			targetChars: 24,
			lastingRefetches: 10,
			tooManyRefetches: 5,
		},
	},
};
