import type { Usage } from "@earendil-works/pi-ai";
import { sumOf } from "../core/base/messages.ts";
import { type ModelProfile, servedBefore } from "../core/model/profile.ts";

/** A message in a request. Pruning a message changes its size, so the two together say whether it is the same text. */
interface Block {
	readonly id: string;
	readonly tokens: number;
}

export interface SimulatedRequest {
	readonly profile: ModelProfile;
	readonly time: number;
	readonly systemTokens: number;
	readonly blocks: readonly Block[];
	/** The blocks at which earlier requests left an entry that the cache can find. */
	readonly entries: readonly string[];
}

/** How many of the request's blocks a warm cache serves. */
function servedBlocks(previous: SimulatedRequest, { blocks, profile, entries }: SimulatedRequest): number {
	const isSame = ({ id, tokens }: Block, at: number): boolean => blocks[at]?.id === id && blocks[at].tokens === tokens;
	const differs = previous.blocks.findIndex((block, at) => !isSame(block, at));
	const indexes = entries.map((entry) => previous.blocks.findIndex(({ id }) => id === entry));
	return differs < 0 ? previous.blocks.length : servedBefore(profile, differs, indexes);
}

/** What a provider with a prompt cache would report. Where a model declares no lifetime, it is the shortest known. */
export function simulatedUsage(request: SimulatedRequest, output: number, previous?: SimulatedRequest): Usage {
	const { profile, time, systemTokens, blocks } = request;
	const upTo = (count: number): number =>
		Math.round(systemTokens + sumOf(blocks.slice(0, count), ({ tokens }) => tokens));
	const isWarm =
		previous?.profile.answeredBy === profile.answeredBy &&
		time - previous.time <= (profile.lifetimeMs ?? profile.leastLifeMs);
	const size = upTo(blocks.length);
	const cacheRead = isWarm ? upTo(servedBlocks(previous, request)) : 0;
	const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
	return { input: 0, output, cacheRead, cacheWrite: size - cacheRead, totalTokens: size + output, cost };
}
