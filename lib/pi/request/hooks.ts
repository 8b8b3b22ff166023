import type { ContextEvent, ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { Args, Message } from "../../core/base/messages.ts";
import { isNearlyDue } from "../../core/compaction/plan.ts";
import { type Rendered, render } from "../../core/edits/render.ts";
import { withAlternatingRoles } from "../../core/edits/roles.ts";
import { plan } from "../../core/pruning/plan.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { isAtTooLow } from "../../core/pruning/room.ts";
import { savedIn } from "../../core/reports/saved.ts";
import { whyBlocked } from "../../core/tools/guard.ts";
import { atTooLowLine } from "../../ui/notices.ts";
import { savingWords } from "../../ui/status.ts";
import { compactAfterStep } from "../compaction/compaction.ts";
import { warn } from "../notify.ts";
import { lookAfterHooks, runnerOf } from "../session/runner.ts";
import type { Session } from "../session/session.ts";

type Request = Pick<ContextEvent, "messages">;

/** How often the end of a run tries to write the stats. With the lock's short waits, a few seconds in all. */
const FINAL_TRIES = 300;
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
	if (power.state === "on" && input.profile.compaction.enabled && isAtTooLow(input))
		session.warn(`${atTooLowLine(input)} It is not used.`);
	if (power.state === "still pruned") session.warn(`off, because ${power.why}. ${power.notice}`, power.state);
}

export function pruneRequest(session: Session, { messages }: Request): void {
	if (session.neighbours.areBeingAsked) return;
	session.runWaiting();
	const input = session.input(messages);
	// If planning fails, the request still goes out with the earlier decisions.
	session.guarded(() => {
		session.recordSetup(input);
		session.record(plan(input));
		if (isNearlyDue(input)) compactAfterStep(session, "end of step");
		warnOfUnmetSettings(session, input);
	});
	const request = render(input.branch, input.transcript);
	session.neighbours.noteArrival(input.conversation, input.transcript, request);
	const alternates = input.profile.needsAlternatingRoles && input.ledger.isActive;
	assign(messages, alternates ? withAlternatingRoles(request) : request);
	if (!input.cache.isContinued && input.ledger.setup) forgetUsage(messages);
	session.log("request", { messages: messages.length, tokens: input.size() });
	session.showStatus(input);
	void session.home.flush(1);
}

export function removeFolded({ messages }: Request): Request {
	return { messages: messages.filter((one) => one.role !== "custom" || one.customType !== BLANK.customType) };
}

/** Keeps hold of the runner that an event came from, and watches what leaves it. */
export function followRunner(session: Session, event: unknown): void {
	const runner = runnerOf(event);
	if (!runner) return;
	session.neighbours.useRunner(runner);
	lookAfterHooks(runner, (messages) => session.guarded(() => session.neighbours.noteDeparture(messages)));
}

/** Runs after every extension's `context` hook. */
export function addOwed({ neighbours }: Session, { messages }: Request): Request | undefined {
	if (neighbours.areBeingAsked) return undefined;
	return { messages: [...messages, ...neighbours.takeOwed(messages)] };
}

export function checkToolCall(session: Session, { toolName, input }: ToolCallEvent): ToolCallEventResult | undefined {
	const reason = whyBlocked(session.input(), toolName, input as Args);
	return reason ? { block: true, reason } : undefined;
}

export function settle(session: Session): Promise<void> {
	session.agenda.endRun();
	session.showStatus();
	session.runWaiting();
	return session.home.flush(FINAL_TRIES);
}

export function shutDown(session: Session): Promise<void> {
	const input = session.input();
	if (input.config.headlessSummary && !session.ctx.hasUI && input.power().state === "on" && session.hasSent) {
		const [verb, amount] = savingWords(savedIn(input));
		warn(session.ctx, `${verb.toLowerCase()} ${amount}`);
	}
	return settle(session);
}
