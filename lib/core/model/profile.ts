import type { Api, Model } from "@earendil-works/pi-ai";

/** Dollars per token. */
export interface Rates {
	readonly input: number;
	readonly output: number;
	readonly hit: number;
	readonly miss: number;
}

/** What matters to pruning about one model on one route. */
export interface ModelProfile {
	/** `provider/id` */
	readonly model: string;
	readonly window: number;
	/** If it is enabled, Pi compacts a context larger than `above`, and keeps the last `kept` tokens. */
	readonly compaction: { enabled: boolean; above: number; kept: number };
	/** Without prices the rates are stand-ins: good for timing, never shown as money. */
	readonly priced: boolean;
	readonly base: Rates;
	readonly tiers: readonly { above: number; rates: Rates }[];
	/** A marked cache holds entries only where a request asked; a prefix cache reuses any shared beginning. */
	readonly cache: "marked" | "prefix";
	/** Few models declare one. */
	readonly lifetimeMs: number | undefined;
	/** What a change to earlier text does to the reasoning after it. */
	readonly reasoning: "free" | "dropped" | "refused";
	/** The thinking blocks that are sent must follow one another, with none left out between them. */
	readonly gapless: boolean;
}

export type ModelFacts = Pick<Model<Api>, "provider" | "id" | "api" | "cost" | "contextWindow"> &
	Partial<Pick<Model<Api>, "name" | "baseUrl" | "compat" | "promptCache">>;

export interface Route {
	readonly longRetention: boolean;
	readonly thinking: boolean;
	readonly compaction?: Partial<typeof PI_COMPACTION>;
}

/** Pi's defaults: the room that it keeps free for the reply, and the recent messages that a compaction keeps. */
export const PI_COMPACTION = { enabled: true, reserveTokens: 16_384, keepRecentTokens: 20_000 };

/** A local or plan model still pays for a miss, in time or in quota. Ten to one is the commonest price shape. */
const STAND_IN: Rates = { input: 1e-6, output: 5e-6, hit: 1e-7, miss: 1e-6 };

/** Claude Fable and Mythos from 5.1, and the other Claude models from 5.5. An alias may point at any of them. */
function claudeBinds(name: string): boolean {
	const match = /(fable|mythos|opus|sonnet|haiku)[-_ ](?:latest|(\d{1,2})(?!\d)(?:[-.](\d{1,2})(?!\d))?)/i.exec(name);
	if (!match) return false;
	const [, family = "", major = "99", minor = "0"] = match;
	return Number(major) * 100 + Number(minor) >= (/fable|mythos/i.test(family) ? 501 : 505);
}

function reasoningOf(model: ModelFacts, route: Route): ModelProfile["reasoning"] {
	if (claudeBinds(model.id) || claudeBinds(model.name ?? "")) {
		const flagged = model.compat && "supportsMidConvoEffort" in model.compat && model.compat.supportsMidConvoEffort;
		// Bedrock drops too, except in GovCloud, which the model alone does not reveal.
		return model.api === "anthropic-messages" && flagged && route.thinking ? "dropped" : "refused";
	}
	return Number(/gpt-(\d+(?:\.\d)?)/.exec(model.id)?.[1]) >= 6.2 ? "dropped" : "free";
}

export function profileOf(model: ModelFacts, route: Route): ModelProfile {
	const marked =
		model.api === "anthropic-messages" ||
		model.api === "bedrock-converse-stream" ||
		(model.provider === "openrouter" && model.id.includes("anthropic/")) ||
		(model.compat !== undefined && "cacheControlFormat" in model.compat && Boolean(model.compat.cacheControlFormat));
	const ratesOf = ({ input, output, cacheRead, cacheWrite }: ModelFacts["cost"]): Rates => ({
		input: input / 1e6,
		output: output / 1e6,
		hit: (cacheRead || input) / 1e6,
		miss: (marked && route.longRetention && cacheWrite ? 2 * input : cacheWrite || input) / 1e6,
	});
	const lifetime = model.promptCache?.[route.longRetention ? "long" : "short"];
	const priced = model.cost.input > 0;
	const window = model.contextWindow > 0 ? model.contextWindow : Infinity;
	const { enabled, reserveTokens, keepRecentTokens } = { ...PI_COMPACTION, ...route.compaction };
	return {
		model: `${model.provider}/${model.id}`,
		window,
		compaction: { enabled, above: window - reserveTokens, kept: keepRecentTokens },
		priced,
		base: priced ? ratesOf(model.cost) : STAND_IN,
		tiers: (priced ? (model.cost.tiers ?? []) : [])
			.map((tier) => ({ above: tier.inputTokensAbove, rates: ratesOf(tier) }))
			.sort((a, b) => a.above - b.above),
		cache: marked ? "marked" : "prefix",
		lifetimeMs: lifetime && 1000 * lifetime,
		gapless: marked,
		reasoning: reasoningOf(model, route),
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
