// How much room a session has, and how a compaction shares it out. Sizes are in the provider's tokens.

import { tokensAt } from "../config/limits.ts";
import { LEAST_COMPACTION_AT } from "../config/schema.ts";
import type { Host } from "./host.ts";
import type { PlanInput } from "./plan-input.ts";

/** However large the recent steps are, a compaction aims to leave this share of the room free. */
const LEAST_FREE = 0.25;
/** A digest is not squeezed below this share of the window, as long as the request fits that. */
const LEAST_DIGEST = 0.04;
/** What Pi wants free in the window before it lets a reply be longer than one token. */
const REPLY_TOKENS = 4096;

/** The system prompt and the tools. */
export function fixedTokens({ counter, systemTokens, size }: PlanInput): number {
	return Math.max(systemTokens, size() - counter.scale * counter.shown);
}

/** Whether `compaction.at` leaves too little room to work in, with this model and this system prompt. */
export function isAtTooLow({ config, profile, systemTokens }: Host): boolean {
	const at = tokensAt(config.compaction.at, profile.window);
	return at < profile.compaction.above && (at < LEAST_COMPACTION_AT || at < 2 * systemTokens);
}

/** The size above which the session is compacted: Pi's line, or the user's lower one. */
export function lineOf(input: PlanInput): number {
	const { config, profile } = input;
	const { enabled, above } = profile.compaction;
	return enabled && !isAtTooLow(input) ? Math.min(above, tokensAt(config.compaction.at, profile.window)) : above;
}

export function roomOf(input: PlanInput): number {
	return Math.max(0, lineOf(input) - fixedTokens(input));
}

/** The most that a compaction keeps of the recent messages, unless the last step alone is larger. */
export function recentBudget(input: PlanInput): number {
	return Math.min(input.profile.compaction.kept, input.tuning.recentShare * roomOf(input));
}

/** What the window has left beside `kept` tokens of messages and the shortest reply. It can be negative. */
export function leftInWindow(input: PlanInput, kept: number): number {
	return input.profile.window - fixedTokens(input) - kept - REPLY_TOKENS;
}

/** The most that a digest may take beside `kept` tokens of recent messages and pins. */
export function digestBudget(input: PlanInput, kept: number): number {
	const { tuning, profile } = input;
	const room = roomOf(input);
	const share = Math.min(tuning.digestShare * room, (1 - LEAST_FREE) * room - kept);
	const least = Math.max(0, Math.min(LEAST_DIGEST * profile.window, leftInWindow(input, kept)));
	return Math.min(tuning.mostDigestTokens, Math.max(share, least));
}
