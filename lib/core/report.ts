// What `/dcp context` and `/dcp list` show, as plain data.
import { type Call, USER_SHELL } from "./call.ts";
import type { Limits } from "./config/limits.ts";
import type { Cause } from "./decision.ts";
import { type ByCause, netRemoved, noneByCause, scaleOf } from "./gauge.ts";
import { cutInputOf, hasEverPruned, isPruned, stubOf } from "./ledger.ts";
import { argsTokens, messageTokens, partTokens, toolCallsOf } from "./messages.ts";
import { type Pending, pendingIn } from "./plan.ts";
import { isManual, type Scene, sizeOf } from "./scene.ts";
import { isAboveFloor } from "./strategies/aged-output.ts";
import { strategiesRun } from "./strategies/index.ts";
import { titleOf } from "./stubs.ts";
import { short } from "./text.ts";
import { timing } from "./timing.ts";
import { viewOf } from "./view.ts";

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

export interface Item {
	readonly call: Call;
	readonly title: string;
	readonly tokens: number;
	readonly state: "pruned" | "pending" | "pinned" | "kept";
	readonly cause: Cause | undefined;
}

/** So many of the largest results that stay are listed beside those that go. */
const LARGEST = 15;

function categoriesOf(scene: Scene): Record<Category, number> {
	const { branch, transcript } = scene;
	const sums = { system: 0, user: 0, assistant: 0, toolInputs: 0, toolOutput: 0, summaries: 0, stubs: 0 };
	viewOf(branch, transcript).forEach((message, index) => {
		let tokens = messageTokens(message);
		const call = transcript.slots[index]?.call;
		if (message.role === "assistant") {
			for (const part of toolCallsOf(message)) {
				sums[part.name === "compress" ? "summaries" : "toolInputs"] += partTokens(part);
				tokens -= partTokens(part);
			}
			sums.assistant += tokens;
		} else if (call)
			sums[branch.ledger.setup?.active && stubOf(branch.ledger, call.id) ? "stubs" : "toolOutput"] += tokens;
		else sums[message.role.endsWith("Summary") ? "summaries" : "user"] += tokens;
	});
	const size = sizeOf(scene);
	const estimated = Object.values(sums).reduce((sum, tokens) => sum + tokens, 0);
	const scale = Math.min(scaleOf(branch.gauge), Math.max(0, size - scene.systemTokens) / (estimated || 1));
	for (const category of CATEGORIES) sums[category] = Math.round(sums[category] * scale);
	return { ...sums, system: Math.round(size - estimated * scale) };
}

function waitingOf(scene: Scene, { proposals, prices, tokens }: Pending): ContextReport["pending"] {
	if (proposals.length === 0) return null;
	const verdict = timing(scene, proposals, prices);
	const reason = verdict.commit
		? `due with the next request (${verdict.why})`
		: `waiting, since the reads they would have saved cover only ${Math.floor((100 * verdict.waste) / verdict.price)}% of a cache rewrite`;
	return { count: proposals.length, tokens: Math.round(tokens), reason };
}

function whyNothing(scene: Scene, { proposals, protection }: Pending): string {
	const { calls } = scene.transcript;
	if (calls.length === 0) return "there is no tool output yet";
	if (!strategiesRun(scene)) return "manual mode is on and manualMode.automaticStrategies is false";
	if (proposals.length > 0) return "what can go is still pending";
	if (calls.every((call) => protection.inWindow(call) || protection.keeps(call)))
		return "all output is recent or protected";
	const rest = `old output stays until the context passes ${short(scene.limits.floor)} tokens`;
	return `nothing is duplicated or stale, and ${isAboveFloor(scene) ? "the rest is small, protected or still in use" : rest}`;
}

export function contextReport(scene: Scene, off: string | undefined): ContextReport {
	const { ledger, gauge, accounts } = scene.branch;
	const { totals } = accounts;
	const pending = pendingIn(scene);
	const pruned = noneByCause();
	for (const { id } of ledger.setup?.active ? scene.transcript.calls : []) {
		const stub = stubOf(ledger, id);
		if (stub) pruned[stub.by]++;
		if (cutInputOf(ledger, id)) pruned.failed++;
	}
	const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
	const { tokens, dollars, requests, rewrites } = totals;
	return {
		off: off ?? null,
		manual: isManual(scene),
		model: scene.tariff.model,
		window: finite(scene.tariff.window),
		tokens: sizeOf(scene),
		unpruned: sizeOf(scene) + netRemoved(gauge, ledger),
		categories: categoriesOf(scene),
		limits: { ...scene.limits, compaction: finite(scene.tariff.compaction.above) },
		saved: { tokens, ...(dollars !== undefined && { dollars }), requests, rewrites },
		cacheHitRate: finite(totals.cached / totals.sent),
		reasoningDropped: totals.reasoningDropped,
		pruned,
		whyNothingPruned: off || hasEverPruned(ledger) ? null : whyNothing(scene, pending),
		pending: off ? null : waitingOf(scene, pending),
		compressions: [...ledger.compressions.values()].map(({ number, topic, stubs }) => ({
			id: number,
			topic,
			results: stubs.length,
			active: !ledger.undone.has(number),
		})),
		history: accounts.receipts.map(({ sent, unpruned }) => ({ sent, unpruned })),
	};
}

/** What is pruned, pending, pinned and largest, in that order, and by size within each. */
export function itemsOf(scene: Scene): Item[] {
	const { ledger, gauge } = scene.branch;
	const pending = new Map(pendingIn(scene).proposals.map(({ call, prune }) => [call, prune.by]));
	const items = scene.transcript.calls
		.map((call): Item => {
			const pruned = isPruned(ledger, call.id);
			const cause = pruned ? (stubOf(ledger, call.id)?.by ?? "failed") : pending.get(call);
			const state = pruned ? "pruned" : ledger.pinned.has(call.id) ? "pinned" : cause ? "pending" : "kept";
			const tokens = Math.round(scaleOf(gauge) * (cause === "failed" ? argsTokens(call.args) : call.tokens));
			return { call, title: (call.tool === USER_SHELL ? "! " : "") + titleOf(call), tokens, state, cause };
		})
		.sort((a, b) => b.tokens - a.tokens);
	const inState = (wanted: Item["state"]): Item[] => items.filter(({ state }) => state === wanted);
	return [...inState("pruned"), ...inState("pending"), ...inState("pinned"), ...inState("kept").slice(0, LARGEST)];
}
