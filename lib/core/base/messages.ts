import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, ImageContent, TextContent, ToolCall } from "@earendil-works/pi-ai";

export type Message = AgentMessage;
export type Content = (TextContent | ImageContent)[];
export type Args = ToolCall["arguments"];

export function textPart(text: string): TextContent {
	return { type: "text", text };
}

export function partsOf(content: string | Content): Content {
	return typeof content === "string" ? [textPart(content)] : content;
}

export function textsOf(content: string | Content | AssistantMessage["content"]): string[] {
	if (typeof content === "string") return [content];
	return content.filter((part) => part.type === "text").map(({ text }) => text);
}

export function textOf(content: string | Content | AssistantMessage["content"]): string {
	return textsOf(content).join("\n");
}

export function wordsIn(message: Message): string {
	if (message.role === "branchSummary" || message.role === "compactionSummary") return message.summary;
	return "content" in message ? textOf(message.content).trim() : "";
}

/** Whether the message holds text and images, and so can take more of either. */
export function hasParts(message: Message): message is Extract<Message, { role: "user" | "custom" | "toolResult" }> {
	return message.role === "user" || message.role === "custom" || message.role === "toolResult";
}

export function toolCallsOf(reply: AssistantMessage): ToolCall[] {
	return reply.content.filter((part) => part.type === "toolCall");
}

export function imagesIn(message: Message | undefined): ImageContent[] {
	return message && hasParts(message) ? partsOf(message.content).filter((part) => part.type === "image") : [];
}

export function hasThinking(message: Message | undefined): boolean {
	return message?.role === "assistant" && message.content.some(({ type }) => type === "thinking");
}

export function withoutThinking(reply: AssistantMessage): AssistantMessage {
	return { ...reply, content: reply.content.filter(({ type }) => type !== "thinking") };
}

/** An argument that ought to be a text. Any other value gives none, since `String` can throw on what a model sends. */
export function stringIn(value: unknown): string {
	return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/** Every string in a JSON value, keys left out. */
export function stringsIn(value: unknown): string[] {
	if (typeof value === "string") return [value];
	return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

/** Pi keeps failed replies and `!!` commands in the session, but never sends them. */
export function isSent(message: Message): boolean {
	if (message.role === "assistant") return message.stopReason !== "error" && message.stopReason !== "aborted";
	return message.role !== "system" && !(message.role === "bashExecution" && message.excludeFromContext);
}

export function sumOf<Item>(items: readonly Item[], amount: (item: Item) => number): number {
	return items.reduce((sum, item) => sum + amount(item), 0);
}

function tagOf(message: Message): string | undefined {
	if (message.role === "toolResult") return message.toolCallId;
	if (message.role === "custom") return message.customType;
	return message.role === "assistant" ? message.content.find((part) => part.type === "toolCall")?.id : undefined;
}

/** The hook's messages carry no entry id. This, with the order among equals, tells which stored message one is. */
export function identityOf(message: Message): string {
	return `${message.timestamp} ${message.role} ${tagOf(message)}`;
}

/** Compares identities without building them. */
export function isSameMessage(a: Message, b: Message): boolean {
	return a.timestamp === b.timestamp && a.role === b.role && tagOf(a) === tagOf(b);
}
