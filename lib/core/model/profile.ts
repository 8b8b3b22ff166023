import type { Api, Model } from "@earendil-works/pi-ai";
import { type Family, familyOf, GPT_CACHE } from "./families.ts";

/** Dollars per token. */
export interface Rates {
	readonly input: number;
	readonly output: number;
	readonly hit: number;
	readonly miss: number;
	/** A miss as the catalog lists it, which is too low for an entry that lives an hour. */
	readonly listedMiss: number;
}

/** What matters to pruning about one model on one route. */
export interface ModelProfile {
	/** `provider/id` */
	readonly model: string;
	/** The same for the model whose prices these are. It differs behind a router or a fallback. */
	readonly answeredBy: string;
	readonly window: number;
	/** The provider has refused a request that fits the declared window, which is all that Pi goes by. */
	readonly isWindowLearned: boolean;
	/** If it is enabled, Pi compacts a context larger than `above`, and keeps the last `kept` tokens. */
	readonly compaction: { enabled: boolean; above: number; kept: number };
	/** Without prices the rates are stand-ins: good for timing, never shown as money. */
	readonly priced: boolean;
	/** Only tokens that are paid for one by one are shown as money. */
	readonly billing: "money" | "subscription" | "free" | "local";
	readonly base: Rates;
	readonly tiers: readonly { above: number; rates: Rates }[];
	readonly cache: Family["cache"];
	/** How long a cache entry lives, if that is known, and how long it lives at least. */
	readonly lifetimeMs: number | undefined;
	readonly leastLifeMs: number;
	/** Whether a request may carry a cache breakpoint of ours. */
	readonly takesBreakpoints: boolean;
	/** How often Pi refreshes the cache while a run waits for a tool and between runs, where it does. */
	readonly refreshMs: { running?: number; idle?: number };
	/** What a change to earlier text does to the reasoning after it. */
	readonly reasoning: "free" | "dropped" | "refused";
	/** The thinking blocks that are sent must follow one another, with none left out between them. */
	readonly gapless: boolean;
	/** No text of ours may stand as a user message of its own. */
	readonly needsAlternatingRoles: boolean;
	/** The most that the provider takes in one request. */
	readonly most: { bytes: number; images: number };
}

export type ModelFacts = Pick<Model<Api>, "provider" | "id" | "api" | "cost" | "contextWindow"> &
	Partial<Pick<Model<Api>, "name" | "baseUrl" | "compat" | "promptCache" | "inputLimits" | "thinkingLevelMap">>;

export interface Route {
	readonly longRetention: boolean;
	readonly thinking: boolean;
	readonly compaction?: Partial<typeof PI_COMPACTION>;
	readonly subscription?: boolean;
	/** Pi's setting `cacheWarming`. */
	readonly warming?: "off" | "streaming" | "idle";
	readonly awsRegion?: string;
}

/** What the replies have shown, for a model whose name does not tell. */
export interface Observed {
	/** The model that really answered, as the reply names it, and as Pi's catalog has it. */
	readonly answeredAs?: string;
	readonly answeredBy?: ModelFacts;
	readonly wroteCache?: boolean;
	/** Whether the last write was billed for an hour. A credential or an extension can ask for that unseen. */
	readonly longRetention?: boolean;
	readonly refusedBreakpoints?: boolean;
	readonly reasoning?: "dropped" | "refused";
	readonly refusedRoles?: boolean;
	readonly window?: number;
}

/** Pi's defaults: the room that it keeps free for the reply, and the recent messages that a compaction keeps. */
export const PI_COMPACTION = { enabled: true, reserveTokens: 16_384, keepRecentTokens: 20_000 };

/** A local or plan model still pays for a miss, in time or in quota. Ten to one is the commonest price shape. */
const STAND_IN: Rates = { input: 1e-6, output: 5e-6, hit: 1e-7, miss: 1e-6, listedMiss: 1e-6 };

