import type { ContextEvent, ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { type Args, type Message, wordsIn } from "../core/base/messages.ts";
import { render, renderMessage } from "../core/edits/render.ts";
import { plan } from "../core/pruning/plan.ts";
import { whyStillPruned } from "../core/pruning/setup.ts";
import { savedIn } from "../core/reports/saved.ts";
import { whyBlocked } from "../core/tools/guard.ts";
import { savingWords } from "../ui/status.ts";
import { addBreakpoints, type Spot } from "./breakpoint.ts";
import { keepLeavingSafe } from "./compaction.ts";
import { warn } from "./notify.ts";
import type { Session } from "./session.ts";

type Request = Pick<ContextEvent, "messages">;

/** With the lock's short waits, a few seconds in all. */
const FINAL_TRIES = 300;
const BLANK = { role: "custom", customType: "pi-dcp-folded", content: "", display: false };

function runWaiting(session: Session): void {
	// A new entry can bring something to tell.
	session.catchUp();
	for (const task of session.waiting.splice(0)) session.guarded(task);
}

/**
 * Pi folds its system messages, and loses the cache, if this hook gives back other objects than it got. So each one
 * is changed in place, and one that is to go is left as a blank for `removeFolded`.
 */
function assign(messages: Message[], request: readonly (Message | undefined)[]): void {
	messages.forEach((message, index) => {
		const shown = request[index] ?? BLANK;
		if (shown !== message) Object.assign(message, shown);
	});
}

export function pruneRequest(session: Session, { messages }: Request): void {
	runWaiting(session);
	const input = session.input(messages);
	session.guarded(() => {
		session.recordSetup(input);
		session.record(plan(input));
		const off = input.whyOff();
		if (!off) keepLeavingSafe(session, input);
		else if (input.ledger.isActive) session.warn(`off, because ${off}. ${whyStillPruned(input)}`, "still pruned");
	});
	const request = render(input.branch, input.transcript);
	session.received.noteArrival(input, request);
	session.hasSent = true;
	assign(messages, request);
	session.log("request", { messages: messages.length, tokens: input.size() });
	session.showStatus(input);
	void session.home.flush(1);
}

export function removeFolded({ messages }: Request): Request {
	return { messages: messages.filter((one) => one.role !== "custom" || one.customType !== BLANK.customType) };
}

/** Runs after every extension's `context` hook. */
export function watchRequest(session: Session, { messages }: Request): void {
	session.received.noteDeparture(messages);
	if (session.settings.config.summaries.model) session.summaries.prepare(session, messages);
}

/** A rewrite reads the cache at our old breakpoint, and writes it at the new one. */
export function markRequest(session: Session, { payload }: { payload: unknown }): void {
	const branch = session.catchUp();
	const { ledger, conversation, cache } = branch;
	const ids = ledger.isActive && !cache.breakpointRefused ? new Set([ledger.breakpoint, cache.breakpoint]) : [];
	const spots = [...ids].flatMap((id): Spot | [] => {
		const stored = conversation.live.get(id ?? "");
		const shown = stored && renderMessage(branch, stored);
		if (shown?.role === "toolResult") return { toolCallId: shown.toolCallId };
		return shown?.role === "user" ? { text: wordsIn(shown) } : [];
	});
	session.breakpointHeld = addBreakpoints(payload, spots)[0] ?? false;
}

export function checkToolCall(session: Session, { toolName, input }: ToolCallEvent): ToolCallEventResult | undefined {
	const reason = whyBlocked(session.catchUp(), toolName, input as Args);
	return reason ? { block: true, reason } : undefined;
}

export function settle(session: Session): Promise<void> {
	session.showStatus();
	runWaiting(session);
	return session.home.flush(FINAL_TRIES);
}

export function shutDown(session: Session): Promise<void> {
	session.summaries.cancel();
	const input = session.input();
	if (input.config.headlessSummary && !session.ctx.hasUI && !input.whyOff() && session.hasSent) {
		const [verb, amount] = savingWords(savedIn(input));
		warn(session.ctx, `${verb.toLowerCase()} ${amount}`);
	}
	return settle(session);
}
