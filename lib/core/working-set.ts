import { type Call, changesFile, USER_SHELL } from "./call.ts";
import { returnedBy } from "./returned.ts";
import type { Scene } from "./scene.ts";

/** Edits of one file come in runs; this many steps without one end the run. The file edited last gets longer. */
const EDIT_RUN_STEPS = 4;
/** Output that is likely to be needed again is kept this many times longer than other output. */
const LIKELY_NEEDED = 2;
/** Each time the model has had to fetch this many things again within `REGRET_STEPS`, output is kept longer. */
const REGRETS_PER_NOTCH = 3;
const REGRET_STEPS = 20;

/** How many steps output is kept. It grows while the model keeps recalling or re-reading, and then falls back. */
export function patience({ branch, config }: Scene): number {
	const regrets = branch.regrets.filter((step) => step > branch.history.step - REGRET_STEPS).length;
	return config.strategies.agedOutput.steps * (1 + Math.floor(regrets / REGRETS_PER_NOTCH));
}

function overlap(a: Call, b: Call): boolean {
	const [first, second] = [returnedBy(a), returnedBy(b)];
	return !first || !second || (first.from <= second.to && second.from <= first.to);
}

/** For each call, the step until which the work in hand may still need it. */
export function workingSet(scene: Scene): (call: Call) => number {
	const { history, regrets } = scene.branch;
	const longer = LIKELY_NEEDED * patience(scene);
	const lastEdit = new Map<string, number>();
	const lastRead = new Map<string, Call>();
	let failure: Call | undefined;
	for (const call of scene.transcript.calls) {
		if (call.path && changesFile(call)) lastEdit.set(call.path, call.step);
		else if (call.path && call.tool === "read" && !call.failed) lastRead.set(call.path, call);
		else if (call.failed && !call.path && call.tool !== "compress") failure = call;
		else if (call.signature === failure?.signature) failure = undefined;
	}
	const fetchedAgain = new Set(regrets);
	const latestEdit = scene.transcript.calls.findLast(changesFile)?.step;

	return (call) => {
		const again = fetchedAgain.has(call.step) && call.tool !== USER_SHELL ? call.step + longer : 0;
		if (call === failure) return Math.max(call.step + longer, history.turnStarts[call.turn + 1] ?? Infinity);
		const newest = call.tool === "read" && call.path ? lastRead.get(call.path) : undefined;
		if (!newest || (newest !== call && overlap(newest, call))) return again;
		// Models read what a task needs first and edit it later, so a file not yet edited is likely still to be.
		const edited = lastEdit.get(newest.path ?? "");
		const untilTaskEnds = Math.min(call.step + longer, history.turnStarts[call.turn + 1] ?? Infinity);
		const run = EDIT_RUN_STEPS * (edited === latestEdit ? LIKELY_NEEDED : 1);
		return Math.max(again, edited === undefined ? untilTaskEnds : edited + run);
	};
}
