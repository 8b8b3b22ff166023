import { netRemoved } from "../gauge.ts";
import { type Scene, sizeOf } from "../scene.ts";
import { titleOf } from "../stubs.ts";
import { patience, workingSet } from "../working-set.ts";
import { proposeStub, type Strategy } from "./strategy.ts";

/** Judged by the unpruned size, or each batch would switch the strategy off until the context had grown back. */
export function isAboveFloor(scene: Scene): boolean {
	return sizeOf(scene) + Math.max(0, netRemoved(scene.branch.gauge, scene.branch.ledger)) > scene.limits.floor;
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
			return since > scene.branch.history.step ? [] : proposeStub(scene, call, "aged", since, titleOf);
		});
};
