import { hash } from "node:crypto";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { wordsIn } from "../core/base/messages.ts";
import { Branch } from "../core/branch.ts";
import { messagesIn, render } from "../core/edits/render.ts";
import { Profiles } from "../core/model/profiles.ts";
import { inFormFor, type PlanInput } from "../core/pruning/plan-input.ts";
import type { TrialStep } from "../core/reports/trial.ts";
import { filesAt, type Recording, readRecording } from "./recording.ts";
import { type Options, simulate } from "./simulate.ts";

/** The recording less what other extensions were seen to hide of it. Stubs and digests are made from it, so they hide the same. */
function asQuotable({ cwd, entries }: Recording, options: Options): Recording {
	const folders = { cwd, home: options.home };
	const branch = new Branch({ folders, profiles: new Profiles(options), messagesOf: sessionEntryToContextMessages });
	for (const entry of entries) branch.applyEntry(entry);
	const replaced = entries.flatMap((entry): SessionEntry | [] => {
		if (!branch.conversation.all.has(entry.id)) return entry;
		const { id, parentId, timestamp } = entry;
		const message = branch.quotable.message(id);
		if (entry.type === "compaction") return { ...entry, summary: message ? wordsIn(message) : "" };
		return message ? { type: "message", id, parentId, timestamp, message } : [];
	});
	return { cwd, entries: replaced };
}

/** The next request of a replay, with and without pruning. */
function trialStepOf(input: PlanInput): TrialStep {
	const { conversation, ledger, counter, transcript } = input;
	return {
		unpruned: transcript.messages,
		pruned: inFormFor(input, messagesIn(render(input.branch, transcript))),
		hidden: transcript.liveCalls.filter(({ id }) => ledger.stubOf(id)),
		folders: conversation.folders,
		scale: counter.scale,
	};
}

/**
 * Up to `count` steps of the recordings at which something was pruned, and which fit `window` unpruned. It takes those
 * with the lowest hashes, so the choice is even over all of them, and the same on every run.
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
			const recording = asQuotable(readRecording(file), options);
			for (const { input } of simulate(file, recording, { ...options, routeOf })) {
				if (input.counter.totalRemoved <= 0 || input.unprunedSize() > window) continue;
				const rank = hash("sha256", `${basename(file)} ${input.conversation.step}`);
				const lastChosen = chosen[count - 1];
				if (lastChosen && rank > lastChosen.rank) continue;
				chosen.push({ rank, step: trialStepOf(input) });
				chosen = chosen.sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, count);
			}
		} catch {
			// A file that is no session has no steps. `/dcp replay` names such files.
		}
		await setImmediate();
	}
	return chosen.map(({ step }) => step);
}
