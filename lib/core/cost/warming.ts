// Pi's rule for keeping a cache warm through a pause. It goes by the size of the last request, which pruning changes.

import { type ModelProfile, ratesAt } from "../model/profile.ts";

/** The dollars that Pi must expect a refresh to save. */
const LEAST_SAVING = 0.05;
/** Pi's chance that another request comes in time, and how long after a request it stops refreshing. */
const PHASES = {
	running: { chance: 1, mostMs: 3_600_000 },
	idle: { chance: 0.15, mostMs: 1_800_000 },
};

export type Phase = keyof typeof PHASES;

/** Whether Pi finds a request of so many tokens worth a refresh. */
export function isWorthWarming(profile: ModelProfile, tokens: number, phase: Phase): boolean {
	const { hit, listedMiss, output } = ratesAt(profile, tokens);
	const expectedLoss = PHASES[phase].chance * tokens * (listedMiss - hit);
	const price = tokens * hit + output;
	return profile.priced && expectedLoss - price >= LEAST_SAVING;
}

/** The times at which Pi would refresh a request of so many tokens that was sent at `from`, in a pause until `to`. */
export function refreshTimes(profile: ModelProfile, tokens: number, phase: Phase, from: number, to: number): number[] {
	const everyMs = profile.refreshMs[phase];
	if (everyMs === undefined || !isWorthWarming(profile, tokens, phase)) return [];
	const count = Math.floor(Math.min(to - from, PHASES[phase].mostMs) / everyMs);
	return Array.from({ length: count }, (_, done) => from + (done + 1) * everyMs);
}
