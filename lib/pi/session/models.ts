import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type ModelFacts, type ModelProfile, nameOfModel, type Route } from "../../core/model/profile.ts";
import { Profiles } from "../../core/model/profiles.ts";

export type CompactionSettings = ReturnType<ExtensionAPI["getSettings"]>["compaction"];

/** The `api` of a model that routes each request to some other model. */
const VIRTUAL = "pi-virtual";

export function routeOf(model: ModelFacts, compaction: CompactionSettings, thinking = true): Route {
	const { PI_CACHE_RETENTION, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
	return {
		thinking,
		longRetention: PI_CACHE_RETENTION === "long",
		awsRegion: AWS_REGION ?? AWS_DEFAULT_REGION,
		compaction: { ...compaction, ...compaction?.modelOverrides?.[nameOfModel(model)] },
	};
}

/** Whether the model is paid for by a subscription, as Pi's own footer decides it. */
function isSubscription(registry: ExtensionContext["modelRegistry"], model: ModelFacts): boolean {
	if (model.provider === "kimi-coding") return true;
	const isOAuth = registry.isUsingOAuth(model as Model<Api>);
	return isOAuth && registry.getProvider(model.provider)?.auth.oauth?.isSubscription === true;
}

/** Prices and cache rules for the models of one session. */
export class Models {
	readonly profiles: Profiles;
	/** A model handed to the SDK directly is in no registry, so each one that we meet is remembered. */
	readonly #met = new Map<string, ModelFacts>();

	constructor(pi: ExtensionAPI, { modelRegistry, model: first }: ExtensionContext) {
		if (first) this.#met.set(nameOfModel(first), first);
		this.profiles = new Profiles({
			find: (provider, id) => this.#met.get(nameOfModel({ provider, id })) ?? modelRegistry.find(provider, id),
			routeOf(model) {
				const { compaction, cacheWarming } = pi.getSettings();
				const route = routeOf(model, compaction, pi.getThinkingLevel() !== "off");
				return { ...route, warming: cacheWarming, subscription: isSubscription(modelRegistry, model) };
			},
		});
	}

	profileOf({ provider = "none", id = "none", api = "none" }: Partial<ModelFacts> = {}): ModelProfile {
		return this.profiles.profileFor({ provider, model: id, api });
	}

	/** The profile of the model that the next request will go to. */
	current(selected: ModelFacts | undefined, lastReply: AssistantMessage | undefined): ModelProfile {
		if (selected) this.#met.set(nameOfModel(selected), selected);
		const answeredLast = lastReply && nameOfModel({ provider: lastReply.provider, id: lastReply.model });
		const isSame = answeredLast === nameOfNext(selected, lastReply);
		const profile = lastReply && isSame ? this.profiles.profileFor(lastReply) : this.profileOf(selected);
		// A router may choose the model that refused again, and the others do not mind its rule.
		const mayBeRefused = selected?.api === VIRTUAL && this.profiles.hasRefusedRoles;
		return mayBeRefused ? { ...profile, needsAlternatingRoles: true } : profile;
	}
}

/**
 * The model that the next request will go to, as `provider/id`. A router's choice is not known until after our hook,
 * but it mostly stays with the model that answered last.
 */
export function nameOfNext(selected: ModelFacts | undefined, lastReply: AssistantMessage | undefined): string {
	const isOpen = !selected || selected.api === VIRTUAL;
	if (isOpen && lastReply) return nameOfModel({ provider: lastReply.provider, id: lastReply.model });
	return nameOfModel(selected ?? { provider: "none", id: "none" });
}

/** Whether the next request may go to this model. */
export function isSelected(selected: ModelFacts | undefined, name: string): boolean {
	return selected !== undefined && (selected.api === VIRTUAL || nameOfModel(selected) === name);
}

export function modelNamed<Found>(registry: { find: (provider: string, id: string) => Found }, name: string): Found {
	const [provider = "", ...id] = name.split("/");
	return registry.find(provider, id.join("/"));
}
