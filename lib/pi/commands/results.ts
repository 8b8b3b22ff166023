// Commands that prune or keep results, named by label, path or glob.

import { callNamed } from "../../core/actions/recall.ts";
import { sumOf } from "../../core/base/messages.ts";
import { counted, oneLine, short } from "../../core/base/text.ts";
import { type Call, labelNumber, showsAny } from "../../core/conversation/call.ts";
import { findCalls } from "../../core/conversation/conversation.ts";
import { scaleOf } from "../../core/cost/token-counter.ts";
import { editOn, stubOf } from "../../core/edits/ledger.ts";
import { causeOf } from "../../core/edits/render.ts";
import { shortTitleOf, titleOf } from "../../core/edits/stubs.ts";
import { batchOf, pendingIn } from "../../core/policy/pending.ts";
import type { Protection } from "../../core/policy/protection.ts";
import { type Proposal, proposeStub } from "../../core/policy/strategies/strategy.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { type PlanInput, sizeOf } from "../../core/state/plan-input.ts";
import type { Recorder } from "../session.ts";
import { type Change, type Choice, type Command, change, recordPriced, requireOn, wordsOfLine } from "./command.ts";

type Verb = "restore" | "pin" | "unpin";

const named = (calls: readonly Call[]): string =>
	calls.length === 1 && calls[0] ? `${calls[0].label} (${titleOf(calls[0])})` : counted(calls.length, "result");

/** The calls that a word means. `path` is set if it is a path or a glob. Throws where it is a label that is of no use. */
function select(
	{ branch, transcript }: PlanInput,
	word: string,
	verb: string,
): { calls: readonly Call[]; path?: string } {
	const { conversation } = branch;
	if (word === "all" && (verb === "restore" || verb === "unpin")) return { calls: transcript.calls };
	if (labelNumber(word) === undefined && findCalls(conversation, word).length === 0) {
		const path = word.replace(/^@/, "");
		const matches = showsAny(conversation.place, [path]);
		return {
			path,
			calls: transcript.calls.filter((call) => !call.isEdit && matches(call)),
		};
	}
	let call: Call;
	try {
		call = callNamed(branch, word);
	} catch (error) {
		throw new Error(`${(error as Error).message}\nUsage: /dcp ${verb} <label|path>`);
	}
	if (!conversation.live.has(call.id))
		throw new Error(`${named([call])} has been compacted away. The model can still recall it.`);
	return { calls: [call] };
}

function pinOne(input: PlanInput, record: Recorder, verb: Verb, word: string): string {
	const { branch, profile } = input;
	const { pinned, pinnedPaths } = branch.ledger;
	const { calls: chosen, path } = select(input, word, verb);
	const all = chosen.filter(({ id }) => verb === "unpin" || !editOn(branch.ledger, id, "images"));
	if (all.length === 0 && chosen.length > 0)
		throw new Error(
			`${named(chosen)} cannot come back: the provider takes no more images. The model can still recall it.`,
		);
	const calls = all.filter(
		(call) => (verb === "restore" ? causeOf(branch, call) : true) && pinned.has(call.id) === (verb === "unpin"),
	);
	const paths =
		word === "all" && verb === "unpin"
			? [...pinnedPaths]
			: path && verb !== "restore" && pinnedPaths.has(path) === (verb === "unpin")
				? [path]
				: [];
	const state = { restore: "not pruned", pin: "already pinned", unpin: "not pinned" }[verb];
	if (calls.length + paths.length === 0)
		return word === "all" ? `Nothing is ${state.slice(4)}.` : `${path ? oneLine(path) : named(all)} is ${state}.`;

	const pruned = calls.filter((call) => causeOf(branch, call));
	const size = sizeOf(input) + scaleOf(branch.counter) * sumOf(pruned, ({ tokens }) => tokens);
	if (verb !== "unpin" && pruned.length > 0 && size > profile.compaction.above) {
		throw new Error(
			`That would make the request ${short(size)} tokens, too much for a window of ${short(profile.window)}. Name fewer results.`,
		);
	}
	const kind = verb === "unpin" ? "unpin" : "pin";
	const ids = calls.map(({ id }) => id);
	for (const glob of paths) record({ kind: `${kind}-all`, ids: [], path: glob });
	const [id, another] = ids;
	const cost = recordPriced(
		input,
		record,
		id && !another ? { kind, id } : id ? { kind: `${kind}-all`, ids } : undefined,
	);
	const done = verb === "unpin" ? "Unpinned" : pruned.length > 0 ? "Restored and pinned" : "Pinned";
	return `${done} ${named(calls)}${paths.length > 0 ? `, and later reads of ${oneLine(paths.join(", "))}` : ""}. ${cost}`;
}

/** Restoring pins too, or the next batch would prune the call again. */
export function keep(verb: Verb, words: readonly string[]): Change {
	return (input, record) => {
		for (const word of words) select(input, word, verb);
		return words.map((word) => pinOne(input, record, verb, word)).join("\n");
	};
}

function choicesIn(input: PlanInput, states: Row["state"][]): Choice[] {
	return rowsOf(input)
		.filter(({ state }) => states.includes(state))
		.map(({ call, title }) => ({ value: call.label, description: title }));
}

export function keepCommand(verb: Verb, summary: string, states: Row["state"][]): Command {
	return {
		takes: verb === "pin" ? "<label|path>" : "<label|path|all>",
		summary,
		accepts: /\S/,
		choices: (input) => [
			...choicesIn(input, states),
			...(verb === "unpin" ? [...input.branch.ledger.pinnedPaths] : []).map((value) => ({ value })),
			...(verb === "pin" ? [] : [{ value: "all" }]),
		],
		run: (session, ctx, line) => change(session, ctx, keep(verb, wordsOfLine(line))),
	};
}

/** The user's word overrides the protected window and the working set, but no other protection. */
function proposalsFor(input: PlanInput, { keeps, seen }: Protection, words: readonly string[]): Proposal[] {
	const calls = words.flatMap((word) => {
		const { calls: some } = select(input, word, "prune");
		if (some.length === 0) throw new Error(`No result shows ${oneLine(word)}.\nUsage: /dcp prune [label|path]`);
		return some;
	});
	return [...new Set(calls)].flatMap((call) => {
		const obstacle = keeps(call) ?? (seen(call) ? undefined : "the model has not seen it yet");
		if (obstacle) throw new Error(`${named([call])} stays: ${obstacle}. Nothing was pruned.`);
		const proposal = proposeStub(input, call, "aged", 0, shortTitleOf);
		return proposal.saving > 0 && !stubOf(input.branch.ledger, call.id) ? proposal : [];
	});
}

export const pruneCommand: Command = {
	takes: "[label|path]",
	summary: "Prune these, or what is pending, now",
	accepts: /^/,
	choices: (input) => choicesIn(input, ["pending", "kept"]),
	run: (session, ctx, line) =>
		change(session, ctx, (input, record) => {
			requireOn(session, input);
			const pending = pendingIn(input);
			const proposals = line ? proposalsFor(input, pending.protection, wordsOfLine(line)) : pending.proposals;
			if (proposals.length === 0)
				return line ? "That is already pruned, or no larger than its stub." : "Nothing is pending.";
			const size = sizeOf(input);
			const cost = recordPriced(input, record, batchOf(input, pending, "/dcp prune", proposals));
			const count = new Set(proposals.flatMap(({ calls }) => calls)).size;
			return `Pruned ${counted(count, "item")}, about ${short(size - sizeOf(input))} tokens. ${cost}`;
		}),
};
