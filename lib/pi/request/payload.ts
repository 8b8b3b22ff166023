// No handler is shown what the `context_with_system` hooks after its own return. The payload is where that can be seen.

/** The fields that name the call which a result answers, and those that hold its output, in each of Pi's wire formats. */
const ID_FIELDS = ["tool_use_id", "tool_call_id", "toolCallId", "call_id", "toolUseId", "id"];
const OUTPUT_FIELDS = ["content", "output", "response", "text", "error"];

function textsIn(value: unknown): string[] {
	if (typeof value === "string") return [value];
	if (Array.isArray(value)) return value.flatMap(textsIn);
	if (!value || typeof value !== "object") return [];
	return OUTPUT_FIELDS.flatMap((field) => textsIn(Reflect.get(value, field)));
}

/** The text of the last result of a call with this id. Undefined where the payload has none, or is of a format unknown to us. */
export function resultIn(payload: unknown, toolCallId: string): string | undefined {
	if (!payload || typeof payload !== "object" || ArrayBuffer.isView(payload)) return undefined;
	// OpenAI's Responses ids are stored as "call|item".
	const [id] = toolCallId.split("|");
	if (ID_FIELDS.some((field) => Reflect.get(payload, field) === id)) return textsIn(payload).join("\n") || undefined;
	for (const child of Object.values(payload).reverse()) {
		const text = resultIn(child, toolCallId);
		if (text !== undefined) return text;
	}
	return undefined;
}
