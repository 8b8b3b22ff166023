// Commands that prune or keep results, named by label, path or glob.

import { callNamed } from "../../core/actions/recall.ts";
import { sumOf } from "../../core/base/messages.ts";
import { counted, oneLine, short } from "../../core/base/text.ts";
import { type Call, labelNumber, showsAny } from "../../core/conversation/call.ts";
import type { Decision } from "../../core/edits/decision.ts";
import type { Ledger } from "../../core/edits/ledger.ts";
import { causeOf } from "../../core/edits/render.ts";
import { titleOf } from "../../core/edits/stubs.ts";
import { batchOf, pendingIn } from "../../core/policy/pending.ts";
import type { PlanInput } from "../../core/policy/plan-input.ts";
import { rewritePrices } from "../../core/policy/rewrite.ts";
import { type Proposal, proposeStub } from "../../core/policy/strategies/strategy.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { money } from "../../ui/status.ts";
import { type Change, type Choice, type Command, change, type Recorder, requireOn, wordsOfLine } from "./command.ts";

type Verb = "restore" | "pin" | "unpin";

const named = (calls: readonly Call[]): string =>
	calls.length === 1 && calls[0] ? `${calls[0].label} (${titleOf(calls[0])})` : counted(calls.length, "result");

/** The calls that a word means. `path` is set if it is a path or a glob. Throws where it is a label that is of no use. */
function select({ conversation, transcript }: PlanInput, word: string, verb: string): { calls: Call[]; path?: string } {
	if (word === "all" && (verb === "restore" || verb === "unpin")) return { calls: transcript.calls };
	if (labelNumber(word) === undefined && conversation.find(word).length === 0) {
		const path = word.replace(/^@/, "");
		return {
			path,
			calls: transcript.calls.filter(({ isEdit }) => !isEdit).filter(showsAny(conversation.place, [path])),
		};
	}
	const call = callNamed(conversation, word, `\nUsage: /dcp ${verb} <label|path>`);
	if (conversation.live.has(call.id)) return { calls: [call] };
	throw new Error(`${named([call])} has been compacted away. The model can still recall it.`);
}

/** Records a decision, and says what its cache rewrite costs. */
function recordPriced(input: PlanInput, record: Recorder, decision: Decision | undefined): string {
	const before = rewritePrices(input);
	const size = input.size();
	record(decision);
	const { uncached, rates } = rewritePrices(input);
	const tokens = uncached - before.uncached;
	const perRequest = (size - input.size()) * rates.hit;
	const price = tokens * (rates.miss - rates.hit);
	if (Math.round(tokens) <= 0 || price <= 0) return "That costs no cache rewrite.";
	const amount = input.profile.billing === "money" ? money(price) : `${short(tokens)} uncached tokens`;
	const repaid = perRequest > 0 ? `, repaid in ${counted(Math.ceil(price / perRequest), "request")}` : "";
	return `The cache rewrite costs an estimated ${amount}${repaid}.`;
}

/** Throws where pruned calls are too large to be sent whole again. */
function requireRoom({ counter, profile, size }: PlanInput, pruned: readonly Call[]): void {
	const whole = size() + counter.scale * sumOf(pruned, ({ tokens }) => tokens);
	if (pruned.length === 0 || whole <= profile.compaction.above) return;
	const excess = `${short(whole)} tokens, too much for a window of ${short(profile.window)}`;
	throw new Error(`That would make the request ${excess}. Name fewer results.`);
}

/** A single call goes in the form that older releases can read. */
function pinning(kind: "pin" | "unpin", calls: readonly Call[]): Decision | undefined {
	return calls.length > 1
		? { kind: `${kind}-all`, ids: calls.map(({ id }) => id) }
		: calls[0] && { kind, id: calls[0].id };
}

