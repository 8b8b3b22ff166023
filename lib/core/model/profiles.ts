import type { AssistantMessage } from "@earendil-works/pi-ai";
import { usageOf } from "../base/tokens.ts";
import { type ModelFacts, type ModelProfile, type Observed, profileOf, type Route, unlistedModel } from "./profile.ts";

type Named = Pick<AssistantMessage, "provider" | "model" | "api" | "responseModel">;

/** The profiles of the models in one session. They learn from its replies, in order. */
export interface Profiles {
	/** Of the model that gave a reply, or that a request would go to. */
	readonly profileFor: (reply: Named) => ModelProfile;
	/** Returns whether the reply has taught something new. */
	readonly observe: (reply: AssistantMessage) => boolean;
	/** Call it when the routes may have changed. */
	readonly refresh: () => void;
}

const STALE_THINKING = /thinking.*(?:prefix|bound|binding)|(?:prefix|bound|binding).*thinking/is;

/** Blocks that the provider dropped because the text before them had changed. It also reports other changes. */
export function reasoningDropped({ diagnostics = [] }: AssistantMessage): number {
	return diagnostics
		.filter(({ type }) => type.endsWith("_input_transformations"))
		.flatMap(({ details }) => (details?.transformations ?? []) as { type?: string; reason?: string }[])
		.filter(
			({ type = "", reason = "prefix" }) => /^(?:thinking_dropped|reasoning)$/.test(type) && /prefix/.test(reason),
		).length;
}

export function createProfiles(
	find: (provider: string, id: string) => ModelFacts | undefined,
	routeOf: (model: ModelFacts) => Route,
): Profiles {
	const known = new Map<string, ModelProfile>();
	const seen = new Map<string, Observed>();
	const keyOf = ({ provider, model, responseModel = "" }: Named): string => `${provider}/${model} ${responseModel}`;
	return {
		profileFor(reply) {
			const memo = known.get(keyOf(reply));
			if (memo) return memo;
			const { provider, model: id, api, responseModel: answeredAs } = reply;
			const model = find(provider, id) ?? unlistedModel(provider, id, api);
			const answeredBy = answeredAs === undefined ? undefined : find(provider, answeredAs);
			const profile = profileOf(model, routeOf(model), { ...seen.get(`${provider}/${id}`), answeredAs, answeredBy });
			known.set(keyOf(reply), profile);
			return profile;
		},
		observe(reply) {
			const key = `${reply.provider}/${reply.model}`;
			const before = seen.get(key) ?? { wroteCache: false };
			const wroteCache = before.wroteCache || usageOf(reply).cacheWrite > 0;
			const dropped = reasoningDropped(reply) > 0 ? "dropped" : undefined;
			const reasoning = STALE_THINKING.test(reply.errorMessage ?? "") ? "refused" : (before.reasoning ?? dropped);
			if (wroteCache === before.wroteCache && reasoning === before.reasoning) return false;
			seen.set(key, { wroteCache, reasoning });
			known.clear();
			return true;
		},
		refresh: () => known.clear(),
	};
}
