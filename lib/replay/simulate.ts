import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import {
	type CompactionEntry,
	estimateTokens,
	type SessionEntry,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { isSent, type Message } from "../core/base/messages.ts";
import { messageTokens, usageOf } from "../core/base/tokens.ts";
import { Branch } from "../core/branch.ts";
import { isDueAfterStep, piCanCompact } from "../core/compaction/limits.ts";
import { type CompactionPlan, carryOut, planAfterRun, planCompaction } from "../core/compaction/plan.ts";
import { compactionByPi } from "../core/cost/pi-summary.ts";
import { refreshTimes } from "../core/cost/warming.ts";
import { type Decision, isOurCompaction, readDecision } from "../core/edits/decision.ts";
import { ENTRY_TYPE } from "../core/edits/format.ts";
import { type ModelFacts, unlistedModel } from "../core/model/profile.ts";
import { type Catalog, Profiles } from "../core/model/profiles.ts";
import type { Host } from "../core/pruning/host.ts";
import { plan } from "../core/pruning/plan.ts";
import { type PlanInput, planInputOf } from "../core/pruning/plan-input.ts";
import { cacheEntries } from "../core/pruning/rewrite.ts";
import { setupChange } from "../core/pruning/setup.ts";
import type { Comparison } from "../core/reports/comparison.ts";
import { type SimulatedRequest, simulatedUsage } from "./provider.ts";
import type { Recording } from "./recording.ts";
import { neededAgain, refetchStep } from "./refetch.ts";

export interface Options extends Catalog {
	/** The settings that hold for a model, given as `provider/id`. */
	readonly settingsFor: (model: string) => Pick<Host, "config" | "tuning" | "prompts">;
	readonly home: string;
	/** Our tools, as they are sent. */
	readonly toolDefinitionsFor: (settings: Pick<Host, "config" | "prompts">) => string;
}

/** One request of a replay, just before its recorded reply, and the share of the recording that is done. */
type Played = { readonly input: PlanInput; readonly done: number };
type Compaction = Pick<CompactionEntry, "summary" | "firstKeptEntryId" | "usage">;

/** A recording in the middle of being played. */
interface Run extends Options {
	readonly branch: Branch;
	/** The recorded provider's tokens for each estimated one. */
	readonly scale: number;
	readonly systemTokens: number;
	previous?: SimulatedRequest;
	/** The replay has made a compaction of its own, after which the recorded ones no longer fit. */
	hasCompacted?: boolean;
}

/** About Pi's default prompt and tools. Older sessions do not record theirs. */
const DEFAULT_SYSTEM_TOKENS = 1200;
const USUAL_WINDOWS = [200_000, 1_000_000];
/** Enough to fill a digest. With all of them, the time would grow with the square of the steps. */
const DIGEST_ITEMS = 1500;
const NO_OTHER_EXTENSIONS = { breakpointHeld: true, skillFiles: [] };
const DECIDED_ANEW: Decision["kind"][] = ["setup", "batch", "nudge", "carry", "manual", "power", "detour", "lesson"];
const NO_PARENT = { parentId: null, timestamp: "" };

function replyIn(entry: SessionEntry): AssistantMessage | undefined {
	const [message] = sessionEntryToContextMessages(entry);
	return message?.role === "assistant" && isSent(message) ? message : undefined;
}

/** What the model or the user chose is played again. What pi-dcp decided, it now decides anew. */
function isPlayed({ hasCompacted }: Run, entry: SessionEntry): boolean {
	if (entry.type === "compaction") return !hasCompacted && !isOurCompaction(entry);
	// The usage of a refresh or of a failed reply is that of the recorded request.
	if (entry.type === "usage" || (entry.type === "message" && entry.message.role === "assistant")) return false;
	if (entry.type !== "custom" || entry.customType !== ENTRY_TYPE) return true;
	const decision = readDecision(entry.data);
	return decision !== undefined && !DECIDED_ANEW.includes(decision.kind);
}

function addMessages({ branch }: Run, messages: readonly Message[], id: string): void {
	for (const [at, message] of messages.entries())
		branch.applyEntry({ type: "message", id: at ? `${id} ${at}` : id, ...NO_PARENT, message });
}

function inputAt({ branch, settingsFor, systemTokens }: Run, reply: AssistantMessage): PlanInput {
	const profile = branch.host.profiles.profileFor(reply);
	const settings = settingsFor(profile.model);
	const tools = { compress: settings.config.compress.permission !== "deny", recall: true };
	return planInputOf(branch, {
		...settings,
		...NO_OTHER_EXTENSIONS,
		profile,
		now: reply.timestamp,
		systemTokens,
		tools,
		digestItems: DIGEST_ITEMS,
	});
}

/** Stands in for Pi's summariser with a text of the usual size. */
function pisCompaction({ conversation, profile }: PlanInput, scale: number): Compaction | undefined {
	const live = conversation.liveMessages();
	const previous = live[0]?.message.role === "compactionSummary" ? live.shift() : undefined;
	const compaction = compactionByPi(profile, live, scale * (previous?.tokens ?? 0), scale);
	if (!compaction) return undefined;
	const firstKeptEntryId = live[compaction.cut]?.id;
	if (!firstKeptEntryId) return undefined;
	const usage = { cost: { total: compaction.dollars } } as Usage;
	return { summary: "word".repeat(compaction.tokens / scale), firstKeptEntryId, usage };
}

/** Does what Pi and our answer do once Pi's check says to compact. Returns whether that was to compact. */
function compact(run: Run, input: PlanInput, planned: CompactionPlan): boolean {
	const digest = carryOut(input, planned, (batch) => run.branch.applyDecision(batch));
	const compaction = planned.do === "ask pi" ? pisCompaction(input, run.scale) : digest;
	if (!compaction) return false;
	const id = `compaction ${run.branch.order.size}`;
	run.branch.applyEntry({ type: "compaction", id, ...NO_PARENT, tokensBefore: 0, ...compaction });
	run.hasCompacted = true;
	return true;
}

/** Does what Pi and pi-dcp do between two steps. Returns whether that was to compact. */
function compactBetweenSteps(run: Run, input: PlanInput): boolean {
	const { branch, cache, profile } = input;
	const isMidRun = (input.conversation.steps.at(-1)?.results.length ?? 0) > 0;
	const isDue =
		branch.savings.alone.isOverLine(profile, cache.last?.tokens ?? 0) || (isMidRun && isDueAfterStep(input));
	return isDue && piCanCompact(input) && compact(run, input, planCompaction(input, "pi's line"));
}

/** Refreshes the cache as Pi would in the pause until `time`. */
function keepWarm(run: Run, time: number): void {
	const { branch, previous } = run;
	const { conversation, cache, savings } = branch;
	if (!previous || cache.compacted) return;
	const phase = conversation.newest?.message.role === "toolResult" ? "running" : "idle";
	for (const at of refreshTimes(previous.profile, savings.alone.size, phase, previous.time, time)) {
		const usage = simulatedUsage(previous, 0, previous);
		const named = {
			id: `refresh ${at}`,
			parentId: null,
			timestamp: new Date(at).toISOString(),
			provider: "",
			model: "",
		};
		branch.applyEntry({ type: "usage", kind: "cache_warm", ...named, usage });
		run.previous = { ...previous, time: at };
	}
}

/** Plans the request that `reply` answers, and gives the reply that request's usage. */
function request(run: Run, reply: AssistantMessage): { input: PlanInput; answered: AssistantMessage } {
	const { branch, scale } = run;
	const before = inputAt(run, reply);
	const input = compactBetweenSteps(run, before) ? inputAt(run, reply) : before;
	const { ledger, counter, profile, transcript } = input;
	branch.applyDecision(setupChange(input, input.power().state === "off" ? "" : run.toolDefinitionsFor(input)));
	branch.applyDecision(plan(input));

	const shown = transcript.indexOf.keys().filter((id) => counter.shownTokens(id) > 0);
	const blocks = Array.from(shown, (id) => ({ id, tokens: scale * counter.shownTokens(id) }));
	const systemTokens = run.systemTokens + scale * (ledger.setup?.toolTokens ?? 0);
	const sent = { profile, time: reply.timestamp, systemTokens, blocks, entries: cacheEntries(input) };
	const usage = simulatedUsage(sent, scale * messageTokens(reply), run.previous);
	run.previous = sent;
	return { input, answered: { ...reply, usage } };
}

function startRun({ cwd, entries }: Recording, options: Options): Run {
	// A model that Pi does not list is given the smallest usual window that holds the recorded requests.
	const largest = entries.reduce((most, entry) => Math.max(most, usageOf(replyIn(entry) ?? {}).sent), 0);
	const contextWindow = USUAL_WINDOWS.find((window) => window > largest) ?? 0;
	const find = (provider: string, id: string): ModelFacts =>
		options.find(provider, id) ?? { ...unlistedModel(provider, id, ""), contextWindow };
	const profiles = new Profiles({ ...options, find });
	const host = { folders: { cwd, home: options.home }, profiles, messagesOf: sessionEntryToContextMessages };
	const recorded = new Branch(host);
	// Only real replies tell about a route. Simulated ones bill a cache write on any.
	const branch = new Branch({
		...host,
		profiles: { profileFor: (reply) => profiles.profileFor(reply), observe: () => false, learn: () => undefined },
	});
	for (const entry of entries) recorded.applyEntry(entry);
	const { scale } = recorded.counter;
	const system = entries.flatMap(sessionEntryToContextMessages).find(({ role }) => role === "system");
	const systemTokens = system ? scale * estimateTokens(system) : DEFAULT_SYSTEM_TOKENS;
	// With a setup, requests are booked even where the config turns us off.
	branch.applyDecision({ kind: "setup", active: false, labels: false, toolTokens: 0, toolHash: "" });
	return { ...options, branch, scale, systemTokens };
}

/** Plays a recording through the planner and a simulated cache. The branch's own savings compare it with Pi alone. */
export function* simulate(name: string, recording: Recording, options: Options): Generator<Played, Comparison> {
	const steps = recording.entries.filter(replyIn).length;
	if (steps === 0) throw new Error("it has no reply from a model");
	const run = startRun(recording, options);
	const priced = new Map<string, boolean>();
	for (const [at, entry] of recording.entries.entries()) {
		const reply = replyIn(entry);
		if (!reply) {
			if (isPlayed(run, entry)) run.branch.applyEntry(entry);
			continue;
		}
		keepWarm(run, reply.timestamp);
		let { input, answered } = request(run, reply);
		priced.set(input.profile.model, input.profile.priced);
		yield { input, done: at / recording.entries.length };
		const needed = neededAgain(input, reply);
		if (needed.length > 0) {
			addMessages(run, refetchStep(answered, needed), `${entry.id} again`);
			({ answered } = request(run, reply));
		}
		addMessages(run, [answered], entry.id);
		const after = inputAt(run, reply);
		const planned = reply.stopReason === "toolUse" ? undefined : planAfterRun(after);
		if (planned) compact(run, after, planned);
	}
	const { with: pruned, without, history } = run.branch.savings;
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
		history,
	};
}