function pinOne(input: PlanInput, record: Recorder, verb: Verb, word: string): string {
	const { branch, ledger } = input;
	const { calls: chosen, path } = select(input, word, verb);
	const isUnpin = verb === "unpin";
	const all = chosen.filter(({ id }) => isUnpin || !ledger.editOn(id, "images"));
	if (all.length === 0 && chosen.length > 0) {
		const reason = "the provider takes no more images. The model can still recall it.";
		throw new Error(`${named(chosen)} cannot come back: ${reason}`);
	}
	const changing = all.filter(({ id }) => ledger.pinned.has(id) === isUnpin);
	const calls = verb === "restore" ? changing.filter((call) => causeOf(branch, call)) : changing;
	const globs = path && verb !== "restore" && ledger.pinnedPaths.has(path) === isUnpin ? [path] : [];
	if (word === "all" && isUnpin) globs.push(...ledger.pinnedPaths);
	if (calls.length + globs.length === 0) {
		const state = { restore: "not pruned", pin: "already pinned", unpin: "not pinned" }[verb];
		return word === "all" ? `Nothing is ${state.slice(4)}.` : `${path ? oneLine(path) : named(all)} is ${state}.`;
	}

	const pruned = isUnpin ? [] : calls.filter((call) => causeOf(branch, call));
	requireRoom(input, pruned);
	const kind = isUnpin ? "unpin" : "pin";
	for (const glob of globs) record({ kind: `${kind}-all`, ids: [], path: glob });
	const cost = recordPriced(input, record, pinning(kind, calls));
	const done = isUnpin ? "Unpinned" : pruned.length > 0 ? "Restored and pinned" : "Pinned";
	return `${done} ${named(calls)}${globs.length > 0 ? `, and later reads of ${oneLine(globs.join(", "))}` : ""}. ${cost}`;
}

/** Restoring pins too, or the next batch would prune the call again. */
export function keep(verb: Verb, words: readonly string[]): Change {
	return (input, record) => {
		for (const word of words) select(input, word, verb);
		return words.map((word) => pinOne(input, record, verb, word)).join("\n");
	};
}

function choicesIn(input: PlanInput, states: Row["state"][]): Choice[] {
	const rows = rowsOf(input).filter(({ state }) => states.includes(state));
	return rows.map(({ call, title }) => ({ value: call.label, description: title }));
}

export function keepCommand(verb: Verb, summary: string, states: Row["state"][]): Command {
	const words = ({ pinnedPaths }: Ledger): string[] =>
		({ pin: [], restore: ["all"], unpin: [...pinnedPaths, "all"] })[verb];
	return {
		takes: verb === "pin" ? "<label|path>" : "<label|path|all>",
		summary,
		accepts: /\S/,
		choices: (input) => [...choicesIn(input, states), ...words(input.ledger).map((value) => ({ value }))],
		run: (session, line) => change(session, keep(verb, wordsOfLine(line))),
	};
}

/** The user's word overrides the protected window and the working set, but no other protection. */
function proposalsFor(input: PlanInput, words: readonly string[]): Proposal[] {
	const { keeps, seen } = input.protection;
	const calls = words.flatMap((word) => {
		const { calls: some } = select(input, word, "prune");
		if (some.length === 0) throw new Error(`No result shows ${oneLine(word)}.\nUsage: /dcp prune [label|path]`);
		return some;
	});
	return [...new Set(calls)].flatMap((call) => {
		const obstacle = keeps(call) ?? (seen(call) ? undefined : "the model has not seen it yet");
		if (obstacle) throw new Error(`${named([call])} stays: ${obstacle}. Nothing was pruned.`);
		const proposal = proposeStub(input, call, "aged", 0);
		return proposal.saving > 0 && !input.ledger.stubOf(call.id) ? proposal : [];
	});
}

export const pruneCommand: Command = {
	takes: "[label|path]",
	summary: "Prune these, or what is pending, now",
	accepts: /^/,
	choices: (input) => choicesIn(input, ["pending", "kept"]),
	run: (session, line) =>
		change(session, (input, record) => {
			requireOn(input);
			const proposals = line ? proposalsFor(input, wordsOfLine(line)) : pendingIn(input).proposals;
			if (!proposals[0]) return line ? "That is already pruned, or no larger than its stub." : "Nothing is pending.";
			const size = input.size();
			const cost = recordPriced(input, record, batchOf(input, proposals, "/dcp prune"));
			const count = new Set(proposals.flatMap(({ calls }) => calls)).size;
			return `Pruned ${counted(count, "item")}, about ${short(size - input.size())} tokens. ${cost}`;
		}),
};
