// A line is a size past which each step costs more: where Pi compacts, or where a dearer price tier begins.

import { sumOf } from "../base/messages.ts";
import type { Tuning } from "../config/tuning.ts";
import { tokensIn } from "../conversation/item.ts";
import { summaryOfTokens } from "../cost/pi-summary.ts";
import { type Rates, ratesAt } from "../model/profile.ts";
import type { PlanInput } from "./plan-input.ts";
import { digestBudget, fixedTokens, lineOf, recentBudget } from "./room.ts";

/** So many steps show the pace of a session, which a few large reads do not. */
const GROWTH_STEPS = 300;

/** The provider's tokens that a step has lately added on average. Never 0. */
function growthOf({ conversation, counter }: PlanInput): number {
	const steps = conversation.steps.slice(-GROWTH_STEPS);
	return Math.max(1, (counter.scale * sumOf(steps, tokensIn)) / Math.max(1, steps.length));
}

/** The size of the request after a compaction, where its digest is not written yet. */
function expectedAfterCompaction(input: PlanInput): number {
	// The cut falls between two steps, so on average half a step less is kept.
	const kept = Math.max(0, recentBudget(input) - growthOf(input) / 2);
	return fixedTokens(input) + digestBudget(input, kept) + kept;
}

/**
 * The cost of a step in a session that compacts each time it reaches the line. `pruned` is the size that a batch would
 * leave, and `compacted` the size that a compaction would.
 */
function stepCostOfCompacting(input: PlanInput, { hit, miss }: Rates, pruned: number, compacted: number): number {
	const { profile, tuning, config } = input;
	const line = lineOf(input);
	const left = Math.min((1 - tuning.lineMargin) * line, compacted);
	const rewrite = (left - fixedTokens(input)) * (miss - hit);
	const loss = tuning.contextLoss * Math.max(0, pruned - left) * miss;
	const summary = config.compaction.mode === "pi" ? summaryOfTokens(profile, pruned).dollars : 0;
	const averageTokens = (line + left) / 2;
	const stepsBetween = (line - left) / growthOf(input);
	return hit * averageTokens + (rewrite + loss + summary) / stepsBetween;
}

/**
 * A batch buys the steps in which the context grows back to its present size. It pays if those steps, with its price,
 * cost less than as many steps would beyond the line.
 */
function paysAgainst(input: PlanInput, stepCost: number, { hit }: Rates, saving: number, price: number): boolean {
	const stepsGained = saving / growthOf(input);
	const averageTokens = input.size() - saving / 2;
	const dollarsSavedPerStep = stepCost - hit * averageTokens;
	return stepsGained * dollarsSavedPerStep > price;
}

/** The steps until the stored context is too large for Pi alone, and we compact it. It grows as it has so far. */
function stepsUntilTooLarge(input: PlanInput): number {
	const { scale, summarised, stored } = input.counter;
	const room = input.profile.compaction.above - scale * summarised;
	const summarisedPerStep = growthOf(input) * (summarised / stored);
	return room / summarisedPerStep;
}

/** Whether a batch is worth having with a compaction ahead, which would take the same text out with no rewrite of ours. */
export function beatsCompacting(
	input: PlanInput,
	rates: Rates,
	saving: number,
	price: number,
	compacted = expectedAfterCompaction(input),
): boolean {
	if (!input.profile.compaction.enabled || input.profile.window === Infinity) return true;
	const steps = input.config.compaction.mode === "digest" ? stepsUntilTooLarge(input) : 0;
	if (steps > 0 && steps * saving * rates.hit < price) return false;
	return paysAgainst(input, stepCostOfCompacting(input, rates, input.size() - saving, compacted), rates, saving, price);
}

/** Whether a context near or over a line would come clear of it. With less room, another batch would be due at once. */
export function clears({ lineMargin }: Tuning, line: number, size: number, saving: number): boolean {
	const margin = lineMargin * line;
	const isNear = size > line - margin;
	return isNear && size - saving < Math.min(size, line) - margin;
}

export function avoidsDearerTier(input: PlanInput, saving: number, price: number): boolean {
	return input.profile.tiers.some(({ above, rates: dear }) => {
		const cheap = ratesAt(input.profile, above);
		const stepCost = dear.hit * above + (dear.miss - cheap.miss) * growthOf(input);
		return clears(input.tuning, above, input.size(), saving) && paysAgainst(input, stepCost, cheap, saving, price);
	});
}
