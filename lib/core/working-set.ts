import { type Call, changesFile, USER_SHELL } from "./call.ts";
import { returnedBy } from "./returned.ts";
import type { Scene } from "./scene.ts";
import { isOwnTool } from "./stubs.ts";

/** Edits of one file come in runs; this many steps without one end the run. The file edited last gets longer. */
const EDIT_RUN_STEPS = 4;
/** Output that is likely to be needed again is kept this many times longer than other output. */
const LIKELY_NEEDED = 2;
/** Each time the model has had to fetch this many things again within `REGRET_STEPS`, output is kept longer. */
const REGRETS_PER_NOTCH = 3;
const REGRET_STEPS = 20;

/** How many steps output is kept. It grows while the model keeps recalling or re-reading, and then falls back. */
export function patience({ branch, config }: Scene): number {
	const regrets = branch.regrets.steps.filter((step) => step > branch.history.step - REGRET_STEPS).length;
	return config.strategies.agedOutput.steps * (1 + Math.floor(regrets / REGRETS_PER_NOTCH));
}

/** Whether the later read of a file shows most of the lines that the earlier one did. */
function supersedes(later: Call, earlier: Call): boolean {
	const [newer, older] = [returnedBy(later), returnedBy(earlier)];
	if (!newer || !older) return true;

	const end = Math.min(older.to, older.from + older.text.split("\n").length - 1);
	return 2 * (Math.min(newer.to, end) - Math.max(newer.from, older.from) + 1) > end - older.from + 1;
}

/** For each call, the step until which the work in hand may still need it. */
export function workingSet(scene: Scene): (call: Call) => number {
	const { history, regrets } = scene.branch;
	const longer = LIKELY_NEEDED * patience(scene);
	const lastEdit = new Map<string, number>();
	const lastRead = new Map<string, Call>();
	const { minTokens } = scene.config.strategies.agedOutput;
	// A search that finds nothing also fails, but says too little to be what the model is working on.
	const isWorthFixing = (call: Call): boolean =>
		call.failed && !call.path && !isOwnTool(call.tool) && call.tokens >= minTokens;
	let failure: Call | undefined;
	for (const call of scene.transcript.calls) {
		if (call.path && changesFile(call)) lastEdit.set(call.path, call.step);
		else if (call.path && call.tool === "read" && !call.failed) lastRead.set(call.path, call);
		else if (isWorthFixing(call)) failure = call;
		else if (call.signature === failure?.signature) failure = undefined;
	}
	const fetchedAgain = new Set(regrets.steps);
	const latestEdit = scene.transcript.calls.findLast(changesFile)?.step;

	return (call) => {
		const again = fetchedAgain.has(call.step) && call.tool !== USER_SHELL ? call.step + longer : 0;
		if (call === failure) return Math.max(call.step + longer, history.turnStarts[call.turn + 1] ?? Infinity);
		const newest = call.tool === "read" && call.path ? lastRead.get(call.path) : undefined;
		if (!newest || (newest !== call && supersedes(newest, call))) return again;
		const edited = lastEdit.get(newest.path ?? "") ?? -Infinity;
		const run = EDIT_RUN_STEPS * (edited === latestEdit ? LIKELY_NEEDED : 1);
		if (edited >= (history.turnStarts[call.turn] ?? 0)) return Math.max(again, edited + run);
		// Models read what a task needs first and edit it later, so a file not yet edited is likely still to be.
		return Math.max(again, Math.min(call.step + longer, history.turnStarts[call.turn + 1] ?? Infinity));
	};
}
