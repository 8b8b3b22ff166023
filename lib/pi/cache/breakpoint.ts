// Our cache breakpoints in a payload for Claude. Pi sets its own on the tools, the system prompt and the last message.

/** The most breakpoints that a provider takes in one request. */
const MOST = 4;

/** The parts of the Anthropic Messages, Chat Completions and Bedrock Converse formats that matter here. */
interface Block {
	type?: string;
	text?: string;
	tool_use_id?: string;
	toolResult?: { toolUseId?: string };
	cache_control?: object | undefined;
	cachePoint?: object;
}

interface WireMessage {
	role?: string;
	tool_call_id?: string;
	content?: string | Block[] | null;
}

interface Payload {
	cache_control?: object;
	tools?: Block[];
	system?: string | Block[];
	messages?: WireMessage[];
}

/** What the breakpoint is to follow: a tool result, or the text of a digest. */
export type Spot = { readonly toolCallId: string } | { readonly text: string };

const listed = (blocks: string | Block[] | null | undefined): Block[] => (Array.isArray(blocks) ? blocks : []);

function blocksOf({ tools, system, messages = [] }: Payload): Block[] {
	return [tools, system, ...messages.map(({ content }) => content)].flatMap(listed);
}

/** Undefined where the spot is missing, or cannot be told from another. */
function find({ messages = [] }: Payload, spot: Spot): { message: WireMessage; block: Block | undefined } | undefined {
	const isSpot = ({ text, tool_use_id, toolResult }: Block): boolean =>
		"text" in spot ? text === spot.text : (tool_use_id ?? toolResult?.toolUseId) === spot.toolCallId;
	const [found, twin] = messages.flatMap((message) => {
		const block = listed(message.content).find(isSpot);
		return block || ("toolCallId" in spot && message.tool_call_id === spot.toolCallId) ? { message, block } : [];
	});
	return twin ? undefined : found;
}

function addCachePoint(payload: Payload, spot: Spot): boolean {
	const points = blocksOf(payload).filter(({ cachePoint }) => cachePoint);
	const content = listed(find(payload, spot)?.message.content);
	if (content.length === 0) return false;
	if (content.at(-1)?.cachePoint) return true;
	if (points.length >= MOST) return false;
	content.push({ ...points.at(-1) });
	return true;
}

/** One of Pi's breakpoints that a later one in the system prompt makes all but needless: OAuth's, then the tools'. */
function spareIn(payload: Payload): Block | undefined {
	const first = payload.messages?.find(({ role }) => role === "system" || role === "developer");
	const system = [payload.system, first?.content].flatMap(listed).filter(({ cache_control }) => cache_control);
	if (system.length > 1) return system[0];
	return system.length === 1 ? payload.tools?.find(({ cache_control }) => cache_control) : undefined;
}

/** The breakpoints that are not among `ours`, in their order. */
function othersIn(payload: Payload, ours: readonly Block[]): object[] {
	const marked = [payload, ...blocksOf(payload)].filter((block) => !ours.includes(block) && block.cache_control);
	return marked.flatMap((block) => block.cache_control ?? []);
}

/** A getter made for each payload would keep that alive until the next full garbage collection, so all share this one. */
const MARK_OF = Symbol("pi-dcp.mark");
const LAZY_MARK: PropertyDescriptor & ThisType<{ [MARK_OF]: () => object | undefined }> = {
	get() {
		return this[MARK_OF]();
	},
	set(value: unknown) {
		Object.defineProperty(this, "cache_control", { value, writable: true });
	},
	enumerable: true,
	configurable: true,
};

/** Gives the block a `cache_control` that is worked out each time that it is read. */
function markLazily(block: Block, markOf: () => object | undefined): void {
	Object.defineProperties(block, { [MARK_OF]: { value: markOf, configurable: true }, cache_control: LAZY_MARK });
}

function addCacheControl(payload: Payload, spot: Spot, ours: Block[]): boolean {
	const found = find(payload, spot);
	const others = othersIn(payload, ours);
	if (!found || others.length === 0) return false;
	const { message } = found;
	if (typeof message.content === "string") message.content = [{ type: "text", text: message.content }];
	const target = found.block ?? listed(message.content).at(-1);
	if (!target) return false;
	if (ours.includes(target) || target.cache_control) return true;
	const before = ours.length;
	const hasRoom = (marks: readonly object[]): boolean => marks.length + before < MOST;
	if (!hasRoom(others)) {
		delete spareIn(payload)?.cache_control;
		if (!hasRoom(othersIn(payload, ours))) return false;
	}
	ours.push(target);
	// An extension that runs after us may add one of its own, so the count is taken again as the payload is sent.
	// Those with a longer life must come first, which copying the last one keeps true.
	markLazily(target, () => {
		const marks = othersIn(payload, ours);
		return hasRoom(marks) ? marks.at(-1) : undefined;
	});
	return true;
}

/** Adds a breakpoint at each spot in turn, where Pi is caching and there is room. Says which it added. */
export function addBreakpoints(given: unknown, spots: readonly Spot[]): boolean[] {
	const payload = (given ?? {}) as Payload;
	const isBedrock = blocksOf(payload).some(({ cachePoint }) => cachePoint);
	const ours: Block[] = [];
	return spots.map((spot) => (isBedrock ? addCachePoint(payload, spot) : addCacheControl(payload, spot, ours)));
}
