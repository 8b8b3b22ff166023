import { hash } from "node:crypto";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { messagesIn, render } from "../core/edits/render.ts";
import type { TrialStep } from "../core/reports/trial.ts";
import { filesAt, readRecording } from "./recording.ts";
import { type Options, simulate } from "./simulate.ts";

/**
 * Up to `count` steps of the recordings at which something was pruned, and which fit `window` unpruned. The choice is
 * even over all of them, and the same on every run.
 */
export async function sampleSteps(
	paths: string[],
	options: Options,
	count: number,
	window: number,
): Promise<TrialStep[]> {
	let chosen: { rank: string; step: TrialStep }[] = [];
	// With no compaction of ours, both requests cover the same steps.
	const routeOf: Options["routeOf"] = (model) => ({ ...options.routeOf(model), compaction: { enabled: false } });
	for (const file of filesAt(paths)) {
		try {
			const recording = readRecording(file);
			// What another extension took back later must not be sent now.
			const redacted = recording.entries.flatMap((entry) => (entry.type === "context_edit" ? entry.targetId : []));
			for (const { input } of simulate(file, recording, { ...options, routeOf })) {
				const { branch, conversation, ledger, counter, transcript } = input;
				const isFit = counter.totalRemoved > 0 && input.unprunedSize() <= window;
				const rank = hash("sha256", `${basename(file)} ${conversation.step}`);
				if (!isFit || rank > (chosen[count - 1]?.rank ?? "z") || redacted.some((id) => transcript.message(id)))
					continue;
				const pruned = messagesIn(render(branch, transcript));
				const hidden = transcript.liveCalls.filter(({ id }) => ledger.stubOf(id));
				const step = {
					unpruned: transcript.messages,
					pruned,
					hidden,
					folders: conversation.folders,
					scale: counter.scale,
				};
				chosen = [...chosen, { rank, step }].sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, count);
			}
		} catch {
			// A file that is no session has no steps. `/dcp replay` names such files.
		}
		await setImmediate();
	}
	return chosen.map(({ step }) => step);
}
