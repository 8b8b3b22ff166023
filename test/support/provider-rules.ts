export const ROLES_MUST_ALTERNATE =
	"After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results.";

/** The rule of Devstral's and Ministral's chat templates, for a request in OpenAI's chat format. */
export function rolesOutOfTurn({ messages }) {
	const counted = messages.filter(({ role, tool_calls }) => role === "user" || (role === "assistant" && !tool_calls));
	return counted.some(({ role }, at) => (role === "user") !== (at % 2 === 0));
}

/** What some routes refuse, on any wire. */
export function userAfterResult({ blocks }) {
	return blocks.some(({ kind }, at) => kind === "user" && blocks[at - 1]?.kind === "result");
}

/** Why a real provider would answer 400, if it would. Every request of every test is held to this. */
export function brokenRule({ blocks, prefixes, body }, payload, bindsReasoning) {
	if (blocks.filter(({ marked }) => marked).length > 4) return "more than four cache marks";
	if (["assistant", "call"].includes(blocks.at(-1).kind)) return "the request ends with a reply";
	const items = payload.input ?? [];
	const isOrphan = ({ type }, at) => type === "reasoning" && !/^(?:message|.*_call)$/.test(items[at + 1]?.type);
	if (items.some(isOrphan)) return "a reasoning item without the item that follows it";
	if (body.length > 32 * 2 ** 20) return "the request is too large";
	if (/devstral|ministral/.test(payload.model) && rolesOutOfTurn(payload)) return ROLES_MUST_ALTERNATE;
	const open = [];
	let answering = false;
	for (const [at, { kind, id, text, signature }] of blocks.entries()) {
		if (!text.trim()) return `an empty ${kind} block`;
		if (!text.isWellFormed() || (kind === "call" && /\\ud[89a-f]/i.test(text))) return "a split character";
		if (kind === "thinking" && bindsReasoning && signature !== prefixes[at - 1])
			return "a thinking block's prefix changed";
		if (kind === "result" && open.shift() !== id) return `the result ${id} is out of place`;
		if (kind !== "result" && open.length > 0 && (answering || kind === "user"))
			return `the call ${open[0]} has no result`;
		if (kind === "call") open.push(id);
		answering = kind === "result";
	}
	return open.length > 0 ? `the call ${open[0]} has no result` : undefined;
}

/** Claude takes thinking blocks only in an unbroken run. `before` learns which block each one was made after. */
export function gapIn({ blocks }, before) {
	const signatures = blocks.flatMap(({ kind, signature }) => (kind === "thinking" ? signature : []));
	for (const [at, signature] of signatures.entries()) {
		if (!before.has(signature)) before.set(signature, signatures[at - 1]);
		if (at > 0 && before.get(signature) !== signatures[at - 1]) return "a gap among the thinking blocks";
	}
	return undefined;
}
