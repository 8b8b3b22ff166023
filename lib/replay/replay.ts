import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { sumOf } from "../core/base/messages.ts";
import { messageOf } from "../core/base/text.ts";
import type { Bill } from "../core/cost/savings.ts";
import { added } from "../core/cost/stats.ts";
import type { Comparison, ReplayReport } from "../core/reports/comparison.ts";
import { filesAt, readRecording } from "./recording.ts";
import { type Options, simulate } from "./simulate.ts";

type Progress = (share: number, name: string) => void;

/** The event loop gets a turn this often, so that the progress bar is drawn and Pi stays alive. */
const STEPS_PER_BREATH = 100;

function totalOf(sessions: readonly Comparison[]): ReplayReport["total"] {
	if (sessions.length === 0) return null;
	const sum = (arm: "with" | "without"): Bill =>
		sessions.reduce((bill, session) => added(bill, session[arm]), { tokens: 0, cost: 0, rewrites: 0 });
	return {
		name: "all",
		model: [...new Set(sessions.flatMap(({ model }) => model.split(", ")))].join(", "),
		priced: sessions.every(({ priced }) => priced),
		unpriced: [...new Set(sessions.flatMap(({ unpriced }) => unpriced))],
		steps: sumOf(sessions, ({ steps }) => steps),
		refetches: sumOf(sessions, ({ refetches }) => refetches),
		without: sum("without"),
		with: sum("with"),
		billRatio: sum("with").cost / sum("without").cost,
	};
}

/** Reads the sessions at `paths`, and writes nothing. */
export async function replayAll(paths: string[], options: Options, progress: Progress): Promise<ReplayReport> {
	const files = filesAt(paths);
	const sessions: Comparison[] = [];
	const skipped: ReplayReport["skipped"] = [];
	for (const [index, file] of files.entries()) {
		const name = basename(file).replace(/\.jsonl(?:\.gz)?$/, "");
		try {
			const run = simulate(name, readRecording(file), options);
			let step = run.next();
			for (let count = 1; !step.done; step = run.next(), count++) {
				if (count % STEPS_PER_BREATH > 0) continue;
				progress((index + step.value.done) / files.length, name);
				await setImmediate();
			}
			sessions.push(step.value);
		} catch (error) {
			skipped.push({ file, reason: messageOf(error) });
		}
		progress((index + 1) / files.length, name);
		await setImmediate();
	}
	return { sessions, total: totalOf(sessions), skipped };
}
