import type { MessageEndEvent } from "@earendil-works/pi-coding-agent";
import { asStored } from "../../core/model/bound-replies.ts";
import type { Models } from "../session/models.ts";

export type Ended = Pick<MessageEndEvent, "message">;

/** In a session that we never took part in, Pi alone would send the same requests, and a reply stays as it is. */
export function storeReply({ profiles }: Models, { message }: Ended, hasTakenPart: () => boolean): Ended | undefined {
	if (message.role !== "assistant" || !hasTakenPart()) return undefined;
	const stored = asStored(message, profiles.profileFor(message));
	return stored === message ? undefined : { message: stored };
}
