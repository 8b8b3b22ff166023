// Tells Pi that a compaction is due. Pi then runs it like any other: it asks the extensions, and `answer.ts` answers.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentEndEvent, MessageEndEvent } from "@earendil-works/pi-coding-agent";
import { isSent, toolCallsOf } from "../../core/base/messages.ts";
import { isDueAfterStep } from "../../core/compaction/limits.ts";
import { planAfterRun } from "../../core/compaction/plan.ts";
import type { Session } from "../session/session.ts";
import { lowerUsage, raiseUsage } from "./raised-usage.ts";

function ask(session: Session, reply: AssistantMessage): void {
	raiseUsage(session.ctx, reply, () => session.areHandlersRunning);
}

/** A step ends with its last result. One with no calls is followed by another only if a message is queued. */
export function askAfterStep(session: Session, { message }: MessageEndEvent): void {
	const { ctx, agenda } = session;
	const reply = message.role === "toolResult" ? session.catchUp().conversation.lastReply?.message : message;
	if (reply?.role !== "assistant" || !isSent(reply)) return;
	const lastCall = toolCallsOf(reply).at(-1);
	const endsStep =
		message.role === "toolResult" ? message.toolCallId === lastCall?.id : !lastCall && ctx.hasPendingMessages();
	if (endsStep && (agenda.wish || isDueAfterStep(session.input(), message))) ask(session, reply);
}

export function askAfterRun(session: Session, { messages }: AgentEndEvent): void {
	const reply = messages.findLast((message) => message.role === "assistant");
	if (!reply || !isSent(reply)) return;
	const { agenda } = session;
	agenda.makeChanges();
	const plan = agenda.wish ? undefined : planAfterRun(session.input());
	if (plan?.do === "digest") agenda.leavePlan(plan);
	if (plan || agenda.wish) ask(session, reply);
}

/** For when Pi has looked and has not compacted, as it does not while it would keep all messages. */
export function stopAsking(session: Session): void {
	session.agenda.takePlan();
	if (lowerUsage(session.catchUp().conversation.lastReply?.message)) session.agenda.endWish();
}
