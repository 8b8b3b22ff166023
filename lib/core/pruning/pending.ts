import type { Call } from "../conversation/call.ts";
import type { Batch } from "../edits/decision.ts";
import { settledEnd } from "./breakpoint.ts";
import { takesOnlyRedundant } from "./kept.ts";
import type { PlanInput } from "./plan-input.ts";
import { type RewritePrices, rewritePrices } from "./rewrite.ts";
import { agedOutput } from "./strategies/aged-output.ts";
import { duplicates } from "./strategies/duplicates.ts";
import { failedInputs } from "./strategies/failed-inputs.ts";
import { foldSteps, thinkingLostBy } from "./strategies/fold-steps.ts";
import { staleReads } from "./strategies/stale-reads.ts";
import { type Proposal, savingOf } from "./strategies/strategy.ts";

/** These take only what a later call repeats or has replaced. */
const REDUNDANT = [
	["deduplication", duplicates],
	["staleReads", staleReads],
] as const;
/** Where two would stub the same output, the earlier one does. */
const STRATEGIES = [...REDUNDANT, ["agedOutput", agedOutput], ["purgeErrors", failedInputs]] as const;

/** What could be committed now, with what committing it all would save and cost. */
export interface Pending {
	readonly proposals: readonly Proposal[];
	readonly prices: RewritePrices;
	readonly tokens: number;
	readonly price: number;
}

function proposalsIn(input: PlanInput): Proposal[] {
	const { ledger, protection, config } = input;
	const claimed = new Set<Call>();
	const isInputCut = ({ id }: Call): boolean => ledger.editOn(id, "input") !== undefined;
	const isOutputTaken = (call: Call): boolean => claimed.has(call) || ledger.stubOf(call.id) !== undefined;
	const onlyRedundant = takesOnlyRedundant(input);
	const prunes = (onlyRedundant ? REDUNDANT : STRATEGIES).flatMap(([key, strategy]) => {
		const { enabled, protectedTools } = config.strategies[key];
		const isOpen = protection.openTo(protectedTools);
		const isDone = key === "purgeErrors" ? isInputCut : isOutputTaken;
		const all = enabled ? strategy(input, (call) => !isDone(call) && isOpen(call)) : [];
		const proposals = all.filter(({ saving }) => saving > 0);
		for (const { calls } of proposals) for (const call of calls) claimed.add(call);
		return proposals;
	});
	return onlyRedundant ? prunes : [...prunes, ...foldSteps(input, prunes)];
}

export function pendingIn(input: PlanInput): Pending {
	const proposals = input.strategiesRun() ? proposalsIn(input) : [];
	const prices = rewritePrices(input);
	const saving = savingOf(proposals);
	const first = proposals.reduce((least, { index }) => Math.min(least, index), Infinity);
	return { proposals, prices, tokens: input.counter.scale * saving, price: saving > 0 ? prices.of(first, saving) : 0 };
}

export function batchOf(input: PlanInput, proposals: readonly Proposal[], why: string): Batch {
	const folds = proposals.flatMap(({ fold }) => fold ?? []);
	const { transcript } = input;
	const steps = folds.flatMap(({ steps }) => steps);
	steps.sort((a, b) => transcript.positionOf(a.id) - transcript.positionOf(b.id));
	const batch: Batch = { kind: "batch", why, prunes: proposals.flatMap(({ prune }) => prune ?? []) };
	if (folds[0]) {
		batch.fold = { opening: folds[0].opening, steps };
		const thinking = thinkingLostBy(input, batch.fold);
		if (thinking.length > 0) batch.thinking = thinking;
	}
	const mark = input.profile.takesBreakpoints ? settledEnd(input, batch) : undefined;
	return mark ? { ...batch, mark } : batch;
}
