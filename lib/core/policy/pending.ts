import type { Batch } from "../edits/decision.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { settledEnd } from "./breakpoint.ts";
import { type Protection, protectionOf } from "./protection.ts";
import { type RewritePrices, rewritePrices } from "./rewrite.ts";
import { thinkingLostBy } from "./strategies/fold-steps.ts";
import { pendingPrunes } from "./strategies/index.ts";
import { type Proposal, savingOf } from "./strategies/strategy.ts";

/** What could be committed now, with what committing it all would save and cost. */
export interface Pending {
	readonly protection: Protection;
	readonly proposals: readonly Proposal[];
	readonly prices: RewritePrices;
	readonly tokens: number;
	readonly price: number;
}

export function pendingIn(input: PlanInput): Pending {
	const protection = protectionOf(input);
	const proposals = pendingPrunes(input, protection);
	const prices = rewritePrices(input);
	const saving = savingOf(proposals);
	const first = proposals.reduce((least, { place }) => Math.min(least, place), Infinity);
	return { protection, proposals, prices, tokens: prices.scale * saving, price: saving && prices.of(first, saving) };
}

export function batchOf(input: PlanInput, pending: Pending, why: string, proposals = pending.proposals): Batch {
	const folds = proposals.flatMap(({ fold }) => fold ?? []);
	const indexOf = ({ id }: { id: string }): number => input.transcript.indexOf.get(id) ?? 0;
	const steps = folds.flatMap(({ steps }) => steps).sort((a, b) => indexOf(a) - indexOf(b));
	const fold = folds[0] && { opening: folds[0].opening, steps };
	const thinking = fold ? thinkingLostBy(input, fold) : [];
	const prunes = proposals.flatMap(({ prune }) => prune ?? []);
	const batch: Batch = { kind: "batch", why, prunes, ...(fold && { fold }), ...(thinking.length > 0 && { thinking }) };
	const mark = input.profile.cache === "marked" && settledEnd(input, pending.protection, batch);
	return mark ? { ...batch, mark } : batch;
}
