import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Branch } from "../core/branch.ts";
import { planInputOf } from "../core/pruning/plan-input.ts";
import { setupChange } from "../core/pruning/setup.ts";
import { type Outlook, outlookOf } from "../core/reports/outlook.ts";
import { outlookLine } from "../ui/notices.ts";
import type { Session } from "./session/session.ts";

const WIDGET = "dcp-outlook";

/** Between runs, it plays the user's next message on a copy of the branch. Nothing is recorded. */
export function forecast(session: Session): Outlook {
	const now = session.input();
	if (!session.ctx.isIdle()) return outlookOf(now);
	const message = { role: "user", content: "…", timestamp: now.now } as const;
	const prompt: SessionEntry = { type: "message", id: "next", parentId: null, timestamp: "", message };
	const branch = new Branch(now.branch.host);
	for (const entry of [...session.ctx.sessionManager.getBranch(), prompt]) branch.applyEntry(entry);
	const next = planInputOf(branch, now, [...now.transcript.messages, message]);
	branch.applyDecision(setupChange(next, session.tools.definitions()));
	return outlookOf(now, next);
}

function announcement(session: Session): string | undefined {
	const input = session.input();
	const isWanted = input.power().state === "on" && input.config.pruneNotification !== "off";
	return isWanted && input.conversation.step > 0 ? outlookLine(input, forecast(session)) : undefined;
}

/**
 * A resumed session's cache is mostly cold, so its first request can prune much. This leaves time to pin. The TUI would
 * draw the whole transcript below a notice, so there the line stands above the editor until that request.
 */
export function announcePending(session: Session): void {
	const { ctx } = session;
	const line = ctx.hasUI ? announcement(session) : undefined;
	if (ctx.mode === "tui") ctx.ui.setWidget(WIDGET, line ? [line] : undefined);
	else if (line) ctx.ui.notify(line, "info");
}

/** Call it when what the first request will take may have changed. */
export function updateAnnouncement(session: Session): void {
	if (session.ctx.mode === "tui" && session.ctx.isIdle() && !session.hasSent) announcePending(session);
}

export function endAnnouncement({ ctx }: Session): void {
	if (ctx.mode === "tui") ctx.ui.setWidget(WIDGET, undefined);
}
