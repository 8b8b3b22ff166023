import { wordsIn } from "../../core/base/messages.ts";
import { isFolded, renderMessage } from "../../core/edits/render.ts";
import type { Session } from "../session/session.ts";
import { addBreakpoints, type Spot } from "./breakpoint.ts";
import { addExplicitBreakpoint, type ResponsesPayload } from "./responses.ts";

/** A rewrite reads the cache at our old breakpoint, and writes it at the new one. */
export function markRequest(session: Session, { payload }: { payload: unknown }): void {
	if (session.isSideRequest) return;
	const branch = session.catchUp();
	const { ledger, conversation, cache } = branch;
	const profile = session.profileOfNext(branch);
	const ids = ledger.isActive && profile.takesBreakpoints ? new Set([ledger.breakpoint, cache.breakpoint]) : [];
	const spots = [...ids].flatMap((id): Spot | [] => {
		const stored = id === undefined ? undefined : conversation.live.get(id);
		const rendered = stored && renderMessage(branch, stored);
		if (!rendered?.message) return [];
		if (isFolded(rendered)) return { text: wordsIn(rendered.message) };
		return rendered.message.role === "toolResult" ? { toolCallId: rendered.message.toolCallId } : [];
	});
	const [breakpointHeld = false] =
		profile.cache === "recent"
			? spots.map((spot) => addExplicitBreakpoint(payload as ResponsesPayload, spot))
			: addBreakpoints(payload, spots);
	session.noteRequest(breakpointHeld);
}
