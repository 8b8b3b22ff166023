import type { PlanInput } from "../pruning/plan-input.ts";

export interface Saved {
	readonly tokens: number;
	readonly dollars?: number;
	/** Of the whole bill of Pi alone, output included. */
	readonly percent: number | null;
	/** Why there is no figure, if there is none. */
	readonly whyNot: string | null;
	readonly requests: number;
	readonly rewrites: number;
	/** Prompt tokens that had to be processed again because of rewrites. */
	readonly reprocessed: number;
}

export function savedIn({ branch, profile }: PlanInput): Saved {
	const { with: paid, without, net, output, dollars, history, reprocessed } = branch.savings;
	const whyNot = branch.savings.whyNoFigure(branch, profile) ?? null;
	const isInDollars = !whyNot && profile.billing === "money" && dollars !== undefined;
	return {
		tokens: without.tokens - paid.tokens,
		...(isInDollars ? { dollars } : {}),
		percent: whyNot || without.cost === 0 ? null : (100 * net) / (without.cost + output),
		whyNot,
		requests: history.length,
		rewrites: paid.rewrites,
		reprocessed,
	};
}

/** The tokens that pruning keeps out of the next request. */
export function removedIn({ counter }: PlanInput): number {
	return Math.round(counter.scale * counter.totalRemoved);
}
