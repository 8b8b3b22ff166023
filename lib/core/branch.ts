import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Accounts, charge, emptyAccounts } from "./accounts.ts";
import { type Cache, emptyCache, isRewritten, noteRequest } from "./cache.ts";
import type { Place } from "./call.ts";
import { type Decision, ENTRY_TYPE, readDecision } from "./decision.ts";
import { calibrate, emptyGauge, type Gauge, inputTokens, measure } from "./gauge.ts";
import { addMessage, editResult, emptyHistory, type History, retire, type Slot } from "./history.ts";
import { emptyLedger, fold, type Ledger } from "./ledger.ts";
import { type Content, isSent, type Message, partsOf } from "./messages.ts";
import { emptyRegrets, noteCall, type Regrets } from "./regrets.ts";
import type { Tariff } from "./tariff.ts";

/** What the fold needs from Pi. */
export interface Sources {
	readonly place: Place;
	readonly messagesOf: (entry: SessionEntry) => Message[];
	readonly tariffFor: (reply: AssistantMessage) => Tariff;
}

/**
 * Everything we know about one branch of a session. It is a function of the branch's entries and nothing else;
 * it is updated in place only so that a request does not pay for the whole past again.
 */
export interface Branch {
	readonly sources: Sources;
	readonly history: History;
	readonly ledger: Ledger;
	readonly gauge: Gauge;
	readonly cache: Cache;
	readonly accounts: Accounts;
	/** The place of each entry on the branch. */
	readonly order: Map<string, number>;
	readonly regrets: Regrets;
	/** The last step before text that the model had seen was changed. */
	lastRewrite: number;
	/** The message after which the last batch was committed. */
	batchedAfter: Slot | undefined;
	/** How many entries could not be read. */
	skipped: number;
}

export function emptyBranch(sources: Sources): Branch {
	return {
		sources,
		history: emptyHistory(sources.place),
		ledger: emptyLedger(),
		gauge: emptyGauge(),
		cache: emptyCache(),
		accounts: emptyAccounts(),
		order: new Map(),
		regrets: emptyRegrets(),
		lastRewrite: 0,
		batchedAfter: undefined,
		skipped: 0,
	};
}

function remeasure({ gauge, history, ledger }: Branch, ids: Iterable<string>): void {
	for (const id of [...ids]) measure(gauge, id, history.live.get(id), ledger);
}

export function applyDecision(branch: Branch, decision: Decision): void {
	const { history, ledger, cache, gauge } = branch;
	const changed = fold(ledger, decision, { step: history.step, turn: history.turn });
	if (decision.kind === "batch") branch.batchedAfter = history.newest;
	if (decision.kind === "nudge") remeasure(branch, [decision.id]);
	const ids = changed === "all" ? gauge.effects.keys() : changed.filter((id) => history.live.has(id));
	if (Array.isArray(ids) && ids.length === 0) return;
	if (changed === "all") cache.changed = "all";
	else if (cache.changed !== "all") for (const id of ids) cache.changed.add(id);
	branch.lastRewrite = history.step;
	remeasure(branch, ids);
}

function noteReply(branch: Branch, reply: AssistantMessage): void {
	const { cache, gauge, ledger } = branch;
	const tariff = branch.sources.tariffFor(reply);
	calibrate(gauge, inputTokens(reply.usage), tariff.model, !isRewritten(cache) && !cache.compacted);
	if (ledger.setup) charge(branch, reply, tariff);
	noteRequest(cache, tariff, reply);
}

/** Folds the next entry of the branch in. An entry of ours that cannot be read is noted and skipped. */
export function applyEntry(branch: Branch, entry: SessionEntry): void {
	const { history, cache, order } = branch;
	order.set(entry.id, order.size);
	if (entry.type === "custom" && entry.customType === ENTRY_TYPE) {
		const decision = readDecision(entry.data);
		if (decision) applyDecision(branch, decision);
		else branch.skipped++;
	} else if (entry.type === "usage" && entry.kind === "cache_warm" && cache.last) {
		cache.last.time = Date.parse(entry.timestamp);
	} else if (entry.type === "context_edit" && history.live.has(entry.targetId)) {
		if (entry.replacement) editResult(history, entry.targetId, partsOf(entry.replacement.content as string | Content));
		else retire(history, ({ id }) => id === entry.targetId);
		remeasure(branch, [entry.targetId]);
	} else if (entry.type === "thinking_level_change" && entry.thinkingLevel === "off" && branch.lastRewrite > 0) {
		// Pi no longer asks the provider to drop broken reasoning, so we start to leave it out, which is a rewrite.
		branch.lastRewrite = history.step;
	} else if (entry.type === "compaction") {
		const firstKept = order.get(entry.firstKeptEntryId) ?? Infinity;
		retire(history, ({ id, message }) => message.role === "compactionSummary" || (order.get(id) ?? 0) < firstKept);
		remeasure(branch, branch.gauge.effects.keys());
		cache.compacted = true;
		branch.lastRewrite = history.step;
	}
	for (const message of branch.sources.messagesOf(entry)) {
		if (message.role === "assistant" && message.errorMessage?.includes("cache_control")) cache.marksRefused = true;
		if (!isSent(message)) continue;
		if (message.role === "assistant") noteReply(branch, message);
		const { call } = addMessage(history, entry.id, message);
		if (call) noteCall(branch.regrets, history, branch.ledger, call);
		remeasure(branch, [entry.id]);
	}
}
