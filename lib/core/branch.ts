import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionEntry, ContextEditEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Content, hasThinking, isSent, type Message, partsOf } from "./base/messages.ts";
import { usageOf } from "./base/tokens.ts";
import type { Call } from "./conversation/call.ts";
import { Conversation } from "./conversation/conversation.ts";
import { isStep, type StoredMessage } from "./conversation/item.ts";
import type { Folders } from "./conversation/paths.ts";
import { Quotable } from "./conversation/quotable.ts";
import { Cache } from "./cost/cache.ts";
import { Refetches } from "./cost/refetches.ts";
import { Savings } from "./cost/savings.ts";
import { TokenCounter } from "./cost/token-counter.ts";
import {
	type Decision,
	focusIn,
	isOurCompaction,
	type Lesson,
	noteIn,
	readDecision,
	SUMMARY_USAGE,
	TRIAL_USAGE,
} from "./edits/decision.ts";
import { ENTRY_TYPE } from "./edits/format.ts";
import { Ledger } from "./edits/ledger.ts";
import { affectedBy, type RenderInput } from "./edits/render.ts";
import { isRefusal, type Profiles, refusesThinking } from "./model/profiles.ts";

/** What reading a branch needs from Pi. */
export interface BranchHost {
	readonly folders: Folders;
	readonly profiles: Pick<Profiles, "profileFor" | "observe" | "learn">;
	readonly messagesOf: (entry: SessionEntry) => Message[];
}

/**
 * Everything we know about one branch of a session. It is a function of the branch's entries and nothing else;
 * it is updated in place only so that a request does not pay for the whole past again.
 */
export class Branch implements RenderInput {
	readonly host: BranchHost;
	readonly conversation: Conversation;
	readonly quotable: Quotable;
	readonly ledger = new Ledger();
	readonly counter = new TokenCounter();
	readonly cache = new Cache();
	readonly savings = new Savings();
	readonly refetches = new Refetches();
	/** The index of each entry on the branch, by its id. */
	readonly order = new Map<string, number>();
	/** The message after which the last batch was committed. */
	batchedAfter?: StoredMessage;
	/** The last compaction that was not ours, with the index of the first item that it kept. */
	summarised?: { entry: CompactionEntry; end: number };
	/** A second model's notes, each on the items from the index `start` to just before `end`. */
	notes: { start: number; end: number; text: string }[] = [];
	/** What the user has asked compactions to keep, oldest first. */
	readonly focuses: string[] = [];
	/** Whether pinned results have been recorded since the last compaction. */
	hasCarried = false;
	/**
	 * The error of the last reply, if it has one, and that of the reply before. `isMended` says that the next request avoids
	 * the cause that it names.
	 */
	failure?: { error: string; earlier: string | undefined; isMended: boolean };
	/** What has been concluded since the last answered request, and so is not yet borne out. */
	guesses?: Lesson;
	/** How many entries of ours could not be read. */
	skipped = 0;
	/** The first error of our own in taking an entry in. */
	fault?: unknown;

	constructor(host: BranchHost) {
		this.host = host;
		this.conversation = new Conversation(host.folders);
		this.quotable = new Quotable(this.conversation);
	}

	readonly refusesStaleThinking = (reply: AssistantMessage): boolean =>
		this.host.profiles.profileFor(reply).reasoning === "refused";

	/** Takes in the next entry of the branch. Never throws. */
	applyEntry(entry: SessionEntry): void {
		this.order.set(entry.id, this.order.size);
		try {
			this.#apply(entry);
		} catch (error) {
			this.fault ??= error;
		}
	}