/** No provider documents a shorter life. A marked cache has just this, or an hour where Pi asks for that. */
export const SHORT_LIFE_MS = 300_000;
const LONG_LIFE_MS = 3_600_000;
/** Anthropic's limits. They also serve where a route declares none, since few take more. */
const MOST = { bytes: 32_000_000, images: 100 };
const CHAT_APIS = ["openai-completions", "mistral-conversations"];
const LOCAL_HOST = /^\w+:\/\/(?:localhost|127\.|10\.|192\.168\.|0\.0\.0\.0|\[::1\]|[\w.-]+\.local[:/])/;

/** Whether Pi asks the provider to drop stale thinking, as its adapters decide. */
function asksToDrop(model: ModelFacts, route: Route): boolean {
	const { api, id, name, baseUrl, thinkingLevelMap } = model;
	if (api === "bedrock-converse-stream") {
		const isGovCloud = /us-gov/.test(`${id} ${baseUrl} ${route.awsRegion}`);
		return route.thinking && !isGovCloud && /(?:opus|sonnet|haiku|fable)[-_. ]5/i.test(`${id} ${name}`);
	}
	const isFlagged = hasFlag(model, "supportsMidConvoEffort");
	return api === "anthropic-messages" && isFlagged && (route.thinking || thinkingLevelMap?.off === null);
}

function reasoningOf(model: ModelFacts, route: Route, seen: Observed, family?: Family): ModelProfile["reasoning"] {
	if (seen.reasoning === "refused" || !family?.bindsReasoning) return seen.reasoning ?? "free";
	return family.cache !== "marked" || asksToDrop(model, route) ? "dropped" : "refused";
}

/** Some hosts cache a model at marks although its maker does not. Only the replies show that, by billing writes. */
function cacheOf(model: ModelFacts, seen: Observed, family?: Family): Family["cache"] {
	if (family && family.cache !== "prefix") return family.cache;
	const takesMarks = /^(?:anthropic|bedrock)/.test(model.api) || hasFlag(model, "cacheControlFormat");
	return takesMarks && (seen.wroteCache || (model.promptCache && !family)) ? "marked" : "prefix";
}

function hasFlag({ compat }: ModelFacts, flag: string): boolean {
	return Boolean(compat && Reflect.get(compat, flag));
}

/** Pi refreshes at nine tenths of a declared life, but never a request with a thinking budget. */
function refreshMsOf(model: ModelFacts, route: Route): ModelProfile["refreshMs"] {
	const seconds = model.promptCache?.[route.longRetention ? "long" : "short"];
	const hasBudget = model.api === "anthropic-messages" && route.thinking && !hasFlag(model, "forceAdaptiveThinking");
	if (!seconds || hasBudget || route.warming === "off") return {};
	const everyMs = 0.9 * 1000 * seconds;
	return route.warming === "streaming" ? { running: everyMs } : { running: everyMs, idle: everyMs };
}

export function nameOfModel({ provider, id }: Pick<ModelFacts, "provider" | "id">): string {
	return `${provider}/${id}`;
}

