import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ModelFacts, ModelProfile, Route } from "../core/model/profile.ts";
import { profileOf, unlistedModel } from "../core/model/profile.ts";

type Named = Pick<AssistantMessage, "provider" | "model" | "api">;

/** Prices and cache rules for the models of one session. */
export interface Models {
	/** The model that the next request will go to. */
	current(ctx: ExtensionContext, lastReply: Named | undefined): ModelFacts;
	profile(model: ModelFacts): ModelProfile;
	profileFor(reply: Named): ModelProfile;
	/** Pi 0.87 tells its settings only as it compacts. */
	learnCompaction(settings: Route["compaction"]): void;
}

/** The `api` of a model that routes each request to some other model. */
const VIRTUAL = "pi-virtual";

export function createModels(pi: ExtensionAPI, { modelRegistry, model: first }: ExtensionContext): Models {
	// A model handed to the SDK directly is in no registry, so each one that we meet is remembered.
	const met = new Map<string, ModelFacts>(first ? [[`${first.provider}/${first.id}`, first]] : []);
	const profiles = new Map<string, ModelProfile>();
	let thinking = pi.getThinkingLevel() !== "off";
	let { compaction } = pi.getSettings?.() ?? {};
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
			if ("getSettings" in pi) ({ compaction } = pi.getSettings());
			thinking = pi.getThinkingLevel() !== "off";
			if (model) met.set(`${model.provider}/${model.id}`, model);
			// A router's choice is not known until after our hook. It mostly stays with the model that answered last.
			if (lastReply && (!model || model.api === VIRTUAL)) return find(lastReply);
			return model ?? unlistedModel("none", "none", "none");
		},
		profile,
		learnCompaction(settings) {
			compaction = settings;
		},
		profileFor(reply) {
			const key = `${reply.provider}/${reply.model}`;
			const known = profiles.get(key) ?? profile(find(reply));
			profiles.set(key, known);
			return known;
		},
	};
}
