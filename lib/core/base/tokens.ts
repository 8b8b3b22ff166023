// Estimates of size. The token counter corrects them by what the provider reports.
import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import {
	type Args,
	type Content,
	hasThinking,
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

export type Counts = Pick<Required<Usage>, "input" | "output" | "cacheRead" | "cacheWrite" | "reasoning">;

/** Providers and proxies also send strings, nothing and nonsense. */
export function usageOf({ usage }: { usage?: Usage }): Counts & { sent: number } {
	const count = (key: keyof Counts): number =>
		Number.isFinite(Number(usage?.[key])) ? Math.max(0, Number(usage?.[key])) : 0;
	const [input, cacheRead, cacheWrite] = [count("input"), count("cacheRead"), count("cacheWrite")];
	return {
		input,
		cacheRead,
		cacheWrite,
		output: count("output"),
		reasoning: count("reasoning"),
		sent: input + cacheRead + cacheWrite,
	};
}

export function textTokens(text: string): number {
	const wide = sumOf(text.match(WIDE) ?? [], (run) => run.length);
	return wide + Math.ceil((text.length - wide) / CHARS_PER_TOKEN);
}

export function argsTokens(args: Args): number {
	return textTokens(JSON.stringify(args ?? {}));
}

export function contentTokens(content: Content): number {
	return sumOf(content, (part) => (part.type === "text" ? textTokens(part.text) : IMAGE_TOKENS));
}

export function partTokens(part: AssistantMessage["content"][number]): number {
	if (part.type === "toolCall") return FRAME_TOKENS + argsTokens(part.arguments);
	return textTokens((part.type === "text" ? part.text : part.thinking) ?? "");
}

/** Reasoning that a thinking block carries to later requests beyond the text that it shows. */
export function hiddenTokens(message: Message): number {
	if (message.role !== "assistant" || !hasThinking(message)) return 0;
	return Math.max(
		0,
		usageOf(message).reasoning - sumOf(message.content, (part) => (part.type === "thinking" ? partTokens(part) : 0)),
	);
}

export function messageTokens(message: Message | undefined): number {
	switch (message?.role) {
		case "assistant":
			return FRAME_TOKENS + sumOf(message.content, partTokens) + hiddenTokens(message);
		case "user":
		case "custom":
		case "toolResult":
			return FRAME_TOKENS + contentTokens(partsOf(message.content));
		case "bashExecution":
			return FRAME_TOKENS + textTokens(message.command) + textTokens(message.output);
		case "branchSummary":
		case "compactionSummary":
			return FRAME_TOKENS + textTokens(message.summary);
		default:
			return 0;
	}
}

/** What Pi's summariser reads of a message: no thinking, and only the beginning of a tool result. */
export function summariserTokens(message: Message, tokens = messageTokens(message)): number {
	if (message.role === "assistant" && hasThinking(message)) return messageTokens(withoutThinking(message));
	if (message.role !== "toolResult" || tokens <= SUMMARISED_RESULT_TOKENS) return tokens;
	return FRAME_TOKENS + textTokens(textOf(message.content).slice(0, CHARS_PER_TOKEN * SUMMARISED_RESULT_TOKENS));
}
