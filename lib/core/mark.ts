// A marked cache can resume only where an earlier request set a mark. Ours stands at the end of the settled history,
// so that the next batch does not pay again for what earlier batches have already shrunk.
import { stubOf } from "./ledger.ts";
import type { Protection } from "./protection.ts";
import type { Scene } from "./scene.ts";
import type { Proposal } from "./strategies/strategy.ts";

const MOST_MARKS = 4;
/** Smaller output can wait for the next full rewrite, so it does not hold the mark back. */
const UNSETTLED_TOKENS = 200;

/** The last result before any that a later batch is likely to prune. */
export function settledEnd(scene: Scene, protection: Protection, batch: readonly Proposal[]): string | undefined {
	const { calls } = scene.transcript;
	const batched = new Set(batch.map(({ call }) => call));
	const unsettled = calls.find(
		(call) =>
			call.tokens > UNSETTLED_TOKENS &&
			!batched.has(call) &&
			!stubOf(scene.branch.ledger, call.id) &&
			!protection.keeps(call),
	);
	return calls.findLast((call) => call.replyId && call.step < (unsettled?.step ?? scene.branch.history.step))?.id;
}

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
