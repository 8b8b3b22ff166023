// A scripted model on a loopback port. It bills each request through a simulated prompt cache.
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Block, Part, Usage, Wire } from "./wire.ts";

/** Dollars for a million tokens, as Claude Sonnet 4.6 is priced. */
export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
/** Not the figure that pi-dcp estimates with, so that its calibration has work to do. */
const CHARS_PER_TOKEN = 3.5;
const LOOKBACK_BLOCKS = 20;

export interface Request {
	readonly blocks: Block[];
	/** A hash of everything up to and including each block. */
	readonly prefixes: string[];
	/** The size of each block. */
	readonly tokens: number[];
	/** The JSON as it came. Keeping it parsed would leave the garbage collector every history that was ever sent. */
	readonly body: Buffer;
}

export interface Answered extends Request {
	readonly usage: Usage;
	/** It did not begin with the whole previous request. */
	readonly rewrite: boolean;
	/** The most tokens that it allowed its reply, and whether the reply was cut there. */
	readonly mostTokens: number;
	readonly isCut: boolean;
}

export type Answer = readonly Part[] | { readonly status: number; readonly message: string };

export interface Server {
	readonly url: string;
	readonly wire: Wire;
	readonly requests: Answered[];
	close(): void;
}

/** A Chinese character is a token by itself. */
export function tokensOf(text: string): number {
	const wide = text.match(/\p{Script=Han}/gu)?.length ?? 0;
	return 8 + wide + Math.ceil((text.length - wide) / CHARS_PER_TOKEN);
}

export function sizeOf({ usage }: Answered): number {
	return usage.input + usage.cacheRead + usage.cacheWrite;
}

export function dollarsOf(requests: readonly Answered[], prices = PRICES): number {
	const kinds = Object.keys(PRICES) as (keyof Usage)[];
	return requests
		.flatMap(({ usage, blocks }) => {
			const rates = isLong(blocks) ? { ...prices, cacheWrite: 2 * prices.input } : prices;
			return kinds.map((kind) => (usage[kind] * rates[kind]) / 1e6);
		})
		.reduce((a, b) => a + b, 0);
}

/** A request with none asks for a summary. */
export const hasTools = ({ blocks }: Request): boolean => blocks.some(({ kind }) => kind === "tool");

/** Most of a request repeats the one before, and that part is not hashed or counted again. */
function requestOf(body: Buffer, sent: readonly Block[], before?: Request): Request {
	const differs = sent.findIndex(({ kind, id, text }, at) => {
		const old = before?.blocks[at];
		return old?.kind !== kind || old.id !== id || old.text !== text;
	});
	const same = differs < 0 ? sent.length : differs;
	const prefixes = before?.prefixes.slice(0, same) ?? [];
	const tokens = before?.tokens.slice(0, same) ?? [];
	for (const { kind, id, text } of sent.slice(same)) {
		prefixes.push(hash("sha256", JSON.stringify([prefixes.at(-1), kind, id, text]), "base64"));
		tokens.push(tokensOf(text));
	}
	const blocks = sent.map((block, at) => ({ ...block, text: (at < same && before?.blocks[at]?.text) || block.text }));
	return { blocks, prefixes, tokens, body };
}

const isLong = (blocks: readonly Block[]): boolean => blocks.some(({ long }) => long);

