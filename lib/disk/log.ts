import { appendFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Decision } from "../core/edits/decision.ts";

/** The log and one predecessor are kept, so they never hold much more than twice this. */
const MOST_BYTES = 500_000;

export type Facts = Record<string, number | boolean | string | undefined>;

/** Only kinds, counts and our own words: a stub, a topic or a summary would carry message content. */
export function factsOf(decision: Decision): Facts {
	const { kind } = decision;
	if (kind === "batch")
		return { why: decision.why, prunes: decision.prunes.length, folded: decision.fold?.steps.length };
	if (kind === "compression") return { number: decision.number, results: decision.stubs.length };
	if (kind === "nudge") return { level: decision.level };
	if (kind === "setup") return { active: decision.active, labels: decision.labels };
	return { on: "on" in decision ? decision.on : undefined, number: "number" in decision ? decision.number : undefined };
}

export function appendLog(dir: string, event: string, facts: Facts): void {
	const path = join(dir, "dcp.log");
	if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MOST_BYTES) renameSync(path, `${path}.1`);
	appendFileSync(path, `${JSON.stringify({ time: new Date().toISOString(), pid: process.pid, event, ...facts })}\n`);
}
