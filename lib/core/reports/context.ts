// What `/dcp context` shows, as plain data.

import { sumOf, toolCallsOf } from "../base/messages.ts";
import { short } from "../base/text.ts";
import { messageTokens, partTokens } from "../base/tokens.ts";
import { firstLimit, type Limit } from "../compaction/limits.ts";
import type { Limits } from "../config/limits.ts";
import type { Point } from "../cost/savings.ts";
import { type ByCause, noneByCause } from "../cost/token-counter.ts";
import { causeOf, isCompacted, isFolded, render } from "../edits/render.ts";
import type { ModelProfile } from "../model/profile.ts";
import { takesOnlyRedundant } from "../pruning/kept.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { lineOf } from "../pruning/room.ts";
import { savingOf } from "../pruning/strategies/strategy.ts";
import { callsTakenBy, type Outlook } from "./outlook.ts";
import { removedIn, type Saved, savedIn } from "./saved.ts";

export const CATEGORIES = ["system", "user", "assistant", "toolInputs", "toolOutput", "summaries", "stubs"] as const;
export type Category = (typeof CATEGORIES)[number];

/** What each request holds before its messages. */
export type SystemParts = Record<"tools" | "skills" | "contextFiles" | "rest", number>;

export interface ContextReport {
	/** Why pi-dcp is off, if it is. */
	readonly off: string | null;
	readonly manual: boolean;
	readonly model: string;
	readonly window: number | null;
	readonly tokens: number;
	readonly unpruned: number;
	/** The tokens that pruning keeps out of the next request. */
	readonly removed: number;
	readonly categories: Record<Category, number>;
	/** The category "system" in its parts. */
	readonly system: SystemParts;
	readonly limits: Limits & { readonly compaction: number | null };
	/** The limit that brings the next compaction. It can come before `limits.compaction`. */
	readonly firstLimit: Limit | null;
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
	/** How many results have left with a compaction. */
	readonly compacted: number;
	/** The paths and globs whose reads are pinned. */
	readonly pinnedPaths: string[];
	readonly whyNothingPruned: string | null;
	readonly pending: { count: number; tokens: number; reason: string } | null;
	readonly compressions: { id: number; topic: string; results: number; active: boolean }[];
	readonly history: Point[];
}

/** The estimated tokens of the next request's messages. The system prompt is none of them. */
function estimatedCategories({ branch, transcript }: PlanInput): Record<Category, number> {
	const sums = { system: 0, user: 0, assistant: 0, toolInputs: 0, toolOutput: 0, summaries: 0, stubs: 0 };
	for (const [index, rendered] of render(branch, transcript).entries()) {
		const { message, edit } = rendered;
		if (!message) continue;
		const tokens = messageTokens(message);
		const source = transcript.messages[index];
		if (message.role === "assistant") {
			sums.assistant += tokens;
			for (const call of toolCallsOf(message)) {
				const callTokens = partTokens(call);
				sums[call.name === "compress" ? "summaries" : "toolInputs"] += callTokens;
				sums.assistant -= callTokens;
			}
		} else if (transcript.stored[index]?.call) {
			sums[edit?.part === "output" ? "stubs" : "toolOutput"] += tokens;
		} else if (source?.role === "compactionSummary" || source?.role === "branchSummary") {
			// The pinned results that a compaction has taken are sent with its summary.
			const own = Math.min(tokens, messageTokens(source));
			sums.summaries += own;
			sums.toolOutput += tokens - own;
		} else {
			sums[isFolded(rendered) ? "summaries" : "user"] += tokens;
		}
	}
	return sums;
}

/** The system prompt is measured once, on the first request, and the messages share what remains of the request's size. */
function categoriesOf(input: PlanInput): Record<Category, number> {
	const sums = estimatedCategories(input);
	const estimated = sumOf(Object.values(sums), Number);
	const size = input.size();
	if (estimated === 0) return { ...sums, system: size };
	const measured = input.branch.savings.alone.fixed;
	const systemTokens = measured ? measured + (input.ledger.setup?.toolTokens ?? 0) : input.systemTokens;
	const system = Math.round(Math.min(size, systemTokens));
	for (const category of CATEGORIES) sums[category] = Math.round((sums[category] * (size - system)) / estimated);
	return { ...sums, system };
}

