import { hash } from "node:crypto";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { isSent, type Message, wordsIn } from "../core/base/messages.ts";
import { Conversation } from "../core/conversation/conversation.ts";
import { matchTranscript } from "../core/conversation/transcript.ts";
import { messagesIn, render } from "../core/edits/render.ts";
import { withAlternatingRoles } from "../core/edits/roles.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import type { TrialStep } from "../core/reports/trial.ts";
import { filesAt, type Recording, readRecording } from "./recording.ts";
import { type Options, simulate } from "./simulate.ts";

/** Gives what other extensions' `context` hooks make of some messages. */
type Hooks = (messages: readonly Message[]) => Promise<readonly Message[]>;

/** The recording with each message as the hooks leave it. Stubs and digests are made from it, so they hide the same. */
async function asLetThrough({ cwd, entries }: Recording, throughHooks: Hooks): Promise<Recording> {
	const conversation = new Conversation({ cwd, home: cwd });
	for (const entry of entries) {
		for (const message of sessionEntryToContextMessages(entry).filter(isSent)) conversation.add(entry.id, message);
	}
	const stored = conversation.unremoved();
	const passed = matchTranscript(stored, await throughHooks(stored.map(({ message }) => message)));
	const replaced = entries.flatMap((entry): SessionEntry | [] => {
		if (!conversation.all.has(entry.id)) return entry;
		const { id, parentId, timestamp } = entry;
		const message = passed.message(id);
		if (entry.type === "compaction") return { ...entry, summary: message ? wordsIn(message) : "" };
		return message ? { type: "message", id, parentId, timestamp, message } : [];
	});
	return { cwd, entries: replaced };
}

/** The next request of a replay, with and without pruning. */
function trialStepOf({ branch, conversation, ledger, counter, transcript, profile }: PlanInput): TrialStep {
	const request = render(branch, transcript);
	return {
		unpruned: transcript.messages,
		pruned: messagesIn(profile.needsAlternatingRoles ? withAlternatingRoles(request) : request),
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
	throughHooks: Hooks,
): Promise<TrialStep[]> {
	let chosen: { rank: string; step: TrialStep }[] = [];
	// With no compaction of ours, both requests cover the same steps.
	const routeOf: Options["routeOf"] = (model) => ({ ...options.routeOf(model), compaction: { enabled: false } });
	for (const file of filesAt(paths)) {
		try {
			const recording = await asLetThrough(readRecording(file), throughHooks);
			const redacted = recording.entries.flatMap((entry) => (entry.type === "context_edit" ? entry.targetId : []));
			for (const { input } of simulate(file, recording, { ...options, routeOf })) {
				if (input.counter.totalRemoved <= 0 || input.unprunedSize() > window) continue;
				const rank = hash("sha256", `${basename(file)} ${input.conversation.step}`);
				const lastChosen = chosen[count - 1];
				if (lastChosen && rank > lastChosen.rank) continue;
				// What another extension took back later must not be sent now.
				if (redacted.some((id) => input.transcript.message(id))) continue;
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
