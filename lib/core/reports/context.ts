// What `/dcp context` and `/dcp list` show, as plain data.

import { argsTokens, messageTokens, partTokens, toolCallsOf } from "../base/messages.ts";
import { short } from "../base/text.ts";
import type { Limits } from "../config/limits.ts";
import type { Call } from "../conversation/call.ts";
import { USER_SHELL } from "../conversation/call.ts";
import type { ByCause } from "../cost/token-counter.ts";
import { netRemoved, noneByCause, scaleOf } from "../cost/token-counter.ts";
import type { Cause } from "../edits/decision.ts";
import { editOn, stubOf } from "../edits/ledger.ts";
import { causeOf, render } from "../edits/render.ts";
import { titleOf } from "../edits/stubs.ts";
import type { Pending } from "../policy/pending.ts";
import { pendingIn } from "../policy/pending.ts";
import { isAboveFloor } from "../policy/strategies/aged-output.ts";
import { strategiesRun } from "../policy/strategies/index.ts";
import { timing } from "../policy/timing.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { isManual, sizeOf } from "../state/plan-input.ts";

export const CATEGORIES = ["system", "user", "assistant", "toolInputs", "toolOutput", "summaries", "stubs"] as const;
export type Category = (typeof CATEGORIES)[number];

/** The size of one request, as sent and as Pi alone would have sent it. */
export interface Point {
	readonly sent: number;
	readonly unpruned: number;
}

export interface ContextReport {
	/** Why pi-dcp is off, if it is. */
	readonly off: string | null;
	readonly manual: boolean;
	readonly model: string;
	readonly window: number | null;
	readonly tokens: number;
	readonly unpruned: number;
	readonly categories: Record<Category, number>;
	readonly limits: Limits & { readonly compaction: number | null };
	readonly saved: { tokens: number; dollars?: number; requests: number; rewrites: number };
	readonly cacheHitRate: number | null;
	readonly reasoningDropped: number;
	readonly pruned: ByCause;
	readonly whyNothingPruned: string | null;
	readonly pending: { count: number; tokens: number; reason: string } | null;
	readonly compressions: { id: number; topic: string; results: number; active: boolean }[];
	readonly history: Point[];
}

export interface Row {
	readonly call: Call;
	readonly title: string;
	readonly tokens: number;
	readonly state: "pruned" | "pending" | "pinned" | "kept";
	readonly cause: Cause | undefined;
}

/** So many of the largest results that stay are listed beside those that go. */
const LARGEST = 15;

function categoriesOf(input: PlanInput): Record<Category, number> {
	const { branch, transcript } = input;
	const sums = { system: 0, user: 0, assistant: 0, toolInputs: 0, toolOutput: 0, summaries: 0, stubs: 0 };
	render(branch, transcript).forEach((message, index) => {
		if (!message) return;
		let tokens = messageTokens(message);
		const isDigest = message.role !== transcript.messages[index]?.role;
		const call = transcript.stored[index]?.call;
		if (message.role === "assistant") {
			for (const part of toolCallsOf(message)) {
				sums[part.name === "compress" ? "summaries" : "toolInputs"] += partTokens(part);
				tokens -= partTokens(part);
			}
			sums.assistant += tokens;
		} else if (call)
			sums[branch.ledger.setup?.active && stubOf(branch.ledger, call.id) ? "stubs" : "toolOutput"] += tokens;
		else sums[isDigest || message.role.endsWith("Summary") ? "summaries" : "user"] += tokens;
	});
	const size = sizeOf(input);
	const estimated = Object.values(sums).reduce((sum, tokens) => sum + tokens, 0);
	const scale = Math.min(scaleOf(branch.counter), Math.max(0, size - input.systemTokens) / (estimated || 1));
	for (const category of CATEGORIES) sums[category] = Math.round(sums[category] * scale);
	return { ...sums, system: Math.round(size - estimated * scale) };
}

function waitingOf(input: PlanInput, pending: Pending): ContextReport["pending"] {
	if (pending.proposals.length === 0) return null;
	const { commit, why } = timing(input, pending);
	const reason = commit ? `due with the next request (${why})` : `waiting, since ${why}`;
	return { count: pending.proposals.length, tokens: Math.round(pending.tokens), reason };
}

function whyNothing(input: PlanInput, { proposals, protection }: Pending): string {
	const { calls } = input.transcript;
	if (calls.length === 0) return "there is no tool output yet";
	if (!strategiesRun(input)) return "manual mode is on and manualMode.automaticStrategies is false";
	if (proposals.length > 0) return "what can go is still pending";
	if (calls.every((call) => protection.inWindow(call) || protection.keeps(call)))
		return "all output is recent or protected";
	const rest = `old output stays until the context passes ${short(input.limits.floor)} tokens`;
	return `nothing is duplicated or stale, and ${isAboveFloor(input) ? "the rest is small, protected or still in use" : rest}`;
}

export function contextReport(input: PlanInput, off: string | undefined): ContextReport {
	const { ledger, counter, savings } = input.branch;
	const pending = pendingIn(input);
	const pruned = noneByCause();
	for (const call of ledger.setup?.active ? input.transcript.calls : []) {
		const { id } = call;
		if (causeOf(input.branch, call) === "fold") pruned.fold++;
		const stub = stubOf(ledger, id);
		if (stub) pruned[stub.cause as Cause]++;
		if (editOn(ledger, id, "input")) pruned.failed++;
	}
	const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
	const { dollars, receipts, with: paid, without } = savings;
	return {
		off: off ?? null,
		manual: isManual(input),
		model: input.profile.model,
		window: finite(input.profile.window),
		tokens: sizeOf(input),
		unpruned: sizeOf(input) + netRemoved(counter, ledger),
		categories: categoriesOf(input),
		limits: { ...input.limits, compaction: finite(input.profile.compaction.above) },
		saved: { tokens: without.tokens - paid.tokens, dollars, requests: receipts.length, rewrites: paid.rewrites },
		cacheHitRate: finite(savings.cached / paid.tokens),
		reasoningDropped: savings.reasoningDropped,
		pruned,
		whyNothingPruned: off || ledger.hasPruned ? null : whyNothing(input, pending),
		pending: off ? null : waitingOf(input, pending),
		compressions: [...ledger.compressions.values()].map(({ number, topic, stubs }) => ({
			id: number,
			topic,
			results: stubs.length,
			active: !ledger.undone.has(number),
		})),
		history: receipts.map(({ sent, unpruned }) => ({ sent, unpruned })),
	};
}

/** What is pruned, pending, pinned and largest, in that order, and by size within each. */
export function rowsOf(input: PlanInput): Row[] {
	const { ledger, counter } = input.branch;
	const pending = new Map(
		pendingIn(input).proposals.flatMap(({ calls, prune }) => calls.map((call) => [call, prune?.by ?? "fold"] as const)),
	);
	const items = input.transcript.calls
		.map((call): Row => {
			const pruned = causeOf(input.branch, call);
			const cause = pruned ?? pending.get(call);
			const state = pruned ? "pruned" : ledger.pinned.has(call.id) ? "pinned" : cause ? "pending" : "kept";
			const tokens = Math.round(scaleOf(counter) * (cause === "failed" ? argsTokens(call.args) : call.tokens));
			return { call, title: (call.tool === USER_SHELL ? "! " : "") + titleOf(call), tokens, state, cause };
		})
		.sort((a, b) => b.tokens - a.tokens);
	const inState = (wanted: Row["state"]): Row[] => items.filter(({ state }) => state === wanted);
	return [...inState("pruned"), ...inState("pending"), ...inState("pinned"), ...inState("kept").slice(0, LARGEST)];
}
