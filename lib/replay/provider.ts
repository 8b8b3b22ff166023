import type { Usage } from "@earendil-works/pi-ai";
import type { ModelProfile } from "../core/model/profile.ts";

/** A message in a request. Pruning a message changes its size, so the two together say whether it is the same text. */
export interface Block {
	readonly id: string;
	readonly tokens: number;
}

export interface Request {
	readonly profile: ModelProfile;
	readonly time: number;
	readonly systemTokens: number;
	readonly blocks: readonly Block[];
	/** The block that carries our cache mark. */
	readonly mark?: string | undefined;
}

export interface Provider {
	send(request: Request): Usage;
	keepWarm(time: number): void;
}

/** Where a model declares no lifetime: the shortest that providers document. */
const LIFETIME_MS = 300_000;

/** How many of the request's blocks the cache serves. */
function servedBlocks(previous: Request, request: Request): number {
	const { blocks, profile, mark } = request;
	const differs = previous.blocks.findIndex(
		({ id, tokens }, at) => blocks[at]?.id !== id || blocks[at].tokens !== tokens,
	);
	if (differs < 0) return previous.blocks.length;
	if (profile.cache === "prefix") return differs;
	const marked = mark === previous.mark ? blocks.findIndex(({ id }) => id === mark) + 1 : 0;
	return marked <= differs ? marked : 0;
}

/** Bills requests through a simulated prompt cache. */
export function simulatedProvider(): Provider {
	let previous: Request | undefined;
	return {
		send(request) {
			const { profile, time, systemTokens, blocks } = request;
			const upTo = (count: number): number =>
				Math.round(blocks.slice(0, count).reduce((sum, { tokens }) => sum + tokens, systemTokens));
			const served = previous ? servedBlocks(previous, request) : 0;
			const warm =
				previous?.profile.model === profile.model && time - previous.time <= (profile.lifetimeMs ?? LIFETIME_MS);
			const size = upTo(blocks.length);
			const cacheRead = warm ? upTo(served) : 0;
			previous = request;
			const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
			return { input: 0, output: 0, cacheRead, cacheWrite: size - cacheRead, totalTokens: size, cost };
		},
		keepWarm(time) {
			previous &&= { ...previous, time };
		},
	};
}
