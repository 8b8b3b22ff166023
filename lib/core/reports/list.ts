// What `/dcp list` shows, as plain data.

import { argsTokens } from "../base/tokens.ts";
import { type Call, subjectOf, USER_SHELL } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import type { Cause } from "../edits/decision.ts";
import { causeOf, isCompacted } from "../edits/render.ts";
import { titleOf } from "../edits/stubs.ts";
import { keepingOf } from "../pruning/kept.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { outlookOf } from "./outlook.ts";
import { callsInRange, withLabelsAsWords } from "./selection.ts";

export interface Row {
	readonly call: Call;
	readonly title: string;
	readonly tokens: number;
	readonly state: "pruned" | "pending" | "pinned" | "kept" | "compacted";
	/** The cause of a prune, or why a result is kept. */
	readonly why: string;
	/** It is pending, and the next request takes it. */
	readonly isDue?: boolean;
}

const IN_WORDS: Record<string, string> = {
	duplicate: "repeated later",
	stale: "outdated",
	aged: "old",
	fold: "old step",
	failed: "failed input",
	compression: "compressed",
	"small context": "room to spare",
	"fetched back": "needed again",
	"partly recorded script": "long script",
};

/** A row's state and the reason for it, for someone who has read no manual. */
export function inWords({ state, why, isDue }: Omit<Row, "call" | "title" | "tokens">): [state: string, why: string] {
	const reason = why === state ? "" : (IN_WORDS[why] ?? why);
	if (state !== "pending") return [state, reason];
	return [isDue ? "goes next" : "goes later", reason];
}

/** With no filter, so many of the largest results that stay are listed beside those that go. */
const LARGEST = 15;

/** Matches the rows that any label or range of a filter names, and in which each of its other words is found. */
function matcherFor(conversation: Conversation, filter: string): (row: Row) => boolean {
	const named = new Set<Call>();
	const words: string[] = [];
	for (const word of withLabelsAsWords(filter.toLowerCase()).split(/\s+/)) {
		const calls = /^r\d+$/.test(word) ? conversation.find(word) : callsInRange(conversation, word);
		if (calls?.length) for (const call of calls) named.add(call);
		else words.push(word);
	}
	return (row) => {
		const { call, state, why } = row;
		const text = [call.label, state, why, ...inWords(row), call.tool, subjectOf(call, 400)].join(" ").toLowerCase();
		return (named.size === 0 || named.has(call)) && words.every((word) => text.includes(word));
	};
}

/** What is pruned, pending, pinned, kept and compacted, in that order, and by size within each. */
export function rowsOf(input: PlanInput, filter = "", outlook = outlookOf(input)): Row[] {
	const { branch, conversation, ledger, counter } = input;
	const pending = new Map<string, Cause>();
	// A prune says more about a call than the fold that it lies in, which comes after it.
	for (const { calls, prune } of outlook.pending.toReversed()) {
		for (const call of calls) pending.set(call.id, prune?.by ?? "fold");
	}
	const due = new Set(outlook.due.flatMap(({ calls }) => calls.map(({ id }) => id)));
	const { whyKept } = keepingOf(input);
	const stateOf = (call: Call): Pick<Row, "state" | "why" | "isDue"> => {
		if (isCompacted(branch, call)) return { state: "compacted", why: "compacted" };
		const prunedAs = causeOf(branch, call);
		if (prunedAs) return { state: "pruned", why: prunedAs };
		if (ledger.pinned.has(call.id)) return { state: "pinned", why: "pinned" };
		const pendingAs = pending.get(call.id);
		if (pendingAs) return { state: "pending", why: pendingAs, isDue: due.has(call.id) };
		// What has aged and is not pending is no larger than its stub.
		return { state: "kept", why: whyKept(call)?.why ?? "small" };
	};
	const rowOf = (call: Call): Row => {
		const state = stateOf(call);
		const tokens = Math.round(counter.scale * (state.why === "failed" ? argsTokens(call.args) : call.tokens));
		const title = (call.tool === USER_SHELL ? "! " : "") + titleOf(call);
		return { call, title, tokens, ...state };
	};
	const rows = conversation.calls.map(rowOf).filter(matcherFor(conversation, filter));
	rows.sort((a, b) => b.tokens - a.tokens);
	const inState = (wanted: Row["state"]): Row[] => rows.filter(({ state }) => state === wanted);
	return [
		...inState("pruned"),
		...inState("pending"),
		...inState("pinned"),
		...inState("kept").slice(0, filter ? Infinity : LARGEST),
		...inState("compacted"),
	];
}
