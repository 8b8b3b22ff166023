import { type Call, OWN_TOOLS } from "../conversation/call.ts";
import { shareHeld } from "../conversation/overlap.ts";
import type { PlanInput } from "./plan-input.ts";

/** What the calls so far say about the work in hand. */
interface Work {
	readonly lastEdit: Map<string, number>;
	readonly lastRead: Map<string, Call>;
	/** The last step that began to edit a file which had been read well ahead, in the same turn. */
	lastPlannedEdit: number;
	/** The latest failed command that has not passed since. */
	failure: Call | undefined;
}

function workIn({ unfoldedCalls, config, tuning }: PlanInput): Work {
	const work: Work = { lastEdit: new Map(), lastRead: new Map(), lastPlannedEdit: -Infinity, failure: undefined };
	// A search that finds nothing also fails, but says too little to be what the model is working on.
	const isWorthFixing = (call: Call): boolean =>
		call.failed &&
		!call.path &&
		!OWN_TOOLS.includes(call.tool) &&
		call.tokens >= config.strategies.agedOutput.minTokens;
	const wasReadAhead = (path: string, edit: Call): boolean => {
		const read = work.lastRead.get(path);
		const isUnedited = read?.turn === edit.turn && read.step > (work.lastEdit.get(path) ?? 0);
		return isUnedited && edit.step - read.step > tuning.editRunSteps;
	};
	for (const call of unfoldedCalls) {
		if (call.changes.some((path) => wasReadAhead(path, call))) work.lastPlannedEdit = call.step;
		for (const path of call.changes) work.lastEdit.set(path, call.step);
		if (!call.failed) for (const path of call.shows) work.lastRead.set(path, call);
		if (isWorthFixing(call)) work.failure = call;
		else if (call.signature === work.failure?.signature) work.failure = undefined;
	}
	return work;
}

/** For each call, the step until which the work in hand may still need it. */
export function workingSet(input: PlanInput): (call: Call) => number {
	const { tuning, conversation, protection, branch } = input;
	const { lastEdit, lastRead, lastPlannedEdit, failure } = workIn(input);
	const longer = tuning.likelyNeeded * protection.patience;
	const turnEnd = ({ turn }: Call): number => conversation.turnStarts[turn + 1] ?? Infinity;

	const forFile = (call: Call, path: string): number => {
		const newest = lastRead.get(path) ?? call;
		if (newest !== call && shareHeld(newest, call) > 0.5) return 0;
		if (call.tokens < tuning.keptFileTokens) return Infinity;
		const edited = lastEdit.get(path) ?? -Infinity;
		if (edited >= (conversation.turnStarts[call.turn] ?? 0)) return edited + tuning.editRunSteps;
		// A file that was read, and not just glanced at in a shell, is likely still to be edited.
		const wasRead = [call, ...call.inner].some((action) => action.path === path);
		if (!wasRead) return 0;
		// A model that has read ahead edits file after file, and this one's turn may yet come.
		return Math.min(Math.max(call.step + longer, lastPlannedEdit + tuning.editRunSteps), turnEnd(call));
	};
	return (call) => {
		if (protection.backOff.keptForGood.has(call.id)) return Infinity;
		if (call === failure) return Math.max(call.step + longer, turnEnd(call));
		const again = branch.refetches.byId.has(call.id) ? call.step + longer : 0;
		return Math.max(again, ...call.shows.map((path) => forFile(call, path)));
	};
}
