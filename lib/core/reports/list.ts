// What `/dcp list` shows, as plain data.

import { argsTokens } from "../base/tokens.ts";
import { type Call, subjectOf, USER_SHELL } from "../conversation/call.ts";
import type { Cause } from "../edits/decision.ts";
import { causeOf, isCompacted } from "../edits/render.ts";
import { titleOf } from "../edits/stubs.ts";
import { keepingOf } from "../pruning/kept.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { outlookOf } from "./outlook.ts";

export interface Row {
	readonly call: Call;
	readonly title: string;
	readonly tokens: number;
	readonly state: "pruned" | "pending" | "pinned" | "kept" | "compacted";
	/** The cause of a prune, or why a result is kept. */
	readonly why: string;
}

const CAUSE_WORDS: Record<string, string> = {
	aged: "old",
	fold: "in a fold",
	failed: "failed input",
	compression: "compressed",
} satisfies Partial<Record<Cause, string>>;

/** A row's `why`, for a person. */
export function inWords(why: string): string {
	return CAUSE_WORDS[why] ?? why;
}

/** So many of the largest results that stay are listed beside those that go. */
const LARGEST = 15;

/** What is pruned, pending, pinned, largest and compacted, in that order, and by size within each. Each word of `filter` must match. */
export function rowsOf(input: PlanInput, filter = "", outlook = outlookOf(input)): Row[] {
	const { branch, conversation, ledger, counter } = input;
	const pending = new Map<string, Cause>();
	for (const { calls, prune } of outlook.pending) for (const call of calls) pending.set(call.id, prune?.by ?? "fold");
	const { whyKept } = keepingOf(input);
	const words = filter.toLowerCase().split(/\s+/);
	const stateOf = (call: Call): Pick<Row, "state" | "why"> => {
		if (isCompacted(branch, call)) return { state: "compacted", why: "compacted" };
		const [pruned, due] = [causeOf(branch, call), pending.get(call.id)];
		if (pruned) return { state: "pruned", why: pruned };
		if (ledger.pinned.has(call.id)) return { state: "pinned", why: "pinned" };
		if (due) return { state: "pending", why: due };
		// What has aged and is not pending is no larger than its stub.
		return { state: "kept", why: whyKept(call)?.why ?? "small" };
	};
	const rows = conversation.calls.flatMap((call): Row | [] => {
		const { state, why } = stateOf(call);
		const tokens = Math.round(counter.scale * (why === "failed" ? argsTokens(call.args) : call.tokens));
		const title = (call.tool === USER_SHELL ? "! " : "") + titleOf(call);
		const text = `${call.label} ${state} ${why} ${inWords(why)} ${call.tool} ${subjectOf(call, 400)}`.toLowerCase();
		return words.every((word) => text.includes(word)) ? { call, title, tokens, state, why } : [];
	});
	rows.sort((a, b) => b.tokens - a.tokens);
	const inState = (wanted: Row["state"]): Row[] => rows.filter(({ state }) => state === wanted);
	return [
		...inState("pruned"),
		...inState("pending"),
		...inState("pinned"),
		...inState("kept").slice(0, LARGEST),
		...inState("compacted"),
	];
}
