import type { Call } from "../conversation/call.ts";
import { USER_SHELL } from "../conversation/call.ts";
import { shareHeld } from "../conversation/overlap.ts";
import { isOwnTool } from "../edits/stubs.ts";
import type { PlanInput } from "../state/plan-input.ts";
import type { Protection } from "./protection.ts";

/** How many steps output is kept. It grows while the model keeps recalling or re-reading, and then falls back. */
export function patience({ branch, config, policy }: PlanInput, { reach }: Protection): number {
	const refetches = branch.refetches.steps.filter(
		(step) => step > branch.conversation.step - policy.refetchSteps,
	).length;
	return Math.ceil(reach * config.strategies.agedOutput.steps) * (1 + Math.floor(refetches / policy.tooManyRefetches));
}

/** For each call, the step until which the work in hand may still need it. */
export function workingSet(input: PlanInput, protection: Protection): (call: Call) => number {
	const { conversation, refetches } = input.branch;
	const longer = input.policy.likelyNeeded * patience(input, protection);
	const lastEdit = new Map<string, number>();
	const lastRead = new Map<string, Call>();
	const { minTokens } = input.config.strategies.agedOutput;
	// A search that finds nothing also fails, but says too little to be what the model is working on.
	const isWorthFixing = (call: Call): boolean =>
		call.failed && !call.path && !isOwnTool(call.tool) && call.tokens >= minTokens;
	let failure: Call | undefined;
	let latestEdit: number | undefined;
	for (const call of input.transcript.calls) {
		for (const path of call.changes) lastEdit.set(path, call.step);
		if (call.changes.length > 0) latestEdit = call.step;
		if (!call.failed) for (const path of call.shows) lastRead.set(path, call);
		if (isWorthFixing(call)) failure = call;
		else if (call.signature === failure?.signature) failure = undefined;
	}
	const fetchedAgain = new Set(refetches.steps);

	const forFile = (call: Call, path: string): number => {
		const newest = lastRead.get(path) ?? call;
		if (newest !== call && shareHeld(newest, call) > 0.5) return 0;
		const edited = lastEdit.get(path) ?? -Infinity;
		const run = input.policy.editRunSteps * (edited === latestEdit ? input.policy.likelyNeeded : 1);
		if (edited >= (conversation.turnStarts[call.turn] ?? 0)) return edited + run;
		// Models read what a task needs first and edit it later, so a file not yet edited is likely still to be.
		return call.path ? Math.min(call.step + longer, conversation.turnStarts[call.turn + 1] ?? Infinity) : 0;
	};
	return (call) => {
		if (call === failure) return Math.max(call.step + longer, conversation.turnStarts[call.turn + 1] ?? Infinity);
		const again = fetchedAgain.has(call.step) && call.tool !== USER_SHELL ? call.step + longer : 0;
		return Math.max(again, ...call.shows.map((path) => forFile(call, path)));
	};
}
