import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import {
	type CompactionEntry,
	estimateTokens,
	type SessionEntry,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { batchInsteadOfCompaction, ourCompaction } from "../core/actions/compaction.ts";
import { isSent, type Message, sumOf } from "../core/base/messages.ts";
import { messageTokens, summariserTokens, usageOf } from "../core/base/tokens.ts";
import { isDisabled } from "../core/config/limits.ts";
import type { Prompts } from "../core/config/prompts.ts";
import { cutKeeping } from "../core/conversation/conversation.ts";
import { liveMessages } from "../core/conversation/transcript.ts";
import { summaryOf } from "../core/cost/pi-alone.ts";
import { isOverPisLine, isTooLargeToLeave } from "../core/cost/savings.ts";
import { scaleOf, shownTokens } from "../core/cost/token-counter.ts";
import { ENTRY_TYPE, isOurCompaction, readDecision } from "../core/edits/decision.ts";
import { type ModelFacts, type Route, unlistedModel } from "../core/model/profile.ts";
import { createProfiles } from "../core/model/profiles.ts";
import { plan, setupChange } from "../core/policy/plan.ts";
import type { Comparison } from "../core/reports/comparison.ts";
import { applyDecision, applyEntry, type Branch, emptyBranch } from "../core/state/branch.ts";
import { type Host, type PlanInput, planInputOf } from "../core/state/plan-input.ts";
import { type SimulatedRequest, simulatedUsage } from "./provider.ts";
import type { Recording } from "./recording.ts";
import { neededAgain, refetchStep } from "./refetch.ts";

export interface Options {
	/** The settings that hold for a model, given as `provider/id`. */
	readonly settingsFor: (model: string) => Pick<Host, "config" | "policy">;
	readonly prompts: Prompts;
	readonly home: string;
	readonly toolTokens: number;
	readonly findModel: (provider: string, id: string) => ModelFacts | undefined;
	readonly routeOf: (model: ModelFacts) => Route;
}

/** One request of a replay, just before its recorded reply. */
export interface Played {
	readonly input: PlanInput;
	readonly reply: AssistantMessage;
	/** The share of the recording that is done. */
	readonly done: number;
}

/** A recording in the middle of being played. */
interface Run extends Options {
	readonly branch: Branch;
	/** The recorded provider's tokens for each estimated one. */
	readonly scale: number;
	readonly systemTokens: number;
	previous: SimulatedRequest | undefined;
	hasCompacted: boolean;
}

/** About Pi's default prompt and tools. Older sessions do not record theirs. */
const DEFAULT_SYSTEM_TOKENS = 1200;
const USUAL_WINDOWS = [200_000, 1_000_000];
const NO_PARENT = { parentId: null, timestamp: "" };

function replyIn(entry: SessionEntry): AssistantMessage | undefined {
	const [message] = sessionEntryToContextMessages(entry);
	return message?.role === "assistant" && isSent(message) ? message : undefined;
}

/** What the model or the user chose is played again. What pi-dcp decided, it now decides anew. */
function isPlayed({ hasCompacted }: Run, entry: SessionEntry): boolean {
	if (entry.type === "compaction") return !hasCompacted && !isOurCompaction(entry);
	if (entry.type !== "custom" || entry.customType !== ENTRY_TYPE) return true;
	return /compress|pin/.test(readDecision(entry.data)?.kind ?? "");
}

function addMessages({ branch }: Run, messages: readonly Message[], id: string): void {
	messages.forEach((message, at) => {
		applyEntry(branch, { type: "message", id: at ? `${id} ${at}` : id, ...NO_PARENT, message });
	});
}

function inputAt(run: Run, reply: AssistantMessage): PlanInput {
	const { branch, prompts, systemTokens } = run;
	const profile = branch.sources.profileFor(reply);
	const settings = run.settingsFor(profile.model);
	const tools = { compress: settings.config.compress.permission !== "deny", recall: true };
	const host = {
		prompts,
		profile,
		now: reply.timestamp,
		systemTokens,
		tools,
		breakpointHeld: true,
		canQuote: () => true,
		skillFiles: [],
	};
	return planInputOf(branch, { ...host, ...settings });
}

/** Stands in for Pi's summariser with a text of the usual size. */
function pisCompaction(
	{ branch, profile }: PlanInput,
	scale: number,
): Pick<CompactionEntry, "summary" | "firstKeptEntryId" | "usage"> | undefined {
	const live = liveMessages(branch.conversation);
	const cut = cutKeeping(live, profile.compaction.kept);
	const firstKeptEntryId = live[cut]?.id;
	if (cut <= 1 || !firstKeptEntryId) return undefined;
	const read = sumOf(live.slice(0, cut), ({ id, message }) =>
		summariserTokens(message, shownTokens(branch.counter, id)),
	);
	const { tokens, dollars } = summaryOf(profile, scale * read);
	return { summary: "word".repeat(tokens / scale), firstKeptEntryId, usage: { cost: { total: dollars } } as Usage };
}

/** Does what Pi and pi-dcp do between two steps. Returns whether that was to compact. */
function compactIfDue(run: Run, input: PlanInput): boolean {
	const { branch, profile } = input;
	const isOverLine = isOverPisLine(branch.savings, branch.cache.last?.tokens ?? 0, profile);
	const isOn = branch.ledger.setup?.active;
	if (!isOverLine && !(isOn && branch.ledger.hasPruned && isTooLargeToLeave(branch.counter, profile))) return false;
	const batch = isOn && isOverLine && batchInsteadOfCompaction(input);
	if (batch) applyDecision(branch, batch);
	const compaction = !batch && ((isOn && ourCompaction(input)) || pisCompaction(input, run.scale));
	if (!compaction) return false;
	applyEntry(branch, {
		type: "compaction",
		id: `compaction ${branch.order.size}`,
		...NO_PARENT,
		tokensBefore: 0,
		...compaction,
	});
	run.hasCompacted = true;
	return true;
}

/** Plans the request that `reply` answers, and gives the reply that request's usage. */
function request(run: Run, reply: AssistantMessage): { input: PlanInput; answered: AssistantMessage } {
	const { branch, scale } = run;
	const before = inputAt(run, reply);
	const input = compactIfDue(run, before) ? inputAt(run, reply) : before;
	const { config, profile, tools } = input;
	const active = config.enabled && !isDisabled(config, profile.model);
	const toolTokens = active ? run.toolTokens : 0;
	const setup = setupChange(input, {
		kind: "setup",
		active,
		labels: active && tools.compress,
		toolTokens,
		toolHash: "",
	});
	if (setup) applyDecision(branch, setup);
	const decision = plan(input);
	if (decision) applyDecision(branch, decision);

	const blocks = input.transcript.stored.flatMap((one) => {
		const tokens = one && shownTokens(branch.counter, one.id);
		return tokens ? { id: one.id, tokens: scale * tokens } : [];
	});
	const systemTokens = run.systemTokens + scale * toolTokens;
	const sent = { profile, time: reply.timestamp, systemTokens, blocks, breakpoint: branch.ledger.breakpoint };
	const usage = simulatedUsage(run.previous, sent, scale * messageTokens(reply));
	run.previous = sent;
	return { input, answered: { ...reply, usage } };
}

function startRun({ cwd, entries }: Recording, options: Options): Run {
	// A model that Pi does not list is given the smallest usual window that holds the recorded requests.
	const largest = entries.reduce((most, entry) => Math.max(most, usageOf(replyIn(entry) ?? {}).sent), 0);
	const contextWindow = USUAL_WINDOWS.find((window) => window > largest) ?? 0;
	const find = (provider: string, id: string): ModelFacts =>
		options.findModel(provider, id) ?? { ...unlistedModel(provider, id, ""), contextWindow };
	const sources = {
		place: { cwd, home: options.home },
		messagesOf: sessionEntryToContextMessages,
		...createProfiles(find, options.routeOf),
	};
	const recorded = emptyBranch(sources);
	for (const entry of entries) applyEntry(recorded, entry);
	const scale = scaleOf(recorded.counter);
	const system = entries.flatMap(sessionEntryToContextMessages).find(({ role }) => role === "system");
	const systemTokens = system ? scale * estimateTokens(system) : DEFAULT_SYSTEM_TOKENS;
	const branch = emptyBranch(sources);
	// With a setup, requests are booked even where the config turns us off.
	applyDecision(branch, { kind: "setup", active: false, labels: false, toolTokens: 0, toolHash: "" });
	return { ...options, branch, scale, systemTokens, previous: undefined, hasCompacted: false };
}

/** Plays a recording through the planner and a simulated cache. The branch's own savings compare it with Pi alone. */
export function* simulate(name: string, recording: Recording, options: Options): Generator<Played, Comparison> {
	const steps = recording.entries.filter(replyIn).length;
	if (steps === 0) throw new Error("it has no reply from a model");
	const run = startRun(recording, options);
	const priced = new Map<string, boolean>();
	for (const [at, entry] of recording.entries.entries()) {
		const reply = replyIn(entry);
		if (entry.type === "usage" && entry.kind === "cache_warm" && run.previous)
			run.previous = { ...run.previous, time: Date.parse(entry.timestamp) };
		if (!reply && isPlayed(run, entry)) applyEntry(run.branch, entry);
		if (!reply) continue;
		let { input, answered } = request(run, reply);
		priced.set(input.profile.model, input.profile.priced);
		yield { input, reply, done: at / recording.entries.length };
		const needed = neededAgain(input, reply);
		if (needed.length > 0) {
			addMessages(run, refetchStep(answered, needed), `${entry.id} again`);
			({ answered } = request(run, reply));
		}
		addMessages(run, [answered], entry.id);
	}
	const { with: pruned, without, receipts } = run.branch.savings;
	return {
		name,
		model: [...priced.keys()].join(", "),
		priced: [...priced.values()].every(Boolean),
		unpriced: [...priced.keys()].filter((model) => !priced.get(model)),
		steps,
		refetches: new Set([...run.branch.refetches.byId.values()].map(({ call }) => call.step)).size,
		without,
		with: pruned,
		billRatio: pruned.cost / without.cost,
		history: receipts.map(({ sent, unpruned }) => ({ sent, unpruned })),
	};
}
