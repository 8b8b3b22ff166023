import type { Call } from "../conversation/call.ts";
import { changesFile, USER_SHELL } from "../conversation/call.ts";
import { shareRepeated } from "../conversation/file-lines.ts";
import { isOwnTool } from "../edits/stubs.ts";
import type { PlanInput } from "../state/plan-input.ts";

/** How many steps output is kept. It grows while the model keeps recalling or re-reading, and then falls back. */
export function patience({ branch, config, policy }: PlanInput): number {
	const refetches = branch.refetches.steps.filter(
		(step) => step > branch.conversation.step - policy.refetchSteps,
	).length;
	return config.strategies.agedOutput.steps * (1 + Math.floor(refetches / policy.tooManyRefetches));
}

/** For each call, the step until which the work in hand may still need it. */
export function workingSet(input: PlanInput): (call: Call) => number {
	const { conversation, refetches } = input.branch;
	const longer = input.policy.likelyNeeded * patience(input);
	const lastEdit = new Map<string, number>();
	const lastRead = new Map<string, Call>();
	const { minTokens } = input.config.strategies.agedOutput;
	// A search that finds nothing also fails, but says too little to be what the model is working on.
	const isWorthFixing = (call: Call): boolean =>
		call.failed && !call.path && !isOwnTool(call.tool) && call.tokens >= minTokens;
	let failure: Call | undefined;
	for (const call of input.transcript.calls) {
		if (call.path && changesFile(call)) lastEdit.set(call.path, call.step);
		else if (call.path && call.tool === "read" && !call.failed) lastRead.set(call.path, call);
		else if (isWorthFixing(call)) failure = call;
		else if (call.signature === failure?.signature) failure = undefined;
	}
	const fetchedAgain = new Set(refetches.steps);
	const latestEdit = input.transcript.calls.findLast(changesFile)?.step;

	return (call) => {
		const again = fetchedAgain.has(call.step) && call.tool !== USER_SHELL ? call.step + longer : 0;
		if (call === failure) return Math.max(call.step + longer, conversation.turnStarts[call.turn + 1] ?? Infinity);
		const newest = call.tool === "read" && call.path ? lastRead.get(call.path) : undefined;
		if (!newest || (newest !== call && shareRepeated(newest, call) > 0.5)) return again;
		const edited = lastEdit.get(newest.path ?? "") ?? -Infinity;
		const run = input.policy.editRunSteps * (edited === latestEdit ? input.policy.likelyNeeded : 1);
		if (edited >= (conversation.turnStarts[call.turn] ?? 0)) return Math.max(again, edited + run);
		// Models read what a task needs first and edit it later, so a file not yet edited is likely still to be.
		return Math.max(again, Math.min(call.step + longer, conversation.turnStarts[call.turn + 1] ?? Infinity));
	};
}
