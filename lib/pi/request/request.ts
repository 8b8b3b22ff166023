// The way of a request, in the order of Pi's events.

import type { AgentEndEvent, ContextEvent, ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { Args, Message } from "../../core/base/messages.ts";
import { hiddenAfter, hiddenBefore, hiddenLast, outgoingOf } from "../../core/edits/hidden.ts";
import { type Rendered, render } from "../../core/edits/render.ts";
import { plan } from "../../core/pruning/plan.ts";
import { inFormFor, type PlanInput } from "../../core/pruning/plan-input.ts";
import { isAtTooLow } from "../../core/pruning/room.ts";
import { savedIn } from "../../core/reports/saved.ts";
import { pastedBy, whyBlocked } from "../../core/tools/guard.ts";
import { atUnusedLine } from "../../ui/config-page.ts";
import { savingWords } from "../../ui/status.ts";
import { carryPins } from "../compaction/answer.ts";
import { stopAsking } from "../compaction/due.ts";
import { warn } from "../notify.ts";
import type { Session } from "../session/session.ts";
import { resultIn } from "./payload.ts";
import { prepareRecovery } from "./recovery.ts";

type Request = Pick<ContextEvent, "messages">;

/** Stands for a folded message between our two context hooks. */
const BLANK = { role: "custom", customType: "pi-dcp-folded", content: "", display: false };

/**
 * Pi folds its system messages, and loses the cache, if this hook gives back other objects than it got. So each one
 * is changed in place, and one that is to go is left as a blank for `removeFolded`.
 */
function assign(messages: Message[], request: readonly Rendered[]): void {
	messages.forEach((message, index) => {
		const shown = request[index]?.message ?? BLANK;
		if (shown !== message) Object.assign(message, shown);
	});
}

/** Pi limits the reply to what is left of the window, going by the last reply's usage. After a rewrite that is stale. */
function forgetUsage(messages: Message[]): void {
	for (const message of messages) {
		if (message.role !== "assistant") continue;
		message.usage = { ...message.usage, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
	}
}

/** Tells the user, once, where we cannot do as the settings say. */
function warnOfUnmetSettings(session: Session, input: PlanInput): void {
	const power = input.power();
	if (power.state === "on" && input.profile.compaction.enabled && isAtTooLow(input)) session.warn(atUnusedLine(input));
	if (power.state === "still pruned") session.warn(`off, because ${power.why}. ${power.notice}`, power.state);
}

/** Also while we are off for a time, since a later digest is written from the whole branch. */
function watchesHooks({ ledger, unavailable, config }: PlanInput): boolean {
	const hasTakenPart = ledger.setup !== undefined || ledger.switchedOn !== undefined;
	return hasTakenPart && !unavailable && config.enabled;
}

export function pruneRequest(session: Session, { messages }: Request): void {
	stopAsking(session);
	session.agenda.makeChanges();
	// Another extension can put a compaction in with no event.
	session.guarded(() => carryPins(session));
	session.agenda.tellNow();
	const input = session.input(messages);
	// If planning fails, the request still goes out with the earlier decisions.
	session.guarded(() => {
		session.recordSetup(input);
		const isUnsent = (id: string): boolean => input.counter.shownTokens(id) === 0;
		if (watchesHooks(input)) session.record(hiddenBefore(input, input.transcript, isUnsent));
		session.record(plan(input));
		warnOfUnmetSettings(session, input);
	});
	const request = render(input.branch, input.transcript);
	session.noteOutgoing(watchesHooks(input) ? outgoingOf(input.transcript, request) : undefined);
	assign(messages, request);
	if (!input.cache.isContinued && input.ledger.setup) forgetUsage(messages);
	session.log("request", { messages: messages.length, tokens: input.size() });
	session.showStatus(input);
	session.home.flushNowAndThen();
}

export function removeFolded(_session: Session, { messages }: Request): Request {
	return { messages: messages.filter((one) => one.role !== "custom" || one.customType !== BLANK.customType) };
}

/** Runs after every extension's `context` hook. One that drops a summary must not take the user's prompt with it. */
export function finishRequest(session: Session, { messages }: Request): Request {
	const branch = session.catchUp();
	const { outgoing } = session;
	if (outgoing) session.guarded(() => session.record(hiddenAfter(branch, outgoing, messages)));
	return { messages: inFormFor({ ledger: branch.ledger, profile: session.profileOfNext(branch) }, messages) };
}

export function recordHiddenLast(session: Session, { payload }: { payload: unknown }): void {
	const { outgoing, isSideRequest } = session;
	if (!outgoing || isSideRequest) return;
	session.record(hiddenLast(session.catchUp(), outgoing, (toolCallId) => resultIn(payload, toolCallId)));
	// A refresh of the cache passes here again, and must store nothing.
	session.noteOutgoing(undefined);
}

export function checkToolCall(session: Session, { toolName, input }: ToolCallEvent): ToolCallEventResult | undefined {
	const sources = pastedBy(session.catchUp(), toolName, input as Args);
	const reason = sources.length > 0 ? whyBlocked(session.input(), sources) : undefined;
	return reason ? { block: true, reason } : undefined;
}

export function checkForFailure(session: Session, { messages }: AgentEndEvent): void {
	// A retry or a queued message has carried the run on past any earlier failure.
	session.agenda.callOffRecovery();
	const reply = messages.at(-1);
	if (reply?.role !== "assistant" || (reply.stopReason !== "error" && reply.stopReason !== "length")) return;
	prepareRecovery(session, reply);
}

export function showStatus(session: Session): void {
	session.showStatus();
}

export function settle(session: Session): Promise<void> {
	stopAsking(session);
	session.agenda.endWish();
	session.agenda.callOffRecovery();
	session.showStatus();
	session.runWaiting();
	return session.home.flush();
}

export function shutDown(session: Session): Promise<void> {
	const input = session.input();
	if (input.config.headlessSummary && !session.ctx.hasUI && input.power().state === "on" && session.hasSent) {
		const [verb, amount] = savingWords(savedIn(input));
		warn(session.ctx, `${verb.toLowerCase()} ${amount}`);
	}
	return settle(session);
}