export function profileOf(model: ModelFacts, route: Route, seen: Observed = {}): ModelProfile {
	const { promptCache, inputLimits } = model;
	const names = [seen.answeredAs, model.id, model.name];
	const isExplicit = hasFlag(model, "supportsExplicitPromptCacheMode");
	const named = familyOf(names);
	const family = isExplicit ? { bindsReasoning: false, ...named, ...GPT_CACHE } : named;
	const cache = cacheOf(model, seen, family);
	const mayBeClaude = (family?.cache ?? cache) === "marked";
	const longRetention = seen.longRetention ?? route.longRetention;
	const isLong = mayBeClaude && longRetention;
	// Some routes list only a storage fee as `cacheWrite`, and a miss never costs less than plain input.
	const ratesOf = ({ input, output, cacheRead, cacheWrite }: ModelFacts["cost"]): Rates => ({
		input: input / 1e6,
		output: output / 1e6,
		hit: (cacheRead || input) / 1e6,
		miss: Math.max(input, isLong && cacheWrite ? 2 * input : cacheWrite) / 1e6,
		listedMiss: (cacheWrite || input) / 1e6,
	});
	const { id, cost } = seen.answeredBy ?? model;
	const priced = cost.input > 0;
	const declared = promptCache?.[longRetention ? "long" : "short"];
	const takesExplicit = isExplicit && model.api === "openai-responses" && !route.subscription;
	const markedLifeMs = isLong ? LONG_LIFE_MS : SHORT_LIFE_MS;
	const usualLifeMs = family?.cache === "marked" ? markedLifeMs : undefined;
	const unpaid = LOCAL_HOST.test(model.baseUrl ?? "") ? "local" : "free";
	const declaredWindow = model.contextWindow > 0 ? model.contextWindow : Infinity;
	const window = Math.min(declaredWindow, seen.window ?? Infinity);
	const isWindowLearned = window < declaredWindow;
	const { enabled, reserveTokens, keepRecentTokens } = { ...PI_COMPACTION, ...route.compaction };
	// Pi's reserve was chosen for the declared window.
	const reserve = isWindowLearned ? Math.min(reserveTokens, window / 2) : reserveTokens;
	// Behind these APIs stands a chat template, which may refuse a user message in mid-turn or drop the reasoning before it.
	const hasTemplate = CHAT_APIS.includes(model.api) && family?.cache !== "marked";
	return {
		model: nameOfModel(model),
		answeredBy: nameOfModel({ provider: model.provider, id }),
		window,
		isWindowLearned,
		compaction: { enabled, above: window - reserve, kept: keepRecentTokens },
		priced,
		billing: route.subscription ? "subscription" : priced ? "money" : unpaid,
		base: priced ? ratesOf(cost) : STAND_IN,
		tiers: (priced ? (cost.tiers ?? []) : [])
			.map((tier) => ({ above: tier.inputTokensAbove, rates: ratesOf(tier) }))
			.sort((a, b) => a.above - b.above),
		cache,
		lifetimeMs: declared ? 1000 * declared : usualLifeMs,
		leastLifeMs: family?.leastLifeMs ?? SHORT_LIFE_MS,
		takesBreakpoints: (cache === "marked" || takesExplicit) && !seen.refusedBreakpoints,
		refreshMs: refreshMsOf(model, route),
		reasoning: reasoningOf(model, route, seen, family),
		gapless: mayBeClaude,
		needsAlternatingRoles: seen.refusedRoles || hasTemplate,
		most: {
			bytes: Math.min(inputLimits?.maxRequestBytes ?? MOST.bytes, mayBeClaude ? MOST.bytes : Infinity),
			images: inputLimits?.images?.maxPerRequest ?? (mayBeClaude ? MOST.images : Infinity),
		},
	};
}

/** For a model that Pi's catalog does not list. */
export function unlistedModel(provider: string, id: string, api: string): ModelFacts {
	return { provider, id, api, contextWindow: 0, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } };
}

/** A tier reprices the whole request. */
export function ratesAt(profile: ModelProfile, tokens: number): Rates {
	return profile.tiers.findLast(({ above }) => tokens > above)?.rates ?? profile.base;
}

/**
 * How many of a request's messages a warm cache serves, if it differs from index `changed` on. `entries` are the indexes
 * at which the cache has an entry that it can find. A prefix cache needs none.
 */
export function servedBefore({ cache }: ModelProfile, changed: number, entries: readonly number[]): number {
	return cache === "prefix" ? changed : Math.max(-1, ...entries.filter((index) => index < changed)) + 1;
}

/** Generous, since JSON escapes some characters and others take several bytes. */
const BYTES_PER_TOKEN = 6;

/** Whether a request of so many tokens, with these images, exceeds this share of the limits. */
export function exceedsLimits(
	{ most }: ModelProfile,
	tokens: number,
	held: { images: number; imageBytes: number },
	share = 1,
): boolean {
	const { images, imageBytes } = held;
	if (images === 0) return false;
	const bytesForImages = most.bytes - BYTES_PER_TOKEN * tokens;
	return imageBytes > share * bytesForImages || images > share * most.images;
}
