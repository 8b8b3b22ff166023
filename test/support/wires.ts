// The other three wire formats that Pi speaks, beside the demo's Anthropic one.
import { anthropic } from "../../scripts/stage/anthropic.ts";

const tool = (definition) => ({ kind: "tool", name: definition.name, text: JSON.stringify(definition) });
const kindOf = (role) => ({ developer: "system", model: "assistant" })[role] ?? role;
const textOf = (content) =>
	typeof content === "string" ? content : content.map((part) => part.text ?? "<image>").join("\n");
const total = ({ input, cacheRead }) => input + cacheRead;

const completions = {
	api: "openai-completions",
	cache: "prefix",
	read: ({ tools = [], messages }) => [
		...tools.map((one) => tool(one.function)),
		...messages.flatMap(({ role, content, tool_call_id: id, tool_calls: calls = [] }) => [
			...(content === null ? [] : [{ kind: role === "tool" ? "result" : kindOf(role), id, text: textOf(content) }]),
			...calls.map((one) => ({ kind: "call", id: one.id, name: one.function.name, text: one.function.arguments })),
		]),
	],
	mostTokens: (payload) => payload.max_completion_tokens ?? payload.max_tokens,
	write(parts, usage, isCut) {
		const calls = parts.filter(({ kind }) => kind === "call");
		const ending = calls.length > 0 ? "tool_calls" : "stop";
		const deltas = [
			...parts.filter(({ kind }) => kind === "assistant").map(({ text }) => ({ content: text })),
			...calls.map(({ id, name, args }, index) => ({
				tool_calls: [{ index, id, function: { name, arguments: JSON.stringify(args) } }],
			})),
		];
		const counts = {
			prompt_tokens: total(usage),
			completion_tokens: usage.output,
			prompt_tokens_details: { cached_tokens: usage.cacheRead },
		};
		return [
			...deltas.map((delta) => ({ choices: [{ delta }] })),
			{ choices: [{ delta: {}, finish_reason: isCut ? "length" : ending }], usage: counts },
		];
	},
};

function responsesBlock(item) {
	if (item.type === "reasoning")
		return { kind: "thinking", text: textOf(item.summary), signature: item.encrypted_content };
	if (item.type?.endsWith("_call"))
		return {
			kind: "call",
			id: item.call_id,
			name: item.name,
			text: item.arguments ?? JSON.stringify({ code: item.input }),
		};
	if (item.type?.endsWith("_output")) return { kind: "result", id: item.call_id, text: textOf(item.output) };
	return { kind: kindOf(item.role), text: textOf(item.content) };
}

let items = 0;
function responsesItem({ kind, text, signature, id, name, args }) {
	items++;
	if (kind === "thinking")
		return {
			type: "reasoning",
			id: `rs_${items}`,
			summary: [{ type: "summary_text", text }],
			encrypted_content: signature,
		};
	if (kind === "assistant") return { type: "message", id: `msg_${items}`, content: [{ type: "output_text", text }] };
	return { type: "function_call", id: `fc_${items}`, call_id: id, name, arguments: JSON.stringify(args) };
}

const responses = {
	api: "openai-responses",
	cache: "prefix",
	read: ({ tools = [], input }) => [...tools.map(tool), ...input.map(responsesBlock)],
	mostTokens: (payload) => payload.max_output_tokens,
	write(parts, usage, isCut) {
		const ending = isCut
			? { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }
			: { status: "completed" };
		const counts = {
			input_tokens: total(usage),
			output_tokens: usage.output,
			input_tokens_details: { cached_tokens: usage.cacheRead },
		};
		return [
			...parts.map((part, output_index) => ({
				type: "response.output_item.done",
				output_index,
				item: responsesItem(part),
			})),
			{ type: `response.${ending.status}`, response: { ...ending, usage: counts } },
		];
	},
};

/** As GPT-5.6 and later cache: at the end of the system prompt, at breakpoints, and at the end of the request. */
const explicit = {
	...responses,
	cache: "marked",
	lifeMinutes: 30,
	read(payload) {
		const blocks = responses.read(payload);
		const before = blocks.length - payload.input.length;
		return blocks.map((block, at) => {
			const { content, output } = payload.input[at - before] ?? {};
			const hasBreakpoint = [content ?? output].flat().some((part) => part?.prompt_cache_breakpoint);
			return { ...block, marked: hasBreakpoint || at === before || at === blocks.length - 1 };
		});
	},
	write(parts, usage, isCut) {
		return responses.write(parts, { ...usage, input: usage.input + usage.cacheWrite }, isCut);
	},
};

function googleBlock(
	role,
	{ text, thought, thoughtSignature: signature, functionCall: call, functionResponse: result },
) {
	if (call) return { kind: "call", id: call.id, name: call.name, text: JSON.stringify(call.args), signature };
	if (result)
		return {
			kind: "result",
			id: result.id,
			text: textOf([{ text: result.response.output ?? result.response.error }, ...(result.parts ?? [])]),
		};
	return { kind: thought ? "thinking" : kindOf(role), text: text ?? "<image>", signature };
}

function googlePart({ kind, text, signature, id, name, args }) {
	if (kind === "call") return { functionCall: { id, name, args }, thoughtSignature: btoa(`signed ${id}`) };
	return { text, thought: kind === "thinking", thoughtSignature: signature };
}

const google = {
	api: "google-generative-ai",
	cache: "prefix",
	read: ({ tools = [], systemInstruction, contents }) => [
		...tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(tool)),
		{ kind: "system", text: textOf(systemInstruction.parts) },
		...contents.flatMap(({ role, parts }) => parts.map((part) => googleBlock(role, part))),
	],
	mostTokens: (payload) => payload.generationConfig?.maxOutputTokens,
	write: (parts, usage, isCut) => [
		{
			candidates: [
				{ content: { role: "model", parts: parts.map(googlePart) }, finishReason: isCut ? "MAX_TOKENS" : "STOP" },
			],
			usageMetadata: {
				promptTokenCount: total(usage),
				cachedContentTokenCount: usage.cacheRead,
				candidatesTokenCount: usage.output,
			},
		},
	],
};

export const WIRES = {
	anthropic,
	completions,
	responses,
	explicit,
	google,
	lasting: { ...completions, lifeMinutes: 360 },
};
