import { netRemoved } from "../gauge.ts";
import { type Scene, sizeOf } from "../scene.ts";
import { shortTitleOf } from "../stubs.ts";
import { patience, workingSet } from "../working-set.ts";
import { proposeStub, type Strategy } from "./strategy.ts";

/**
 * Judged by the largest unpruned size so far. Otherwise each batch would switch the strategy off until the context had
 * grown back, and so would a compaction, when pruning is free.
 */
export function isAboveFloor(scene: Scene): boolean {
	const { gauge, ledger, accounts } = scene.branch;
	return Math.max(accounts.totals.peak, sizeOf(scene) + Math.max(0, netRemoved(gauge, ledger))) > scene.limits.floor;
}

/** Large old output goes, unless the work in hand still needs it. */
export const agedOutput: Strategy = (scene, open) => {
	if (!isAboveFloor(scene)) return [];
	const { minTokens } = scene.config.strategies.agedOutput;
	const steps = patience(scene);
	const neededUntil = workingSet(scene);
	return scene.transcript.calls
		.filter((call) => call.tokens >= minTokens && open(call))
		.flatMap((call) => {
			const since = Math.max(call.step + steps, neededUntil(call));
			return since > scene.branch.history.step ? [] : proposeStub(scene, call, "aged", since, shortTitleOf);
		});
};
