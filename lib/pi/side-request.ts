// A request of our own to a model. Pi prepares only the conversation's requests, so what it does for those is done here.
import type { AssistantMessage, Message as ModelMessage, SimpleStreamOptions } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import { type Message, textPart } from "../core/base/messages.ts";
import { usageOf } from "../core/base/tokens.ts";
import type { Session } from "./session/session.ts";

/** Pi's own words for an image that `images.blockImages` keeps back. */
const BLOCKED_IMAGE = "Image reading is disabled.";

function withoutImages(message: ModelMessage): ModelMessage {
	if (message.role !== "user" && message.role !== "toolResult") return message;
	if (typeof message.content === "string") return message;
	const content = message.content.map((part) => (part.type === "image" ? textPart(BLOCKED_IMAGE) : part));
	return { ...message, content };
}

/** What a request of the conversation would send for these messages. They are not changed. */
export function messagesToSend({ pi }: Session, messages: readonly Message[]): ModelMessage[] {
	const converted = convertToLlm([...messages]);
	return pi.getSettings().images?.blockImages ? converted.map(withoutImages) : converted;
}

/** Some providers refuse a request with no session id. With one, it must be kept out of the conversation's thread. */
export function sideOptions(session: Session): SimpleStreamOptions {
	const { transport, thinkingBudgets } = session.pi.getSettings();
	const sessionId = session.ctx.sessionManager.getSessionId();
	const onPayload = (payload: unknown): Promise<unknown> => session.throughHooks(payload);
	return { sessionId, disableContinuation: true, transport, thinkingBudgets, onPayload };
}

/** Adds what a reply has cost to Pi's total for the session, and so to ours. */
export function bookUsage({ pi }: Session, kind: string, reply: AssistantMessage): void {
	if (usageOf(reply).sent > 0)
		pi.appendUsage({ kind, provider: reply.provider, model: reply.model, usage: reply.usage });
}

/** Esc aborts the signal, and does not reach Pi. Call `unlisten` when the requests are over. */
export function listenForEscape({ ui }: ExtensionContext): { escaped: AbortSignal; unlisten: () => void } {
	const controller = new AbortController();
	const unlisten = ui.onTerminalInput((key) => {
		if (matchesKey(key, "escape")) controller.abort();
		return { consume: controller.signal.aborted };
	});
	return { escaped: controller.signal, unlisten };
}
