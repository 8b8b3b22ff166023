// A request of our own to a model. Pi prepares only the conversation's requests, so what it does for those is done here.
import type { Message as ModelMessage, SimpleStreamOptions } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionAPI, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import { type Message, textPart } from "../core/base/messages.ts";

export interface Sender {
	readonly pi: ExtensionAPI;
	readonly ctx: ExtensionContext;
}

/** Pi's own words for an image that `images.blockImages` keeps back. */
const BLOCKED_IMAGE = "Image reading is disabled.";

function withoutImages(message: ModelMessage): ModelMessage {
	if (message.role !== "user" && message.role !== "toolResult") return message;
	if (typeof message.content === "string") return message;
	const content = message.content.map((part) => (part.type === "image" ? textPart(BLOCKED_IMAGE) : part));
	return { ...message, content };
}

/** What a request of the conversation would send for these messages. They are not changed. */
export function messagesToSend({ pi }: Sender, messages: readonly Message[]): ModelMessage[] {
	const converted = convertToLlm([...messages]);
	return pi.getSettings().images?.blockImages ? converted.map(withoutImages) : converted;
}

/** Some providers refuse a request with no session id. With one, it must be kept out of the conversation's thread. */
export function sideOptions({ pi, ctx }: Sender): SimpleStreamOptions {
	const { transport, thinkingBudgets } = pi.getSettings();
	return { sessionId: ctx.sessionManager.getSessionId(), disableContinuation: true, transport, thinkingBudgets };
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
