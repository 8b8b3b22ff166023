// What a refused request teaches about its model, where the error does not name the cause outright.

import { sumOf } from "../base/messages.ts";
import type { Lesson } from "../edits/decision.ts";
import { messagesIn, render } from "../edits/render.ts";
import { withAlternatingRoles } from "../edits/roles.ts";
import type { PlanInput } from "./plan-input.ts";

/** Pi takes some of these for an overflow, since they speak of too many tokens. */
const RATE_LIMIT =
	/^\D{0,40}429\b|\brate.?limit|quota|\b(?:per|\/) ?(?:sec|min|hour|day)|\bTP[MD]\b|\bdaily\b|throttl/i;
/** The number before "maximum", or else the first after a word for the limit. */
const STATED_LIMITS = [
	/\b(\d[\d,]{3,}) (?:tokens? )?maximum/i,
	/(?:maximum|limit|context[ _](?:size|length|window)|n_ctx)\D{0,40}\b(\d[\d,]{3,})\b/i,
];
/** No agent could work in a smaller window, so a smaller figure is about something else. */
const LEAST_WINDOW = 8000;
/** Where the error states no limit, it is taken to be this share of the refused request. */
const GUESSED_SHARE = 0.75;

export function isRateLimit(error: string): boolean {
	return RATE_LIMIT.test(error);
}

export function statedLimit(error: string): number | undefined {
	const digits = STATED_LIMITS.map((pattern) => pattern.exec(error)?.[1]).find(Boolean);
	return digits === undefined ? undefined : Number(digits.replaceAll(",", ""));
}

/** Undefined where the refusal is explained without a smaller window, or is about bytes or a size that we may misjudge. */
function guessedLimit(input: PlanInput, answered: number): number | undefined {
	const { conversation, counter, profile } = input;
	const refused = input.size();
	const unanswered = conversation.liveMessages().filter(({ step }) => step === conversation.step);
	const isMostlyNew = counter.scale * sumOf(unanswered, ({ id }) => counter.shownTokens(id)) > refused / 2;
	if (isMostlyNew || counter.images > 0 || refused <= answered || refused > profile.window) return undefined;
	return GUESSED_SHARE * refused;
}

/** What an overflow shows of a window that is smaller than the model declares. */
export function lessonOfOverflow(input: PlanInput, error: string): Lesson | undefined {
	const { cache, profile } = input;
	const answered = cache.last?.model === profile.answeredBy ? cache.last.tokens : 0;
	const limit = statedLimit(error) ?? guessedLimit(input, answered);
	if (limit === undefined) return undefined;
	const window = Math.round(Math.max(limit, answered));
	return window >= LEAST_WINDOW && window < profile.window
		? { kind: "lesson", model: profile.model, window }
		: undefined;
}

function hasRolesOutOfTurn({ branch, transcript, ledger, profile }: PlanInput): boolean {
	if (profile.needsAlternatingRoles || !ledger.isActive) return false;
	const request = messagesIn(render(branch, transcript));
	return withAlternatingRoles(request).length < request.length;
}

/**
 * The next thing to do without, after a refusal in words that we do not know: of all that a request holds, only a digest
 * as a user message and our cache breakpoint are of a kind that Pi alone would not send.
 */
export function nextGuess(input: PlanInput): Lesson | undefined {
	const { cache, ledger, profile, breakpointHeld } = input;
	const wasTakenBefore = cache.isContinued && cache.last?.model === profile.answeredBy;
	const lesson = { kind: "lesson", model: profile.model } as const;
	if (!wasTakenBefore && hasRolesOutOfTurn(input)) return { ...lesson, refusedRoles: true };
	if (wasTakenBefore && cache.breakpoint === ledger.breakpoint) return undefined;
	return breakpointHeld && profile.takesBreakpoints ? { ...lesson, refusedBreakpoints: true } : undefined;
}

/** Takes back the guesses that have brought no answer. */
export function withdrawalOfGuesses({ branch: { guesses } }: PlanInput): Lesson | undefined {
	if (!guesses?.refusedRoles && !guesses?.refusedBreakpoints) return undefined;
	const { model, refusedRoles, refusedBreakpoints } = guesses;
	return {
		kind: "lesson",
		model,
		...(refusedRoles && { refusedRoles: false }),
		...(refusedBreakpoints && { refusedBreakpoints: false }),
	};
}
