const MOST_MARKS = 4;

interface Block {
	type?: string;
	tool_use_id?: string;
	cache_control?: object;
}

interface Payload {
	cache_control?: object;
	tools?: Block[];
	system?: string | Block[];
	messages?: { content?: string | Block[] }[];
}

function blocksOf({ tools, system, messages = [] }: Payload): Block[] {
	return [tools, system, ...messages.map(({ content }) => content)].flatMap((list) =>
		Array.isArray(list) ? list : [],
	);
}

/** Adds our mark to an Anthropic Messages payload, if Pi is caching and has left one free. Returns whether it did. */
export function addMark(given: unknown, toolCallId: string): boolean {
	const payload = (given ?? {}) as Payload;
	const [target, twin] = blocksOf(payload).filter(
		({ type, tool_use_id }) => type === "tool_result" && tool_use_id === toolCallId,
	);
	if (!target || twin) return false;
	if (target.cache_control) return true;
	const ours = (): object | undefined => {
		const marks = [payload, ...blocksOf(payload)].flatMap((block) => (block !== target && block.cache_control) || []);
		// Marks with a longer life must come first, which copying the last one keeps true.
		return marks.length < MOST_MARKS ? marks.at(-1) : undefined;
	};
	if (!ours()) return false;
	// An extension that runs after us may add a mark of its own, so the count is taken again as the payload is sent.
	const set = (value: unknown): unknown => Object.defineProperty(target, "cache_control", { value, writable: true });
	Object.defineProperty(target, "cache_control", { get: ours, set, enumerable: true, configurable: true });
	return true;
}
