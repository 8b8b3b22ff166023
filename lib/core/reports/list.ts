// What `/dcp list` shows, as plain data.

import { argsTokens } from "../base/tokens.ts";
import { type Call, subjectOf, USER_SHELL } from "../conversation/call.ts";
import { scaleOf } from "../cost/token-counter.ts";
import { wasCompressed } from "../edits/ledger.ts";
import { causeOf } from "../edits/render.ts";
import { titleOf } from "../edits/stubs.ts";
import { pendingIn } from "../policy/pending.ts";
import { answerMatcher, type Protection } from "../policy/protection.ts";
import { isAboveFloor } from "../policy/strategies/aged-output.ts";
import { strategiesRun } from "../policy/strategies/index.ts";
import { workingSet } from "../policy/working-set.ts";
import type { PlanInput } from "../state/plan-input.ts";

export interface Row {
	readonly call: Call;
	readonly title: string;
	readonly tokens: number;
	readonly state: "pruned" | "pending" | "pinned" | "kept";
	/** The cause of a prune, or why a result is kept. */
	readonly why: string;
}

/** So many of the largest results that stay are listed beside those that go. */
const LARGEST = 15;

function reasonsToKeep(input: PlanInput, protection: Protection): (call: Call) => string {
	const { ledger, conversation } = input.branch;
	const { enabled, minTokens } = input.config.strategies.agedOutput;
	const neededUntil = workingSet(input, protection);
	const isAnswer = answerMatcher(input);
	return (call) => {
		const reasons: [holds: boolean, reason: string][] = [
			[protection.inWindow(call), "recent"],
			[wasCompressed(ledger, call.id), "decompressed"],
			[isAnswer(call.tool), "protected tool"],
			[!strategiesRun(input), "manual mode"],
			[!enabled, "agedOutput off"],
			[call.tokens < minTokens, "small"],
			[!isAboveFloor(input), "below the floor"],
			[protection.backOff.keptForGood.has(call.id), "fetched back"],
			[neededUntil(call) > conversation.step, "in use"],
		];
		return protection.keeps(call) ?? reasons.find(([holds]) => holds)?.[1] ?? "recent";
	};
}

/** What is pruned, pending, pinned and largest, in that order, and by size within each. Each word of `filter` must match. */
export function rowsOf(input: PlanInput, filter = ""): Row[] {
	const { ledger, counter } = input.branch;
	const { proposals, protection } = pendingIn(input);
	const pending = new Map(
		proposals.flatMap(({ calls, prune }) => calls.map((call) => [call, prune?.by ?? "fold"] as const)),
	);
	const whyKept = reasonsToKeep(input, protection);
	const words = filter.toLowerCase().split(/\s+/);
	const rows = input.transcript.calls
		.map((call): Row => {
			const pruned = causeOf(input.branch, call);
			const cause = pruned ?? pending.get(call);
			const state = pruned ? "pruned" : ledger.pinned.has(call.id) ? "pinned" : cause ? "pending" : "kept";
			const tokens = Math.round(scaleOf(counter) * (cause === "failed" ? argsTokens(call.args) : call.tokens));
			return {
				call,
				title: (call.tool === USER_SHELL ? "! " : "") + titleOf(call),
				tokens,
				state,
				why: cause ?? whyKept(call),
			};
		})
		.filter(({ call, state, why }) =>
			words.every((word) =>
				`${call.label} ${state} ${why} ${call.tool} ${subjectOf(call, 400)}`.toLowerCase().includes(word),
			),
		)
		.sort((a, b) => b.tokens - a.tokens);
	const inState = (wanted: Row["state"]): Row[] => rows.filter(({ state }) => state === wanted);
	return [...inState("pruned"), ...inState("pending"), ...inState("pinned"), ...inState("kept").slice(0, LARGEST)];
}
