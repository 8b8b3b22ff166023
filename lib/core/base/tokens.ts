// Estimates of size. The token counter corrects them by what the provider reports.

import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import {
	type Args,
	type Content,
	hasParts,
	hasThinking,
	imagesIn,
	type Message,
	partsOf,
	sumOf,
	textOf,
	withoutThinking,
} from "./messages.ts";

/** Pi's own rule of thumb. A Chinese, Japanese or Korean character is about a token by itself. */
const CHARS_PER_TOKEN = 4;
const WIDE = /[\u2e80-\ud7af\uff00-\uffef]+/g;
const IMAGE_TOKENS = 1200;
/** Roles, ids and delimiters around each message and each call. */
export const FRAME_TOKENS = 12;
/** Pi shows its summariser the first 2,000 characters of a result. */
const SUMMARISED_RESULT_TOKENS = 520;

export type Counts = Record<"input" | "cacheRead" | "cacheWrite" | "sent" | "output" | "reasoning" | "dollars", number>;

/** Providers and proxies also send strings, nothing and nonsense. */
export function usageOf({ usage }: { usage?: Usage }): Counts {
	const count = (value: unknown): number => (Number.isFinite(Number(value)) ? Math.max(0, Number(value)) : 0);
	const [input, cacheRead, cacheWrite] = [count(usage?.input), count(usage?.cacheRead), count(usage?.cacheWrite)];
	const [output, reasoning, dollars] = [count(usage?.output), count(usage?.reasoning), count(usage?.cost?.total)];
	return { input, cacheRead, cacheWrite, output, reasoning, dollars, sent: input + cacheRead + cacheWrite };
}

export function textTokens(text: string): number {
	const narrow = text.replace(WIDE, "").length;
	return text.length - narrow + Math.ceil(narrow / CHARS_PER_TOKEN);
}

export function argsTokens(args: Args): number {
	return textTokens(JSON.stringify(args ?? {}));
}

/** What some calls take up in their reply. */
export function callTokens(calls: readonly { args: Args }[]): number {
	return sumOf(calls, ({ args }) => FRAME_TOKENS + argsTokens(args));
}

export function contentTokens(content: Content): number {
	return sumOf(content, (part) => (part.type === "text" ? textTokens(part.text) : IMAGE_TOKENS));
}

export function partTokens(part: AssistantMessage["content"][number]): number {
	if (part.type === "toolCall") return FRAME_TOKENS + argsTokens(part.arguments);
	return textTokens((part.type === "text" ? part.text : part.thinking) ?? "");
}

/** Gemini signs a call or a text, and so carries its reasoning on with no thinking block. */
function carriesReasoning(reply: AssistantMessage): boolean {
	const isGemini = reply.api?.startsWith("google");
	return reply.content.some((part) => {
		if (part.type === "toolCall") return part.thoughtSignature;
		return part.type === "thinking" || (isGemini && part.textSignature);
	});
}

/** Reasoning that a reply carries to later requests beyond the text that it shows. */
export function hiddenTokens(message: Message): number {
	if (message.role !== "assistant" || !carriesReasoning(message)) return 0;
	const shown = sumOf(message.content, (part) => (part.type === "thinking" ? partTokens(part) : 0));
	return Math.max(0, usageOf(message).reasoning - shown);
}

export function messageTokens(message: Message | undefined): number {
	if (!message) return 0;
	if (message.role === "assistant") return FRAME_TOKENS + sumOf(message.content, partTokens) + hiddenTokens(message);
	if (hasParts(message)) return FRAME_TOKENS + contentTokens(partsOf(message.content));
	if (message.role === "bashExecution") return FRAME_TOKENS + textTokens(message.command) + textTokens(message.output);
	const isSummary = message.role === "branchSummary" || message.role === "compactionSummary";
	return isSummary ? FRAME_TOKENS + textTokens(message.summary) : 0;
}

/** What Pi's summariser reads of a message: no thinking, and only the beginning of a tool result. */
export function summariserTokens(message: Message, tokens = messageTokens(message)): number {
	if (message.role === "assistant" && hasThinking(message)) return messageTokens(withoutThinking(message));
	if (message.role !== "toolResult" || tokens <= SUMMARISED_RESULT_TOKENS) return tokens;
	return FRAME_TOKENS + textTokens(textOf(message.content).slice(0, CHARS_PER_TOKEN * SUMMARISED_RESULT_TOKENS));
}

/** What a message weighs in the stored context: what the summariser reads of it, and the images that Pi copies for each request. */
export function storedTokens(message: Message, tokens = messageTokens(message)): number {
	const images = message.role === "toolResult" ? imagesIn(message).length : 0;
	return summariserTokens(message, tokens) + images * IMAGE_TOKENS;
}
