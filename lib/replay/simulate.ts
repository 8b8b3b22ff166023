import type { AssistantMessage } from "@earendil-works/pi-ai";
import { estimateTokens, type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { applyDecision, applyEntry, type Branch, emptyBranch } from "../core/branch.ts";
import type { Call } from "../core/call.ts";
import type { Comparison } from "../core/comparison.ts";
import { isDisabled } from "../core/config/limits.ts";
import type { Config } from "../core/config/schema.ts";
import { ENTRY_TYPE, readDecision } from "../core/decision.ts";
import { inputTokens, scaleOf, shownTokens } from "../core/gauge.ts";
import { hasEverPruned } from "../core/ledger.ts";
import { isSent, type Message } from "../core/messages.ts";
import { plan, recordSetup } from "../core/plan.ts";
import type { Point } from "../core/report.ts";
import { type Prompts, sceneOf } from "../core/scene.ts";
import { type ModelFacts, type Tariff, tariffOf, unlistedModel } from "../core/tariff.ts";
import { piAlone } from "./alone.ts";
import { type Block, simulatedProvider } from "./provider.ts";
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
	const tariffFor = (reply: AssistantMessage): Tariff =>
		tariffOf(modelOf(reply), { longRetention: false, thinking: true });
	const sources = {
		place: { cwd: recording.cwd, home: options.home },
		messagesOf: sessionEntryToContextMessages,
		tariffFor,
	};
	const entries = recording.entries.filter(isPlayed);

	const recorded = emptyBranch(sources);
	for (const entry of recording.entries) applyEntry(recorded, entry);
	if (recorded.history.step === 0) throw new Error("it has no reply from a model");
	const scale = scaleOf(recorded.gauge);
	const system = entries.flatMap(sessionEntryToContextMessages).find(({ role }) => role === "system");
	const systemTokens = system ? scale * estimateTokens(system) : DEFAULT_SYSTEM_TOKENS;
	const blocksOf = ({ history, gauge }: Branch): Block[] =>
		[...history.live.keys()].map((id) => ({ id, tokens: scale * shownTokens(gauge, id) }));

	const without = piAlone(sources, { scale, systemTokens, compacts: hasEverPruned(recorded.ledger) });
	const pruned = emptyBranch(sources);
	const withUs = simulatedProvider();
	const tools = { compress: config.compress.permission !== "deny", recall: true };

	/** Plans and bills the request that `reply` answers, and returns the reply with that request's usage. */
	const request = (reply: AssistantMessage): AssistantMessage => {
		const tariff = tariffFor(reply);
		const markHeld = options.takesOurMark(modelOf(reply));

		const scene = sceneOf(pruned, {
			config,
			prompts,
			tariff,
			now: reply.timestamp,
			systemTokens,
			tools,
			markHeld,
			skillFiles: [],
		});
		const active = config.enabled && !isDisabled(config, tariff.model);
		const record = applyDecision.bind(undefined, pruned);
		recordSetup(scene, { kind: "setup", active, labels: tools.compress, toolTokens, toolHash: "" }, record);
		plan(scene, record);
		const usage = withUs.send({
			tariff,
			time: reply.timestamp,
			systemTokens: systemTokens + (active ? scale * toolTokens : 0),
			blocks: blocksOf(pruned),
			mark: markHeld ? pruned.ledger.mark : undefined,
		});
		return { ...reply, usage };
	};

	const history: Point[] = [];
	const tariffs = new Map<string, Tariff>();
	for (const entry of entries) {
		const reply = replyIn(entry);
		if (entry.type === "usage" && entry.kind === "cache_warm") {
			for (const provider of [without, withUs]) provider.keepWarm(Date.parse(entry.timestamp));
		}
		if (reply) {
			const tariff = tariffFor(reply);
			tariffs.set(tariff.model, tariff);
			const unpruned = without.request(reply);
			let answered = request(reply);
			const needed = neededAgain(pruned, reply);
			if (needed.length > 0) {
				for (const extra of refetchStep(entry.id, answered, needed)) applyEntry(pruned, extra);
				answered = request(reply);
			}
			applyEntry(pruned, entryOf(entry.id, answered));
			history.push({ sent: inputTokens(answered.usage), unpruned });
			yield history.length / recorded.history.step;
		} else applyEntry(pruned, entry);
		without.add(entry);
	}
	return {
		name,
		model: [...tariffs.keys()].join(", "),
		priced: [...tariffs.values()].every(({ priced }) => priced),
		steps: history.length,
		without: without.bill,
		with: withUs.bill,
		billRatio: withUs.bill.cost / without.bill.cost,
		history,
	};
}
