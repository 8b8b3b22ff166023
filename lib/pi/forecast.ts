import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Branch } from "../core/branch.ts";
import { planInputOf } from "../core/pruning/plan-input.ts";
import { setupChange } from "../core/pruning/setup.ts";
import { type Outlook, outlookOf } from "../core/reports/outlook.ts";
import { outlookLine } from "../ui/status.ts";
import type { Session } from "./session.ts";

/** Between runs, it plays the user's next message on a copy of the branch. Nothing is recorded. */
export function forecast(session: Session): Outlook {
	const now = session.input();
	if (!session.ctx.isIdle()) return outlookOf(now);
	const message = { role: "user", content: "…", timestamp: now.now } as const;
	const prompt: SessionEntry = { type: "message", id: "next", parentId: null, timestamp: "", message };
	const branch = new Branch(now.branch.host);
	for (const entry of [...session.ctx.sessionManager.getBranch(), prompt]) branch.applyEntry(entry);
	const next = planInputOf(branch, now, [...now.transcript.messages, message]);
	branch.applyDecision(setupChange(next, [...session.tools.active().values()].join("")));
	return outlookOf(now, next);
}

/** A resumed session's cache is mostly cold, so its first request can prune much. This leaves time to pin. */
export function announcePending(session: Session): void {
	const input = session.input();
	if (!session.ctx.hasUI || input.power().state !== "on" || input.config.pruneNotification === "off") return;
	const line = input.conversation.step > 0 && outlookLine(input, forecast(session));
	if (line) session.ctx.ui.notify(line, "info");
}
