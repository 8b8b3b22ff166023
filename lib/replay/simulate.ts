import type { AssistantMessage } from "@earendil-works/pi-ai";
import { estimateTokens, type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import type { Message } from "../core/base/messages.ts";
import { isSent } from "../core/base/messages.ts";
import { isDisabled } from "../core/config/limits.ts";
import { BALANCED } from "../core/config/policy.ts";
import type { Prompts } from "../core/config/prompts.ts";
import type { Config } from "../core/config/schema.ts";
import type { Call } from "../core/conversation/call.ts";
import { scaleOf, shownTokens } from "../core/cost/token-counter.ts";
import type { Decision } from "../core/edits/decision.ts";
import { ENTRY_TYPE, readDecision } from "../core/edits/decision.ts";
import type { ModelFacts, ModelProfile } from "../core/model/profile.ts";
import { profileOf, unlistedModel } from "../core/model/profile.ts";
import { plan, setupChange } from "../core/policy/plan.ts";
import type { Comparison } from "../core/reports/comparison.ts";
import type { Branch } from "../core/state/branch.ts";
import { applyDecision, applyEntry, emptyBranch } from "../core/state/branch.ts";
import { planInputOf } from "../core/state/plan-input.ts";
import type { Block } from "./provider.ts";
import { simulatedProvider } from "./provider.ts";
import type { Recording } from "./recording.ts";
import { neededAgain } from "./refetch.ts";

export interface Options {
	readonly config: Config;
	readonly prompts: Prompts;
	readonly home: string;
	readonly toolTokens: number;
	readonly modelOf: (reply: AssistantMessage) => ModelFacts | undefined;
	readonly takesOurMark: (model: ModelFacts) => boolean;
}

/** About Pi's default prompt and tools. Older sessions do not record theirs. */
const DEFAULT_SYSTEM_TOKENS = 1200;

function replyIn(entry: SessionEntry): AssistantMessage | undefined {
	const [message] = sessionEntryToContextMessages(entry);
	return message?.role === "assistant" && isSent(message) ? message : undefined;
}

/** What the model or the user chose is played again. What the planner decided, it now decides anew. */
function isPlayed(entry: SessionEntry): boolean {
	if (entry.type !== "custom" || entry.customType !== ENTRY_TYPE) return true;
	return ["compression", "decompress", "recompress", "pin", "unpin"].includes(readDecision(entry.data)?.kind ?? "");
}

function entryOf(id: string, message: Message): SessionEntry {
	return { type: "message", id, parentId: null, timestamp: "", message };
}

/** The step in which the model repeats `calls` to see their output again. */
function refetchStep(id: string, reply: AssistantMessage, calls: Call[]): SessionEntry[] {
	const content = calls.map((call) => ({
		type: "toolCall" as const,
		id: call.id,
		name: call.tool,
		arguments: call.args,
	}));
	const results = calls.map(({ id: toolCallId, tool: toolName, output, failed: isError }) =>
		entryOf(`${id} ${toolCallId}`, {
			role: "toolResult",
			toolCallId,
			toolName,
			content: output,
			isError,
			timestamp: reply.timestamp,
		}),
	);
	return [entryOf(`${id} again`, { ...reply, content }), ...results];
}

/** Plays a recording twice, as Pi alone and through the planner. Yields the share done after each step. */
export function* simulate(name: string, recording: Recording, options: Options): Generator<number, Comparison> {
	const { config, prompts, toolTokens } = options;
	const modelOf = (reply: AssistantMessage): ModelFacts =>
		options.modelOf(reply) ?? unlistedModel(reply.provider, reply.model, reply.api);
	const profileFor = (reply: AssistantMessage): ModelProfile =>
		profileOf(modelOf(reply), { longRetention: false, thinking: true });
	const sources = {
		place: { cwd: recording.cwd, home: options.home },
		messagesOf: sessionEntryToContextMessages,
		profileFor,
	};
	const entries = recording.entries.filter(isPlayed);

	const recorded = emptyBranch(sources);
	for (const entry of recording.entries) applyEntry(recorded, entry);
	if (recorded.conversation.step === 0) throw new Error("it has no reply from a model");
	const scale = scaleOf(recorded.counter);
	const system = entries.flatMap(sessionEntryToContextMessages).find(({ role }) => role === "system");
	const systemTokens = system ? scale * estimateTokens(system) : DEFAULT_SYSTEM_TOKENS;
	const blocksOf = ({ conversation, counter }: Branch): Block[] =>
		[...conversation.live.keys()].map((id) => ({ id, tokens: scale * shownTokens(counter, id) }));

	const pruned = emptyBranch(sources);
	applyDecision(pruned, { kind: "setup", active: false, labels: false, toolTokens: 0, toolHash: "" });
	const withUs = simulatedProvider();
	const tools = { compress: config.compress.permission !== "deny", recall: true };

	/** Plans and bills the request that `reply` answers, and returns the reply with that request's usage. */
	const request = (reply: AssistantMessage): AssistantMessage => {
		const profile = profileFor(reply);
		const breakpointHeld = options.takesOurMark(modelOf(reply));

		const input = planInputOf(pruned, {
			config,
			policy: BALANCED,
			prompts,
			profile,
			now: reply.timestamp,
			systemTokens,
			tools,
			breakpointHeld,
			skillFiles: [],
		});
		const active = config.enabled && !isDisabled(config, profile.model);
		const record = (decision: Decision | undefined): void => decision && applyDecision(pruned, decision);
		record(
			setupChange(input, {
				kind: "setup",
				active,
				labels: active && tools.compress,
				toolTokens: active ? toolTokens : 0,
				toolHash: "",
			}),
		);
		record(plan(input));
		const usage = withUs.send({
			profile,
			time: reply.timestamp,
			systemTokens: systemTokens + (active ? scale * toolTokens : 0),
			blocks: blocksOf(pruned),
			mark: breakpointHeld ? pruned.ledger.breakpoint : undefined,
		});
		return { ...reply, usage };
	};

	const profiles = new Map<string, ModelProfile>();
	for (const entry of entries) {
		const reply = replyIn(entry);
		if (entry.type === "usage" && entry.kind === "cache_warm") withUs.keepWarm(Date.parse(entry.timestamp));
		if (reply) {
			const profile = profileFor(reply);
			profiles.set(profile.model, profile);
			let answered = request(reply);
			const needed = neededAgain(pruned, reply);
			if (needed.length > 0) {
				for (const extra of refetchStep(entry.id, answered, needed)) applyEntry(pruned, extra);
				answered = request(reply);
			}
			applyEntry(pruned, entryOf(entry.id, answered));
			yield pruned.conversation.step / recorded.conversation.step;
		} else applyEntry(pruned, entry);
	}
	const { savings } = pruned;
	return {
		name,
		model: [...profiles.keys()].join(", "),
		priced: [...profiles.values()].every(({ priced }) => priced),
		steps: recorded.conversation.step,
		without: savings.without,
		with: savings.with,
		billRatio: savings.with.cost / savings.without.cost,
		history: savings.receipts.map(({ sent, unpruned }) => ({ sent, unpruned })),
	};
}