/** The provider counts only the whole, which is shared out by the estimates. */
function sharedOut(estimated: SystemParts, whole: number): SystemParts {
	const scale = whole / (sumOf(Object.values(estimated), Number) || 1);
	const tools = Math.round(scale * estimated.tools);
	const skills = Math.round(scale * estimated.skills);
	const contextFiles = Math.round(scale * estimated.contextFiles);
	return { tools, skills, contextFiles, rest: Math.max(0, whole - tools - skills - contextFiles) };
}

function waitingOf({ counter }: PlanInput, { pending, due, why }: Outlook): ContextReport["pending"] {
	if (pending.length === 0) return null;
	const tokens = counter.scale * savingOf(pending);
	const part = due.length < pending.length ? `${short(counter.scale * savingOf(due))} tokens ` : "";
	const reason = due.length > 0 ? `${part}due with your next message (${why})` : `waiting, since ${why}`;
	return { count: callsTakenBy(pending).size, tokens: Math.round(tokens), reason };
}

function whyNothing(input: PlanInput, { pending }: Outlook): string {
	const calls = input.transcript.liveCalls;
	const { protection } = input;
	if (calls.length === 0) return "there is no tool output yet";
	if (!input.strategiesRun()) return "manual mode is on and manualMode.automaticStrategies is false";
	if (pending.length > 0) return "what can go is still pending";
	if (calls.every((call) => protection.inWindow(call) || protection.keeps(call)))
		return "all output is recent or protected";
	if (takesOnlyRedundant(input))
		return "nothing is duplicated or stale, and the model has no recall tool, so old output stays until the context is nearly full";
	if (input.isAboveFloor()) return "nothing is duplicated or stale, and the rest is small, protected or still in use";
	return `nothing is duplicated or stale, and old output stays until the context passes ${short(input.limits.floor)} tokens`;
}

function refetchesOf({ branch, conversation, protection, tuning }: PlanInput): ContextReport["refetches"] {
	const { keptForGood, lately, debt } = protection.backOff;
	return {
		rereads: [...branch.refetches.byId.values()].filter(({ call }) => call.tool !== "recall").length,
		recalls: conversation.calls.filter(({ tool }) => tool === "recall").length,
		keptForGood: keptForGood.size,
		pruningLess: debt > 0 || lately >= tuning.tooManyRefetches,
	};
}

export function contextReport(input: PlanInput, outlook: Outlook, system: SystemParts): ContextReport {
	const { branch, ledger, profile } = input;
	const { savings } = branch;
	const power = input.power();
	const off = power.state === "on" ? undefined : power.why;
	const pruned = noneByCause();
	for (const call of ledger.isActive ? input.transcript.liveCalls : []) {
		const cause = causeOf(branch, call);
		if (cause) pruned[cause]++;
	}
	// Until the provider has counted a request, its size leaves out the tools.
	const uncounted = input.counter.anchor ? 0 : system.tools;
	const categories = categoriesOf(input);
	categories.system += uncounted;
	const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
	return {
		off: off ?? null,
		manual: input.isManual(),
		model: profile.model,
		window: finite(profile.window),
		tokens: input.size() + uncounted,
		unpruned: input.unprunedSize() + uncounted,
		removed: removedIn(input),
		categories,
		system: sharedOut(system, categories.system),
		limits: { ...input.limits, compaction: profile.compaction.enabled ? finite(Math.round(lineOf(input))) : null },
		firstLimit: firstLimit(input) ?? null,
		billing: profile.billing,
		saved: savedIn(input),
		refetches: refetchesOf(input),
		compactions: { avoided: savings.alone.compactions, instead: savings.compactions },
		nudges: { sent: ledger.nudges.length, last: ledger.nudges.at(-1)?.text ?? null },
		cacheHitRate: finite(savings.cached / savings.with.tokens),
		reasoningDropped: savings.reasoningDropped,
		pruned,
		compacted: input.conversation.calls.filter((call) => isCompacted(branch, call)).length,
		pinnedPaths: [...ledger.pinnedPaths],
		whyNothingPruned: off || ledger.hasPruned ? null : whyNothing(input, outlook),
		pending: off ? null : waitingOf(input, outlook),
		compressions: [...ledger.compressions.values()].map(({ number, topic, stubs }) => ({
			id: number,
			topic,
			results: stubs.length,
			active: !ledger.undone.has(number),
		})),
		history: savings.history,
	};
}
