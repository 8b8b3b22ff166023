import type { Block, Part, Wire } from "./wire.ts";

interface Item {
	type?: string;
	text?: string;
	thinking?: string;
	signature?: string;
	id?: string;
	tool_use_id?: string;
	name?: string;
	input?: object;
	content?: string | Item[];
	cache_control?: { ttl?: string };
}

interface Payload {
	max_tokens: number;
	tools?: Item[];
	system?: Item[];
	messages: { role: "system" | "user" | "assistant"; content: string | Item[] }[];
}

const itemsOf = (content: string | Item[] = []): Item[] =>
	typeof content === "string" ? [{ text: content }] : content;
const textOf = (item: Item): string => (item.type === "image" ? "<image>" : (item.text ?? JSON.stringify(item)));

function blockOf(role: Block["kind"], { cache_control, ...item }: Item): Block {
	const marked = cache_control !== undefined;
	switch (item.type) {
		case "thinking":
			return { kind: "thinking", text: item.thinking ?? "", signature: item.signature, marked };
		case "tool_use":
			return { kind: "call", id: item.id, name: item.name, text: JSON.stringify(item.input), marked };
		case "tool_result":
			return { kind: "result", id: item.tool_use_id, text: itemsOf(item.content).map(textOf).join("\n"), marked };
		default:
			return { kind: role, name: item.name, text: textOf(item), marked, long: cache_control?.ttl === "1h" };
	}
}

function streamed(part: Part): [start: object, ...deltas: object[]] {
	if (part.kind === "assistant")
		return [
			{ type: "text", text: "" },
			{ type: "text_delta", text: part.text },
		];
	if (part.kind === "thinking") return [{ type: "thinking", thinking: part.text, signature: part.signature }];
	const json = { type: "input_json_delta", partial_json: JSON.stringify(part.args) };
	return [{ type: "tool_use", id: part.id, name: part.name, input: {} }, json];
}

export const anthropic: Wire<Payload> = {
	api: "anthropic-messages",
	cache: "marked",
	read: ({ tools = [], system, messages }) => [
		...tools.map((tool) => blockOf("tool", tool)),
		...itemsOf(system).map((item) => blockOf("system", item)),
		...messages.flatMap(({ role, content }) => itemsOf(content).map((item) => blockOf(role, item))),
	],
	mostTokens: ({ max_tokens }) => max_tokens,
	write(parts, { input, cacheRead, cacheWrite, output }, isCut, isLong) {
		const usage = {
			input_tokens: input,
			cache_read_input_tokens: cacheRead,
			cache_creation_input_tokens: cacheWrite,
			cache_creation: { ephemeral_1h_input_tokens: isLong ? cacheWrite : 0 },
			output_tokens: output,
		};
		const events: Record<string, unknown>[] = [{ type: "message_start", message: { id: "msg_1", usage } }];
		for (const [index, part] of parts.entries()) {
			const [start, ...deltas] = streamed(part);
			events.push({ type: "content_block_start", index, content_block: start });
			for (const delta of deltas) events.push({ type: "content_block_delta", index, delta });
			events.push({ type: "content_block_stop", index });
		}
		const ending = parts.some(({ kind }) => kind === "call") ? "tool_use" : "end_turn";
		const delta = { stop_reason: isCut ? "max_tokens" : ending };
		return [...events, { type: "message_delta", delta, usage }, { type: "message_stop" }];
	},
};
