// Our cache breakpoints in a payload of OpenAI's Responses API.

import type { Spot } from "./breakpoint.ts";

/** The most that a request may write, beside the one that the provider sets at its end. */
const MOST = 3;

interface Part {
	type: string;
	text?: string;
	prompt_cache_breakpoint?: { mode: "explicit" };
}

/** A message has `content`, and a tool's result `output`. */
interface InputItem {
	role?: string;
	call_id?: string;
	content?: string | Part[];
	output?: string | Part[];
}

export interface ResponsesPayload {
	input: InputItem[];
	max_output_tokens?: number;
}

function partsOf({ content, output }: InputItem): Part[] {
	const body = content ?? output ?? [];
	return typeof body === "string" ? [{ type: "input_text", text: body }] : body;
}

function isAt(spot: Spot, item: InputItem): boolean {
	// Pi stores this API's ids as "call|item".
	if ("toolCallId" in spot) return item.output !== undefined && item.call_id === spot.toolCallId.split("|")[0];
	return item.role === "user" && partsOf(item).some(({ text }) => text === spot.text);
}

/** Says whether the payload now has a breakpoint at the spot. */
export function addExplicitBreakpoint({ input, max_output_tokens }: ResponsesPayload, spot: Spot): boolean {
	// Pi leaves this field out for a ChatGPT sign-in, along with the cache fields that such a route refuses.
	if (max_output_tokens === undefined) return false;
	const [item, twin] = input.filter((one) => isAt(spot, one));
	if (!item || twin) return false;
	const parts = partsOf(item);
	const last = parts.at(-1);
	if (last?.prompt_cache_breakpoint) return true;
	const marked = input.flatMap(partsOf).filter((part) => part.prompt_cache_breakpoint);
	if (!last || marked.length >= MOST) return false;
	last.prompt_cache_breakpoint = { mode: "explicit" };
	item[item.role ? "content" : "output"] = parts;
	return true;
}
