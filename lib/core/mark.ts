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

/** Adds our mark to an Anthropic Messages payload, if Pi is caching and has left one free. Returns whether it did. */
export function addMark(payload: unknown, toolCallId: string): boolean {
	const { cache_control, tools, system, messages = [] } = (payload ?? {}) as Payload;
	const blocks = [tools, system, ...messages.map(({ content }) => content)].flatMap((list) =>
		Array.isArray(list) ? list : [],
	);
	const marks = [cache_control, ...blocks.map((block) => block.cache_control)].filter(Boolean);
	const [target, twin] = blocks.filter((block) => block.type === "tool_result" && block.tool_use_id === toolCallId);
	if (!target || twin || marks.length === 0 || marks.length >= MOST_MARKS) return false;
	// Marks with a longer life must come first, which copying the last one keeps true.
	target.cache_control ??= marks.at(-1);
	return true;
}
