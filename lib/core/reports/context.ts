// What `/dcp context` shows, as plain data.

import { stringsIn, sumOf, toolCallsOf } from "../base/messages.ts";
import { short } from "../base/text.ts";
import { messageTokens, partTokens } from "../base/tokens.ts";
import type { Limits } from "../config/limits.ts";
import { whyNoFigure } from "../cost/savings.ts";
import { type ByCause, noneByCause } from "../cost/token-counter.ts";
import type { Cause } from "../edits/decision.ts";
import { editOn, stubOf } from "../edits/ledger.ts";
import { causeOf, render } from "../edits/render.ts";
import type { ModelProfile } from "../model/profile.ts";
import { type Pending, pendingIn } from "../policy/pending.ts";
import { isAboveFloor } from "../policy/strategies/aged-output.ts";
import { strategiesRun } from "../policy/strategies/index.ts";
import { timing } from "../policy/timing.ts";
import { isManual, type PlanInput, sizeOf, unprunedSizeOf } from "../state/plan-input.ts";

export const CATEGORIES = ["system", "user", "assistant", "toolInputs", "toolOutput", "summaries", "stubs"] as const;
export type Category = (typeof CATEGORIES)[number];

/** The size of one request, as sent and as Pi alone would have sent it. */
export interface Point {
	readonly sent: number;
	readonly unpruned: number;
}

export interface Saved {
	readonly tokens: number;
	readonly dollars?: number;
	/** Of the whole bill of Pi alone, output included. */
	readonly percent: number | null;
	/** Why there is no figure, if there is none. */
	readonly whyNot: string | null;
	readonly requests: number;
	readonly rewrites: number;
	/** Prompt tokens that had to be processed again because of those. */
	readonly reprocessed: number;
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
	readonly billing: ModelProfile["billing"];
	readonly saved: Saved;
	/** What the model fetched back, and what pi-dcp does about it. */
	readonly refetches: { rereads: number; recalls: number; keptForGood: number; pruningLess: boolean };
	/** Compactions by a model that Pi alone would have paid for, and those that this session had in their place. */
	readonly compactions: { avoided: number; instead: number };
	readonly nudges: { sent: number; last: string | null };
	readonly cacheHitRate: number | null;
	readonly reasoningDropped: number;
	readonly pruned: ByCause;
	readonly whyNothingPruned: string | null;
	readonly pending: { count: number; tokens: number; reason: string } | null;
	readonly compressions: { id: number; topic: string; results: number; active: boolean }[];
	readonly history: Point[];
}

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
	// The system prompt is measured once, on the first request, and the rest shares what remains.
	const size = sizeOf(input);
	const measured = branch.savings.alone.fixed && branch.savings.alone.fixed + (branch.ledger.setup?.toolTokens ?? 0);
	const estimated = sumOf(Object.values(sums), Number);
	const system = estimated > 0 ? Math.round(Math.min(size, measured || input.systemTokens)) : size;
	for (const category of CATEGORIES) sums[category] = Math.round((sums[category] * (size - system)) / (estimated || 1));
	return { ...sums, system };
}

export function savedIn({ branch, profile }: PlanInput): Saved {
	const { with: paid, without, net, output, dollars, receipts, reprocessed } = branch.savings;
	const whyNot = whyNoFigure(branch, profile) ?? null;
	return {
		tokens: without.tokens - paid.tokens,
		...(!whyNot && profile.billing === "money" && dollars !== undefined && { dollars }),
		percent: whyNot || without.cost === 0 ? null : (100 * net) / (without.cost + output),
		whyNot,
		requests: receipts.length,
		rewrites: paid.rewrites,
		reprocessed,
	};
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
	const { ledger, savings } = input.branch;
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
	const { keptForGood, lately, debt } = pending.protection.backOff;
	const fetched = [...input.branch.refetches.byId.values()];
	const recalls = input.branch.conversation.calls.filter(({ tool }) => tool === "recall").length;
	const rereads = fetched.filter(({ call }) => call.tool !== "recall").length;
	const nudges = [...ledger.edits.values()].flat().filter(({ cause }) => cause === "nudge");
	return {
		off: off ?? null,
		manual: isManual(input),
		model: input.profile.model,
		window: finite(input.profile.window),
		tokens: sizeOf(input),
		unpruned: unprunedSizeOf(input),
		categories: categoriesOf(input),
		limits: {
			...input.limits,
			compaction: input.profile.compaction.enabled ? finite(input.profile.compaction.above) : null,
		},
		billing: input.profile.billing,
		saved: savedIn(input),
		refetches: {
			rereads,
			recalls,
			keptForGood: keptForGood.size,
			pruningLess: debt > 0 || lately >= input.policy.tooManyRefetches,
		},
		compactions: { avoided: savings.alone.compactions, instead: savings.compactions },
		nudges: { sent: nudges.length, last: stringsIn(nudges.at(-1)?.replacement)[0] ?? null },
		cacheHitRate: finite(savings.cached / savings.with.tokens),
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
		history: savings.receipts.map(({ sent, unpruned }) => ({ sent, unpruned })),
	};
}