	#apply(entry: SessionEntry): void {
		if (entry.type === "custom" && entry.customType === ENTRY_TYPE) {
			const decision = readDecision(entry.data);
			if (decision) this.applyDecision(decision);
			else this.skipped++;
		} else if (entry.type === "usage") {
			this.#applyUsage(entry);
		} else if (entry.type === "thinking_level_change" && this.ledger.lastRewrite > 0) {
			// With thinking off, Pi no longer asks the provider to drop stale reasoning. Leaving it out is a rewrite.
			if (entry.thinkingLevel === "off") this.#noteRewrite();
			this.#measure();
		} else if (entry.type === "context_edit") this.#applyContextEdit(entry);
		else if (entry.type === "compaction") this.#applyCompaction(entry);
		else this.#applyMessages(entry, true);
	}

	#applyUsage(entry: Extract<SessionEntry, { type: "usage" }>): void {
		const { cache, savings, conversation, host } = this;
		const time = Date.parse(entry.timestamp);
		if (entry.kind === SUMMARY_USAGE || entry.kind === TRIAL_USAGE) {
			savings.chargeSideRequest(host.profiles.profileFor({ ...entry, api: "" }), time, usageOf(entry));
		} else if (entry.kind === "cache_warm" && conversation.lastReply) {
			savings.chargeRefresh(this, host.profiles.profileFor(conversation.lastReply.message), time, usageOf(entry));
			cache.noteRefresh(time);
		}
	}

	applyDecision(decision: Decision | undefined): void {
		if (!decision) return;
		if (decision.kind === "hidden") {
			for (const { id, sent } of decision.messages) this.quotable.hide(id, sent);
			return;
		}
		if (decision.kind === "lesson") {
			this.host.profiles.learn(decision.model, decision);
			this.guesses = { ...this.guesses, ...decision };
			return;
		}
		if (decision.kind === "detour") {
			this.cache.noteDetour(decision.time, decision.isSameText);
			this.savings.takeOver(decision.totals);
			return;
		}
		const { conversation, cache } = this;
		const changed = this.ledger.add(decision, conversation);
		if (decision.kind === "batch") this.batchedAfter = conversation.newest;
		if (decision.kind === "carry") this.hasCarried = true;
		const resized = this.#measure(changed === "all" ? undefined : affectedBy(this, changed));
		// A nudge is added to a message that no provider has seen yet.
		if (decision.kind === "nudge") return;
		if (changed === "all") cache.noteChange("all");
		else {
			// One compression can replace another's stub with a text of the same size.
			const restubbed = "number" in decision ? changed.flatMap((id) => conversation.live.get(id) ?? []) : [];
			if (resized.length + restubbed.length === 0) return;
			cache.noteChange([...resized, ...restubbed]);
		}
		this.#noteRewrite();
	}

	/** Measures messages anew, and returns those whose size has changed. */
	#measure(messages = this.conversation.liveMessages()): StoredMessage[] {
		return messages.filter((stored) => this.counter.measure(this, stored));
	}

	/** Text that the model has seen is changing, which leaves all thinking so far stale. */
	#noteRewrite(): void {
		const replies = this.conversation.steps.slice(this.ledger.lastRewrite).map(({ first }) => first);
		const thinking = replies.filter(({ message }) => hasThinking(message));
		this.ledger.noteRewrite(this.conversation.step);
		this.#measure(thinking);
	}

	/** Returns whether the reply has changed what we know of the route, or of the thinking that it will take. */
	#learnFrom(reply: AssistantMessage): boolean {
		const { ledger, conversation, host } = this;
		const isNew = host.profiles.observe(reply);
		if (isNew) this.#measure();
		// Text can change with no decision of ours, as when Pi has run without us in between.
		const isStale = refusesThinking(reply) && ledger.lastRewrite < conversation.step;
		if (isStale) this.#noteRewrite();
		return isNew || isStale;
	}

	#applyReply(reply: AssistantMessage): void {
		const { cache, counter, host } = this;
		// Only this reply may show that the model takes breakpoints, and then its request had none.
		const breakpoint = host.profiles.profileFor(reply).takesBreakpoints ? this.ledger.breakpoint : undefined;
		const hasLearned = this.#learnFrom(reply);
		const { errorMessage: error } = reply;
		this.failure = error
			? { error, earlier: this.failure?.error, isMended: hasLearned && isRefusal(reply) }
			: undefined;
		if (isSent(reply)) this.guesses = undefined;
		const usage = usageOf(reply);
		// An aborted request has refreshed the cache, but with no count it tells nothing else.
		if (reply.stopReason === "aborted" && usage.sent === 0) cache.noteRefresh(reply.timestamp);
		if (!isSent(reply) && usage.sent === 0) return;
		const profile = host.profiles.profileFor(reply);
		this.savings.charge(this, reply, profile);
		counter.calibrate(usage.sent, profile.answeredBy, cache.isContinued, this.ledger);
		cache.noteRequest(profile, reply.timestamp, usage, breakpoint, this.conversation.items.length - 1);
	}

	/** Takes in an entry's messages. `isShared` says whether Pi alone would have them too. */
	#applyMessages(entry: SessionEntry, isShared: boolean): void {
		const { conversation, savings } = this;
		for (const message of this.host.messagesOf(entry)) {
			if (message.role === "assistant") this.#applyReply(message);
			if (!isSent(message)) continue;
			const stored = conversation.add(entry.id, message);
			const { call } = stored;
			if (call) this.ledger.noteCall(call, conversation.folders);
			if (call) this.#noteRefetch(call);
			if (isShared) savings.alone.add(stored);
			this.counter.measure(this, stored);
		}
	}

	#noteRefetch(call: Call): void {
		const { alone } = this.savings;
		for (const { id, tokens } of this.refetches.note(this, call, alone.firstStep)) {
			const stored = this.conversation.all.get(id);
			if (stored) alone.resize(stored, this.counter.scale * tokens);
		}
	}

	#applyContextEdit({ targetId, replacement }: ContextEditEntry): void {
		const { conversation, counter } = this;
		const stored = conversation.all.get(targetId);
		const item = conversation.itemOf(targetId);
		if (!stored) return;
		const before = stored.tokens;
		const affected = affectedBy(this, [targetId]);
		if (item && isStep(item)) this.ledger.forget(item, stored);
		this.notes = this.notes.filter(({ start, end }) => stored.itemIndex < start || stored.itemIndex >= end);
		conversation.replace(stored, replacement ? partsOf(replacement.content as string | Content) : undefined);
		this.quotable.noteEdit(targetId, !replacement);
		this.savings.alone.resize(stored, counter.scale * (stored.tokens - before));
		this.#measure([stored, ...affected]);
	}

	#applyCompaction(entry: CompactionEntry): void {
		const { conversation, order } = this;
		const firstKept = order.get(entry.firstKeptEntryId) ?? order.size;
		const stays = ({ id, message }: StoredMessage): boolean =>
			message.role !== "compactionSummary" && (order.get(id) ?? 0) >= firstKept;
		const profile = conversation.lastReply && this.host.profiles.profileFor(conversation.lastReply.message);
		const isShared = !profile || this.savings.chargeCompaction(this.counter, entry, profile, stays);
		const before = [...conversation.live.values()];
		conversation.cut(stays);
		const end = conversation.live.values().next().value?.itemIndex ?? conversation.items.length;
		const note = noteIn(entry);
		if (note) this.notes.push({ start: before[0]?.itemIndex ?? 0, end, text: note });
		const focus = focusIn(entry);
		if (focus) this.focuses.push(focus);
		if (!isOurCompaction(entry)) this.summarised = { entry, end };
		this.#measure(before);
		this.hasCarried = false;
		this.cache.noteCompaction();
		this.#noteRewrite();
		this.#applyMessages(entry, isShared);
	}
}
