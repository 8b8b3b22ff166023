import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Content, Message } from "../base/messages.ts";
import { hasThinking, isSent, partsOf } from "../base/messages.ts";
import type { StoredMessage } from "../conversation/conversation.ts";
import { addMessage, emptyConversation, replaceMessage, retire } from "../conversation/conversation.ts";
import type { Place } from "../conversation/paths.ts";
import type { Cache } from "../cost/cache.ts";
import { emptyCache, isRewritten, noteRequest } from "../cost/cache.ts";
import { cutContext } from "../cost/pi-alone.ts";
import type { Refetches } from "../cost/refetches.ts";
import { emptyRefetches, noteCall } from "../cost/refetches.ts";
import type { Savings } from "../cost/savings.ts";
import { charge, emptySavings } from "../cost/savings.ts";
import type { TokenCounter } from "../cost/token-counter.ts";
import { calibrate, emptyCounter, inputTokens, measure } from "../cost/token-counter.ts";
import type { Decision } from "../edits/decision.ts";
import { ENTRY_TYPE, readDecision } from "../edits/decision.ts";
import { addDecision, emptyLedger } from "../edits/ledger.ts";
import type { Source } from "../edits/render.ts";
import { affectedBy } from "../edits/render.ts";
import type { ModelProfile } from "../model/profile.ts";

/** What the fold needs from Pi. */
export interface Sources {
	readonly place: Place;
	readonly messagesOf: (entry: SessionEntry) => Message[];
	readonly profileFor: (reply: AssistantMessage) => ModelProfile;
}

/**
 * Everything we know about one branch of a session. It is a function of the branch's entries and nothing else;
 * it is updated in place only so that a request does not pay for the whole past again.
 */
export interface Branch extends Source {
	readonly sources: Sources;
	readonly counter: TokenCounter;
	readonly cache: Cache;
	readonly savings: Savings;
	/** The place of each entry on the branch. */
	readonly order: Map<string, number>;
	readonly refetches: Refetches;
	/** The message after which the last batch was committed. */
	batchedAfter: StoredMessage | undefined;
	/** How many entries could not be read. */
	skipped: number;
}

export function emptyBranch(sources: Sources): Branch {
	return {
		sources,
		conversation: emptyConversation(sources.place),
		ledger: emptyLedger(),
		refusesStaleThinking: (reply) => sources.profileFor(reply).reasoning === "refused",
		counter: emptyCounter(),
		cache: emptyCache(),
		savings: emptySavings(),
		order: new Map(),
		refetches: emptyRefetches(),
		batchedAfter: undefined,
		skipped: 0,
	};
}

/** Text that the model has seen is changing, which leaves all thinking so far stale. */
function noteRewrite(branch: Branch): void {
	const { conversation, ledger, counter } = branch;
	const since = ledger.lastRewrite;
	ledger.lastRewrite = conversation.step;
	measure(
		counter,
		branch,
		conversation.steps.slice(since).flatMap(({ reply }) => (hasThinking(reply.message) ? reply.id : [])),
	);
}

export function applyDecision(branch: Branch, decision: Decision): void {
	const { conversation, ledger, cache, counter } = branch;
	const changed = addDecision(ledger, decision, { step: conversation.step, turn: conversation.turn });
	const ids = changed === "all" ? conversation.live.keys() : affectedBy(branch, changed);
	const live = [...ids].filter((id) => conversation.live.has(id));
	measure(counter, branch, live);
	if (decision.kind === "batch") branch.batchedAfter = conversation.newest;
	if (decision.kind === "nudge" || (changed !== "all" && live.length === 0)) return;
	if (changed === "all") cache.changed = "all";
	else if (cache.changed !== "all") for (const id of live) cache.changed.add(id);
	noteRewrite(branch);
}

function noteReply(branch: Branch, reply: AssistantMessage): void {
	const { cache, counter } = branch;
	const profile = branch.sources.profileFor(reply);
	charge(branch, reply, profile);
	calibrate(counter, inputTokens(reply.usage), profile.model, !isRewritten(cache) && !cache.compacted);
	noteRequest(cache, profile, reply);
}

/** Folds the next entry of the branch in. An entry of ours that cannot be read is noted and skipped. */
export function applyEntry(branch: Branch, entry: SessionEntry): void {
	const { conversation, ledger, counter, cache, savings, order } = branch;
	order.set(entry.id, order.size);
	if (entry.type === "custom" && entry.customType === ENTRY_TYPE) {
		const decision = readDecision(entry.data);
		if (decision) applyDecision(branch, decision);
		else branch.skipped++;
	} else if (entry.type === "usage" && entry.kind === "cache_warm" && cache.last) {
		cache.last.time = Date.parse(entry.timestamp);
	} else if (entry.type === "context_edit") {
		const stored = conversation.all.get(entry.targetId);
		const content = entry.replacement?.content as string | Content | undefined;
		if (stored) replaceMessage(conversation, stored, content === undefined ? undefined : partsOf(content));
		measure(counter, branch, [entry.targetId]);
	} else if (entry.type === "thinking_level_change" && entry.thinkingLevel === "off" && ledger.lastRewrite > 0) {
		// Pi no longer asks the provider to drop broken reasoning, so we start to leave it out, which is a rewrite.
		noteRewrite(branch);
		measure(counter, branch, conversation.live.keys());
	} else if (entry.type === "compaction") {
		const firstKept = order.get(entry.firstKeptEntryId) ?? Infinity;
		retire(conversation, ({ id, message }) => message.role === "compactionSummary" || (order.get(id) ?? 0) < firstKept);
		measure(counter, branch, counter.sizes.keys());
		const stays = ({ id }: StoredMessage): boolean => conversation.live.has(id);
		cutContext(savings.alone, stays, 0);
		savings.fresh = savings.fresh.filter(stays);
		cache.compacted = true;
		noteRewrite(branch);
	}
	for (const message of branch.sources.messagesOf(entry)) {
		if (message.role === "assistant" && message.errorMessage?.includes("cache_control")) cache.breakpointRefused = true;
		if (!isSent(message)) continue;
		if (message.role === "assistant") noteReply(branch, message);
		const stored = addMessage(conversation, entry.id, message);
		const { call } = stored;
		savings.fresh.push(stored);
		if (call) noteCall(branch.refetches, conversation, branch.ledger, call);
		measure(counter, branch, [entry.id]);
	}
}
