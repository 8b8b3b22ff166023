import { stubOf } from "../ledger.ts";
import { openTo, type Protection } from "../protection.ts";
import { isManual, type Scene } from "../scene.ts";
import { agedOutput } from "./aged-output.ts";
import { duplicates } from "./duplicates.ts";
import { failedInputs } from "./failed-inputs.ts";
import { staleReads } from "./stale-reads.ts";
import type { Proposal } from "./strategy.ts";

/** Where two would stub the same output, the earlier one does. */
const STRATEGIES = [
	["deduplication", duplicates],
	["staleReads", staleReads],
	["agedOutput", agedOutput],
	["purgeErrors", failedInputs],
] as const;

export function strategiesRun(scene: Scene): boolean {
	return !isManual(scene) || scene.config.manualMode.automaticStrategies;
}

/** Every prune that could be committed now. */
export function pendingPrunes(scene: Scene, protection: Protection): Proposal[] {
	if (!strategiesRun(scene)) return [];
	const { ledger } = scene.branch;
	const claimed = new Set<string>();
	return STRATEGIES.flatMap(([key, strategy]) => {
		const { enabled, protectedTools } = scene.config.strategies[key];
		if (!enabled) return [];
		const isOpen = openTo(scene, protection, protectedTools);
		const isDone = (id: string): boolean =>
			key === "purgeErrors" ? ledger.inputs.has(id) : claimed.has(id) || stubOf(ledger, id) !== undefined;
		const proposals = strategy(scene, (call) => !isDone(call.id) && isOpen(call)).filter(({ saving }) => saving > 0);
		for (const { call } of proposals) claimed.add(call.id);
		return proposals.map((proposal) => ({
			...proposal,
			since: Math.max(proposal.since, protection.releasedAt(proposal.call)),
		}));
	});
}
