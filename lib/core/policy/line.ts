// A line is a size past which each step costs more: where Pi compacts, or where a dearer price tier begins.

import { sumOf } from "../base/messages.ts";
import type { Policy } from "../config/policy.ts";
import { messagesIn } from "../conversation/conversation.ts";
import { summaryOf } from "../cost/pi-alone.ts";
import { scaleOf } from "../cost/token-counter.ts";
import { type Rates, ratesAt } from "../model/profile.ts";
import { type PlanInput, sizeOf } from "../state/plan-input.ts";

/** The provider's tokens that a step has lately added. */
function growthOf({ branch, policy }: PlanInput): number {
	const recent = branch.conversation.steps.slice(-policy.growthSteps);
	return (
		(scaleOf(branch.counter) * sumOf(recent.flatMap(messagesIn), ({ tokens }) => tokens)) / (recent.length || 1) || 1
	);
}

/** What a compaction keeps of the recent messages. In a small window Pi's setting would leave no room to work in. */
export function keptTokens({ profile, policy }: PlanInput): number {
	return Math.min(profile.compaction.kept, policy.protectedShare * profile.compaction.above);
}

/** The cost of a step in a session that compacts each time it reaches the line. `pruned` is what a batch would leave. */
function stepCostOfCompacting(input: PlanInput, { hit, miss }: Rates, pruned: number): number {
	const { branch, profile, policy, config } = input;
	const { above } = profile.compaction;
	const scale = scaleOf(branch.counter);
	const fixed = Math.max(0, sizeOf(input) - scale * branch.counter.shown);
	// The cut falls between two steps, so on average half a step less is kept.
	const kept = scale * keptTokens(input) - growthOf(input) / 2;
	const left = Math.min(
		(1 - policy.lineMargin) * above,
		fixed + policy.recordShare * profile.window + Math.max(0, kept),
	);
	const loss = policy.contextLoss * Math.max(0, pruned - left) * miss;
	const summary = config.compaction.mode === "pi" ? summaryOf(profile, pruned).dollars : 0;
	const price = (left - fixed) * (miss - hit) + loss + summary;
	return (hit * (above + left)) / 2 + (price * growthOf(input)) / (above - left);
}

/**
 * A batch buys the steps in which the context grows back to its present size. It pays if those steps, with its price,
 * cost less than as many steps would beyond the line.
 */
function paysAgainst(input: PlanInput, stepCost: number, { hit }: Rates, saving: number, price: number): boolean {
	return (saving / growthOf(input)) * (stepCost - hit * (sizeOf(input) - saving / 2)) > price;
}

/** Whether a batch is worth having with a compaction ahead, which would take the same text out with no rewrite of ours. */
export function beatsCompacting(input: PlanInput, rates: Rates, saving: number, price: number): boolean {
	const { profile, branch } = input;
	if (!profile.compaction.enabled || profile.window === Infinity) return true;
	const { counter } = branch;
	const stepsUntilTooLarge =
		((profile.compaction.above / scaleOf(counter) - counter.summarised) * counter.stored) /
		counter.summarised /
		(growthOf(input) / scaleOf(counter));
	const stepCost = stepCostOfCompacting(input, rates, sizeOf(input) - saving);
	const isWasted =
		input.config.compaction.mode === "digest" &&
		stepsUntilTooLarge > 0 &&
		stepsUntilTooLarge * saving * rates.hit < price;
	return !isWasted && paysAgainst(input, stepCost, rates, saving, price);
}

/** Whether a context near or over a line would come clear of it. With less room, another batch would be due at once. */
export function clears({ lineMargin }: Policy, line: number, size: number, saving: number): boolean {
	return size > (1 - lineMargin) * line && size - saving < Math.min(size, line) - lineMargin * line;
}

export function avoidsDearerTier(input: PlanInput, saving: number, price: number): boolean {
	return input.profile.tiers.some(({ above, rates: dear }) => {
		const cheap = ratesAt(input.profile, above);
		const stepCost = dear.hit * above + (dear.miss - cheap.miss) * growthOf(input);
		return clears(input.policy, above, sizeOf(input), saving) && paysAgainst(input, stepCost, cheap, saving, price);
	});
}
