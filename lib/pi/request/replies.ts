import type { MessageEndEvent } from "@earendil-works/pi-coding-agent";
import { asStored } from "../../core/model/bound-replies.ts";
import type { Session } from "../session/session.ts";

/** In a session that we never took part in, Pi alone would send the same requests, and a reply stays as it is. */
export function storeReply(
	session: Session,
	{ message }: MessageEndEvent,
): Pick<MessageEndEvent, "message"> | undefined {
	if (message.role !== "assistant" || !session.catchUp().ledger.setup) return undefined;
	const stored = asStored(message, session.models.profiles.profileFor(message));
	return stored === message ? undefined : { message: stored };
}

/** Asks again after a refusal that has taught us how to send the request. Pi's own retry hides the error the same way. */
export function retryRefused(session: Session): void {
	// A queued message can carry the run on past a refusal, which then needs no retry.
	session.agenda.stopWatching("refusal");
	const { mendedRefusal: targetId, ledger } = session.catchUp();
	if (!targetId || !ledger.setup) return;
	session.agenda.watch("agent_before_settle", "refusal", ({ outcome, entries }) => {
		if (outcome !== "error") return undefined;
		return { entries: [...entries, { type: "context_edit", targetId, replacement: null }], continue: true };
	});
}
