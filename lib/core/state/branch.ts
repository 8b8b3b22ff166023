import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionEntry, ContextEditEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Content, hasThinking, isSent, type Message, partsOf } from "../base/messages.ts";
import { usageOf } from "../base/tokens.ts";
import { type Call, showsAny } from "../conversation/call.ts";
import {
	addMessage,
	emptyConversation,
	lastReply,
	replaceMessage,
	retire,
	type StoredMessage,
	stepOf,
} from "../conversation/conversation.ts";
import type { Place } from "../conversation/paths.ts";
import { type Cache, emptyCache, isRewritten, noteRequest } from "../cost/cache.ts";
import { resize } from "../cost/pi-alone.ts";
import { emptyRefetches, noteCall, type Refetches } from "../cost/refetches.ts";
import { charge, chargeCompaction, emptySavings, type Savings } from "../cost/savings.ts";
import { calibrate, emptyCounter, measure, scaleOf, type TokenCounter } from "../cost/token-counter.ts";
import { type Decision, ENTRY_TYPE, isOurCompaction, readDecision, SUMMARY_USAGE } from "../edits/decision.ts";
import { addDecision, emptyLedger, forgetStep } from "../edits/ledger.ts";
import { affectedBy, type Source } from "../edits/render.ts";
import type { Profiles } from "../model/profiles.ts";

/** What reading a branch needs from Pi. */
export interface Sources extends Pick<Profiles, "profileFor" | "observe"> {
	readonly place: Place;
	readonly messagesOf: (entry: SessionEntry) => Message[];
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
	/** The last compaction that was not ours. A digest builds on its summary. */
	summarised: { entry: CompactionEntry; firstKept: number } | undefined;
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
		summarised: undefined,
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
	const resized = measure(counter, branch, changed === "all" ? conversation.live.keys() : affectedBy(branch, changed));
	if (decision.kind === "batch") branch.batchedAfter = conversation.newest;
	// One compression can replace another's stub with a text of the same size.
	const restubbed = changed !== "all" && "number" in decision ? changed.filter((id) => conversation.live.has(id)) : [];
	if (decision.kind === "nudge" || (changed !== "all" && resized.length + restubbed.length === 0)) return;
	if (changed === "all") cache.changed = "all";
	else if (cache.changed !== "all") for (const id of [...resized, ...restubbed]) cache.changed.add(id);
	noteRewrite(branch);
}

function applyMessage(branch: Branch, id: string, message: Message): StoredMessage {
	const { conversation, cache, counter } = branch;
	if (message.role === "assistant") {
		const profile = branch.sources.profileFor(message);
		charge(branch, message, profile);
		calibrate(counter, usageOf(message).sent, profile.answeredBy, !isRewritten(cache) && !cache.compacted);
		noteRequest(cache, profile, message);
		cache.breakpoint = branch.ledger.breakpoint;
	}
	const stored = addMessage(conversation, id, message);
	const aloneHas = ({ step }: Call): boolean => step >= (branch.savings.alone.context[0]?.stored.step ?? 0);
	if (stored.call && showsAny(conversation.place, [...branch.ledger.pinnedPaths])(stored.call))
		branch.ledger.pinned.add(id);
	if (stored.call) noteCall(branch.refetches, branch, aloneHas, stored.call);
	measure(counter, branch, [id]);
	return stored;
}

/** A refused request tells about the route too. */
function learnFrom(branch: Branch, reply: AssistantMessage): void {
	if (/cache_?(?:control|point)/i.test(reply.errorMessage ?? "")) branch.cache.breakpointRefused = true;
	if (branch.sources.observe(reply)) measure(branch.counter, branch, branch.conversation.live.keys());
}

function applyContextEdit(branch: Branch, { targetId, replacement }: ContextEditEntry): void {
	const { conversation, ledger, counter, savings } = branch;
	const stored = conversation.all.get(targetId);
	if (!stored) return;
	const [step, before] = [stepOf(conversation, stored), stored.tokens];
	const ids = affectedBy(branch, [targetId]);
	if (step) forgetStep(ledger, step, stored);
	replaceMessage(conversation, stored, replacement ? partsOf(replacement.content as string | Content) : undefined);
	resize(savings.alone, stored, scaleOf(counter) * (stored.tokens - before));
	measure(counter, branch, ids);
}

function applyCompaction(branch: Branch, entry: CompactionEntry): void {
	const { conversation, counter, cache, savings, order, sources } = branch;
	const firstKept = order.get(entry.firstKeptEntryId) ?? order.size;
	const stays = ({ id, message }: StoredMessage): boolean =>
		message.role !== "compactionSummary" && (order.get(id) ?? 0) >= firstKept;
	const reply = lastReply(conversation)?.message;
	const isShared = reply?.role !== "assistant" || chargeCompaction(branch, entry, sources.profileFor(reply), stays);
	if (!isOurCompaction(entry)) branch.summarised = { entry, firstKept };
	retire(conversation, (stored) => !stays(stored));
	measure(counter, branch, counter.sizes.keys());
	cache.compacted = true;
	noteRewrite(branch);
	const summaries = sources
		.messagesOf(entry)
		.filter(isSent)
		.map((message) => applyMessage(branch, entry.id, message));
	if (isShared) savings.fresh.push(...summaries);
}

/** Takes in the next entry of the branch. An entry of ours that cannot be read is noted and skipped. */
export function applyEntry(branch: Branch, entry: SessionEntry): void {
	const { conversation, ledger, counter, cache, order } = branch;
	order.set(entry.id, order.size);
	if (entry.type === "custom" && entry.customType === ENTRY_TYPE) {
		const decision = readDecision(entry.data);
		if (decision) applyDecision(branch, decision);
		else branch.skipped++;
	} else if (entry.type === "usage" && entry.kind === "cache_warm" && cache.last) {
		cache.last.time = Date.parse(entry.timestamp);
	} else if (entry.type === "usage" && entry.kind === SUMMARY_USAGE) {
		branch.savings.owed += Number(entry.usage?.cost?.total) || 0;
	} else if (entry.type === "context_edit") {
		applyContextEdit(branch, entry);
	} else if (entry.type === "thinking_level_change" && ledger.lastRewrite > 0) {
		// With thinking off, Pi no longer asks the provider to drop stale reasoning. Leaving it out is a rewrite.
		if (entry.thinkingLevel === "off") noteRewrite(branch);
		measure(counter, branch, conversation.live.keys());
	} else if (entry.type === "compaction") {
		applyCompaction(branch, entry);
	} else {
		for (const message of branch.sources.messagesOf(entry)) {
			if (message.role === "assistant") learnFrom(branch, message);
			const stored = isSent(message) && applyMessage(branch, entry.id, message);
			if (stored) branch.savings.fresh.push(stored);
		}
	}
}
