import { type Call, OWN_TOOLS } from "../conversation/call.ts";
import { shareHeld } from "../conversation/overlap.ts";
import type { PlanInput } from "./plan-input.ts";

/** What the calls so far say about the work in hand. */
interface Work {
	readonly lastEdit: Map<string, number>;
	readonly lastRead: Map<string, Call>;
	/** The last step that turned to a file which had been read well before, in the same turn. */
	lastNewFile: number;
	/** The latest failed command that has not passed since. */
	failure: Call | undefined;
}

function workIn({ calls, config, policy }: PlanInput): Work {
	const work: Work = { lastEdit: new Map(), lastRead: new Map(), lastNewFile: -Infinity, failure: undefined };
	// A search that finds nothing also fails, but says too little to be what the model is working on.
	const isWorthFixing = (call: Call): boolean =>
		call.failed &&
		!call.path &&
		!OWN_TOOLS.includes(call.tool) &&
		call.tokens >= config.strategies.agedOutput.minTokens;
	for (const call of calls) {
		for (const path of call.changes) {
			const read = work.lastRead.get(path);
			const isFirst = read?.turn === call.turn && read.step > (work.lastEdit.get(path) ?? 0);
			if (isFirst && call.step - read.step > policy.editRunSteps) work.lastNewFile = call.step;
			work.lastEdit.set(path, call.step);
		}
		if (!call.failed) for (const path of call.shows) work.lastRead.set(path, call);
		if (isWorthFixing(call)) work.failure = call;
		else if (call.signature === work.failure?.signature) work.failure = undefined;
	}
	return work;
}

/** For each call, the step until which the work in hand may still need it. */
export function workingSet(input: PlanInput): (call: Call) => number {
	const { policy, profile, conversation, protection, branch } = input;
	const { lastEdit, lastRead, lastNewFile, failure } = workIn(input);
	const longer = policy.likelyNeeded * protection.patience;
	const size = input.size();
	const compactsSoon = profile.compaction.enabled && size > profile.compaction.above / 2 && size < profile.window;
	const turnEnd = ({ turn }: Call): number => conversation.turnStarts[turn + 1] ?? Infinity;

	const forFile = (call: Call, path: string): number => {
		const newest = lastRead.get(path) ?? call;
		if (newest !== call && shareHeld(newest, call) > 0.5) return 0;
		if (call.tokens < Math.max(policy.keptFileTokens, compactsSoon ? policy.smallFileTokens : 0)) return Infinity;
		const edited = lastEdit.get(path) ?? -Infinity;
		if (edited >= (conversation.turnStarts[call.turn] ?? 0)) return edited + policy.editRunSteps;
		// A file that was read, and not just glanced at in a shell, is likely still to be edited.
		return call.path ? Math.min(Math.max(call.step + longer, lastNewFile + policy.editPhaseSteps), turnEnd(call)) : 0;
	};
	return (call) => {
		if (protection.backOff.keptForGood.has(call.id)) return Infinity;
		if (call === failure) return Math.max(call.step + longer, turnEnd(call));
		const again = branch.refetches.byId.has(call.id) ? call.step + longer : 0;
		return Math.max(again, ...call.shows.map((path) => forFile(call, path)));
	};
}
