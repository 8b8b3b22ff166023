import type { Policy } from "./policy.ts";
import { BALANCED } from "./policy.ts";
import type { Config } from "./schema.ts";

/** A preset sets only keys that the first-run file leaves out, so a value in a file is always the user's choice. */
export const PRESETS: Record<Config["preset"], { keys: object; policy: Policy }> = {
	balanced: { keys: {}, policy: BALANCED },
	cautious: {
		keys: { turnProtection: { maxSteps: 15 }, strategies: { agedOutput: { steps: 15 } } },
		policy: { ...BALANCED, editRunSteps: 20, keptFileTokens: 1000 },
	},
	aggressive: {
		keys: { turnProtection: { maxSteps: 3 }, strategies: { agedOutput: { steps: 3 } } },
		policy: {
			...BALANCED,
			editRunSteps: 1,
			editPhaseSteps: 2,
			targetChars: 32,
			lastingRefetches: 10,
			tooManyRefetches: 5,
		},
	},
};
