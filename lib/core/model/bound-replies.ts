// Claude's thinking is bound to the request that it answered, and Pi alone would send another: the provider then refuses
// every one. Pi leaves out the thinking of a reply from another API, so we store such replies under an API of our own.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import { hasThinking } from "../base/messages.ts";
import type { ModelProfile } from "./profile.ts";

/** Part of the stored format. */
const SUFFIX = "+pi-dcp";

export function realApi(api: string): string {
	return api.endsWith(SUFFIX) ? api.slice(0, -SUFFIX.length) : api;
}

/** Also where Pi asks the provider to drop stale thinking, since it stops asking once thinking is turned off. */
export function asStored(reply: AssistantMessage, { gapless, reasoning }: ModelProfile): AssistantMessage {
	const isBound = gapless && reasoning !== "free" && hasThinking(reply);
	return isBound ? { ...reply, api: realApi(reply.api) + SUFFIX } : reply;
}

export function asAnswered(reply: AssistantMessage): AssistantMessage {
	return reply.api?.endsWith(SUFFIX) ? { ...reply, api: realApi(reply.api) } : reply;
}
