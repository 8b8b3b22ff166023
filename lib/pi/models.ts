import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ModelFacts, ModelProfile } from "../core/model/profile.ts";
import { profileOf, unlistedModel } from "../core/model/profile.ts";

type Named = Pick<AssistantMessage, "provider" | "model" | "api">;

/** Prices and cache rules for the models of one session. */
export interface Models {
	/** The model that the next request will go to. */
	current(ctx: ExtensionContext, lastReply: Named | undefined): ModelFacts;
	profile(model: ModelFacts): ModelProfile;
	profileFor(reply: Named): ModelProfile;
}

/** The `api` of a model that routes each request to some other model. */
const VIRTUAL = "pi-virtual";

export function createModels(pi: ExtensionAPI, { modelRegistry, model: first }: ExtensionContext): Models {
	// A model handed to the SDK directly is in no registry, so each one that we meet is remembered.
	const met = new Map<string, ModelFacts>(first ? [[`${first.provider}/${first.id}`, first]] : []);
	const profiles = new Map<string, ModelProfile>();
	let thinking = pi.getThinkingLevel() !== "off";
	// Pi 0.87 has no getSettings.
	const { compaction } = pi.getSettings?.() ?? {};
	const find = ({ provider, model, api }: Named): ModelFacts =>
		met.get(`${provider}/${model}`) ?? modelRegistry.find(provider, model) ?? unlistedModel(provider, model, api);
	const profile = (model: ModelFacts): ModelProfile =>
		profileOf(model, {
			thinking,
			longRetention: process.env.PI_CACHE_RETENTION === "long",
			compaction: { ...compaction, ...compaction?.modelOverrides?.[`${model.provider}/${model.id}`] },
		});
	return {
		current({ model }, lastReply) {
			profiles.clear();
			thinking = pi.getThinkingLevel() !== "off";
			if (model) met.set(`${model.provider}/${model.id}`, model);
			// A router's choice is not known until after our hook. It mostly stays with the model that answered last.
			if (lastReply && (!model || model.api === VIRTUAL)) return find(lastReply);
			return model ?? unlistedModel("none", "none", "none");
		},
		profile,
		profileFor(reply) {
			const key = `${reply.provider}/${reply.model}`;
			const known = profiles.get(key) ?? profile(find(reply));
			profiles.set(key, known);
			return known;
		},
	};
}

/** With message threads, Anthropic gets our cache mark only once, and the entry behind it would expire unseen. */
export function takesOurMark({ api, compat, baseUrl }: ModelFacts): boolean {
	const threads = compat && "supportsMessageThreads" in compat ? compat.supportsMessageThreads : undefined;
	return api === "anthropic-messages" && !(threads ?? /api\.anthropic\.com/.test(baseUrl ?? ""));
}
