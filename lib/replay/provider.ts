import type { Usage } from "@earendil-works/pi-ai";
import type { Bill } from "../core/comparison.ts";
import { ratesAt, type Tariff } from "../core/tariff.ts";

/** A message in a request. Pruning a message changes its size, so the two together say whether it is the same text. */
export interface Block {
	readonly id: string;
	readonly tokens: number;
}

export interface Request {
	readonly tariff: Tariff;
	readonly time: number;
	readonly systemTokens: number;
	readonly blocks: readonly Block[];
	/** The block that carries our cache mark. */
	readonly mark?: string | undefined;
}

export interface Provider {
	readonly bill: Bill;
	send(request: Request): Usage;
	keepWarm(time: number): void;
}

/** Where a model declares no lifetime: the shortest that providers document. */
const LIFETIME_MS = 300_000;

/** How many of the request's blocks the cache serves. */
function servedBlocks(previous: Request, request: Request): { served: number; rewrite: boolean } {
	const { blocks, tariff, mark } = request;
	const differs = previous.blocks.findIndex(
		({ id, tokens }, at) => blocks[at]?.id !== id || blocks[at].tokens !== tokens,
	);
	if (differs < 0) return { served: previous.blocks.length, rewrite: false };
	if (tariff.cache === "prefix") return { served: differs, rewrite: true };
	const marked = mark === previous.mark ? blocks.findIndex(({ id }) => id === mark) + 1 : 0;
	return { served: marked <= differs ? marked : 0, rewrite: true };
}

/** Bills requests through a simulated prompt cache. */
export function simulatedProvider(): Provider {
	const bill = { tokens: 0, cost: 0, rewrites: 0 };
	let previous: Request | undefined;
	return {
		bill,
		send(request) {
			const { tariff, time, systemTokens, blocks } = request;
			const upTo = (count: number): number =>
				Math.round(blocks.slice(0, count).reduce((sum, { tokens }) => sum + tokens, systemTokens));
			const { served, rewrite } = previous ? servedBlocks(previous, request) : { served: 0, rewrite: false };
			const warm =
				previous?.tariff.model === tariff.model && time - previous.time <= (tariff.lifetimeMs ?? LIFETIME_MS);
			const size = upTo(blocks.length);
			const cacheRead = warm ? upTo(served) : 0;
			const { hit, miss } = ratesAt(tariff, size);
			bill.tokens += size;
			bill.cost += cacheRead * hit + (size - cacheRead) * miss;
			bill.rewrites += Number(rewrite);
			previous = request;
			const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
			return { input: size - cacheRead, output: 0, cacheRead, cacheWrite: 0, totalTokens: size, cost };
		},
		keepWarm(time) {
			previous &&= { ...previous, time };
		},
	};
}
