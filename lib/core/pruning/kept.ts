// Why a result is still sent whole. Ageing, reminders, `/dcp prune` and `/dcp list` all go by this one answer.

import type { Call } from "../conversation/call.ts";
import { mayBeDenial } from "../conversation/outcome.ts";
import type { PlanInput } from "./plan-input.ts";
import { lineOf } from "./room.ts";
import { workingSet } from "./working-set.ts";

export interface Kept {
	/**
	 * Nothing takes what is protected. What is needed goes only on the user's word. What is spared does not age, but the
	 * model may be reminded to compress it.
	 */
	readonly as: "protected" | "needed" | "spared";
	readonly why: string;
}

export interface Keeping {
	/** The firmest reason that holds. Undefined for a result that has aged. */
	readonly whyKept: (call: Call) => Kept | undefined;
	/** The step from which a result is old, and the work in hand can do without it. */
	readonly agesAt: (call: Call) => number;
}

/**
 * Whether only what is redundant may go. Old output is safe to take because `recall` brings it back, and a list of
 * tools, such as a sub-agent's, can leave that out. Near the line it goes anyway, since a compaction would take more.
 */
export function takesOnlyRedundant(input: PlanInput): boolean {
	return !input.tools.recall && input.size() <= (1 - input.tuning.lineMargin) * lineOf(input);
}

function whyNothingAges(input: PlanInput): string | undefined {
	if (!input.strategiesRun()) return "manual mode";
	if (!input.config.strategies.agedOutput.enabled) return "agedOutput off";
	if (takesOnlyRedundant(input)) return "no recall tool";
	return input.isAboveFloor() ? undefined : "small context";
}

export function keepingOf(input: PlanInput): Keeping {
	const { conversation, ledger, protection, config } = input;
	const neededUntil = workingSet(input);
	const forAll = whyNothingAges(input);
	const whyKept = (call: Call): Kept | undefined => {
		const protectedAs = protection.keeps(call);
		if (protectedAs) return { as: "protected", why: protectedAs };
		if (!protection.seen(call)) return { as: "protected", why: "not seen yet" };

		if (protection.inWindow(call)) return { as: "needed", why: "recent" };
		if (ledger.wasCompressed(call.id)) return { as: "needed", why: "decompressed" };
		if (protection.backOff.keptForGood.has(call.id)) return { as: "needed", why: "fetched back" };
		if (neededUntil(call) > conversation.step) return { as: "needed", why: "in use" };

		if (call.tokens < config.strategies.agedOutput.minTokens) return { as: "spared", why: "small" };
		if (protection.isAnswer(call)) return { as: "spared", why: "protected tool" };
		if (forAll) return { as: "spared", why: forAll };
		if (call.step + protection.patience > conversation.step) return { as: "spared", why: "recent" };
		if (mayBeDenial(call)) return { as: "spared", why: "maybe refused" };
		return undefined;
	};
	return { whyKept, agesAt: (call) => Math.max(call.step + protection.patience, neededUntil(call)) };
}