/** `written` holds the time at which each cached prefix was last used. */
function bill(
	written: Map<string, number>,
	{ cache, lifeMinutes = 5 }: Wire,
	{ blocks, prefixes, tokens }: Request,
): Omit<Usage, "output"> {
	const usage = { input: 0, cacheRead: 0, cacheWrite: 0 };
	const lifeMs = 60_000 * (isLong(blocks) ? 60 : lifeMinutes);
	const ends = [...blocks.keys()].filter((at) => cache === "prefix" || blocks[at]?.marked);
	const hit = prefixes.findLastIndex(
		(prefix, at) =>
			Date.now() - (written.get(prefix) ?? -Infinity) <= lifeMs &&
			ends.some((end) => end >= at && end <= at + LOOKBACK_BLOCKS),
	);
	const lastWritten = cache === "marked" ? (ends.at(-1) ?? -1) : -1;
	for (const [at, size] of tokens.entries()) {
		usage[at <= hit ? "cacheRead" : at <= lastWritten ? "cacheWrite" : "input"] += size;
	}
	// What lies before the hit is not processed, so a mark there can refresh an entry but not make one.
	for (const end of [hit, ...ends])
		if (end >= hit || written.has(prefixes[end] ?? "")) written.set(prefixes[end] ?? "", Date.now());
	return usage;
}

const textOf = (part: Part): string => (part.kind === "call" ? JSON.stringify(part.args) : part.text);
const tokensIn = (parts: readonly Part[]): number => tokensOf(parts.map(textOf).join(""));

/** What a model gets out before it is stopped. A call that is not complete is left out. */
function cutTo(mostTokens: number, parts: readonly Part[]): Part[] {
	const whole = parts.filter((_part, at) => tokensIn(parts.slice(0, at + 1)) <= mostTokens);
	const next = parts[whole.length];
	if (!next || next.kind === "call") return whole;
	const share = Math.max(0, mostTokens - tokensIn(whole)) / tokensOf(next.text);
	return [...whole, { ...next, text: next.text.slice(0, 1 + share * next.text.length).toWellFormed() }];
}

/** Calls get an id where the script gave none, and thinking is signed with the hash of the request. */
export async function startServer(
	wire: Wire,
	answer: (request: Request, payload: unknown) => Answer | Promise<Answer>,
): Promise<Server> {
	const requests: Answered[] = [];
	const written = new Map<string, number>();
	let calls = 0;
	// With Anthropic's message threads, a request that continues the last one holds only what is new.
	let thread: Block[] = [];
	const server = createServer(async (incoming, response) => {
		const body = await buffer(incoming);
		const payload: unknown = JSON.parse(body.toString());
		const continues = (payload as { thread?: { type: string } }).thread?.type === "continue";
		const blocks = [...(continues ? thread : []), ...wire.read(payload as never)];
		const request = requestOf(body, blocks, requests.at(-1));
		const reply = await answer(request, payload);
		if ("status" in reply) {
			response.writeHead(reply.status, { "content-type": "application/json" });
			return response.end(JSON.stringify({ error: { message: reply.message } }));
		}
		const mostTokens = wire.mostTokens(payload as never) ?? Infinity;
		const isCut = tokensIn(reply) > mostTokens;
		const parts = (isCut ? cutTo(mostTokens, reply) : reply).map((part): Part => {
			if (part.kind === "call") return { ...part, id: part.id ?? `call_${++calls}` };
			return part.kind === "thinking" ? { ...part, signature: request.prefixes.at(-1) } : part;
		});
		const said = parts.map((part) => ({ ...part, text: textOf(part) }));
		thread = [...blocks, ...said].map((block, at) => ({
			...block,
			marked: blocks[at]?.marked && at < blocks.length - 1,
		}));
		const output = Math.min(mostTokens, tokensIn(reply));
		const usage = { ...bill(written, wire, request), output };
		const previous = requests.findLast((one) => hasTools(one) === hasTools(request))?.prefixes.at(-1);
		const rewrite = previous !== undefined && !request.prefixes.includes(previous);
		requests.push({ ...request, usage, rewrite, mostTokens, isCut });
		response.writeHead(200, { "content-type": "text/event-stream" });
		const events = wire
			.write(parts, usage, isCut, isLong(blocks))
			.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
		response.end(events.join(""));
	});
	await once(server.listen(0, "127.0.0.1").unref(), "listening");
	const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
	return { url, wire, requests, close: () => server.close().closeAllConnections() };
}
