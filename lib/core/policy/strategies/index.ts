import { editOn, stubOf } from "../../edits/ledger.ts";
import { isManual, type PlanInput } from "../../state/plan-input.ts";
import { openTo, type Protection } from "../protection.ts";
import { agedOutput } from "./aged-output.ts";
import { duplicates } from "./duplicates.ts";
import { failedInputs } from "./failed-inputs.ts";
import { foldSteps } from "./fold-steps.ts";
import { staleReads } from "./stale-reads.ts";
import type { Proposal } from "./strategy.ts";

/** Where two would stub the same output, the earlier one does. */
const STRATEGIES = [
	["deduplication", duplicates],
	["staleReads", staleReads],
	["agedOutput", agedOutput],
	["purgeErrors", failedInputs],
] as const;

export function strategiesRun(input: PlanInput): boolean {
	return !isManual(input) || input.config.manualMode.automaticStrategies;
}

/** Every prune and fold that could be committed now. */
export function pendingPrunes(input: PlanInput, protection: Protection): Proposal[] {
	if (!strategiesRun(input)) return [];
	const { ledger } = input.branch;
	const claimed = new Set<string>();
	const prunes = STRATEGIES.flatMap(([key, strategy]) => {
		const { enabled, protectedTools } = input.config.strategies[key];
		if (!enabled) return [];
		const isOpen = openTo(input, protection, protectedTools);
		const isDone = (id: string): boolean =>
			key === "purgeErrors"
				? editOn(ledger, id, "input") !== undefined
				: claimed.has(id) || stubOf(ledger, id) !== undefined;
		const proposals = strategy(input, (call) => !isDone(call.id) && isOpen(call), protection).filter(
			({ saving }) => saving > 0,
		);
		for (const call of proposals.flatMap(({ calls }) => calls)) claimed.add(call.id);
		return proposals.map((proposal) => ({
			...proposal,
			since: Math.max(proposal.since, ...proposal.calls.map(protection.releasedAt)),
		}));
	});
	return [...prunes, ...foldSteps(input, protection, prunes)];
}
