import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import { type ExtensionAPI, type ExtensionContext, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { ModelFacts, ModelProfile, Route } from "../core/model/profile.ts";
import { createProfiles, type Profiles } from "../core/model/profiles.ts";

/** Prices and cache rules for the models of one session. */
export interface Models extends Profiles {
	/** Of the model that the next request will go to. */
	current(ctx: ExtensionContext, lastReply: AssistantMessage | undefined): ModelProfile;
	compaction(): CompactionSettings;
}

export type CompactionSettings = ReturnType<ExtensionAPI["getSettings"]>["compaction"];

/** The `api` of a model that routes each request to some other model. */
const VIRTUAL = "pi-virtual";

export function compactionOnDisk(cwd: string): NonNullable<CompactionSettings> {
	const settings = SettingsManager.create(cwd);
	return { ...settings.getGlobalSettings().compaction, ...settings.getProjectSettings().compaction };
}

export function routeOf({ provider, id }: ModelFacts, compaction: CompactionSettings, thinking = true): Route {
	const { PI_CACHE_RETENTION, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
	return {
		thinking,
		longRetention: PI_CACHE_RETENTION === "long",
		awsRegion: AWS_REGION ?? AWS_DEFAULT_REGION,
		compaction: { ...compaction, ...compaction?.modelOverrides?.[`${provider}/${id}`] },
	};
}

export function createModels(pi: ExtensionAPI, { modelRegistry, model: first, cwd }: ExtensionContext): Models {
	// A model handed to the SDK directly is in no registry, so each one that we meet is remembered.
	const met = new Map<string, ModelFacts>(first ? [[`${first.provider}/${first.id}`, first]] : []);
	// Pi 0.87 has no getSettings.
	const onDisk = "getSettings" in pi ? undefined : compactionOnDisk(cwd);
	const compaction = (): CompactionSettings => onDisk ?? pi.getSettings().compaction;
	// As Pi's own footer decides it.
	const isSubscription = (model: ModelFacts): boolean =>
		model.provider === "kimi-coding" ||
		(modelRegistry.isUsingOAuth(model as Model<Api>) &&
			modelRegistry.getProvider(model.provider)?.auth.oauth?.isSubscription === true);
	const profiles = createProfiles(
		(provider, id) => met.get(`${provider}/${id}`) ?? modelRegistry.find(provider, id),
		(model) => ({
			...routeOf(model, compaction(), pi.getThinkingLevel() !== "off"),
			subscription: isSubscription(model),
		}),
	);
	return {
		...profiles,
		current({ model }, lastReply) {
			profiles.refresh();
			if (model) met.set(`${model.provider}/${model.id}`, model);
			// A router's choice is not known until after our hook. It mostly stays with the model that answered last.
			const isSame = lastReply?.provider === model?.provider && lastReply?.model === model?.id;
			if (lastReply && (!model || model.api === VIRTUAL || isSame)) return profiles.profileFor(lastReply);
			return profiles.profileFor({
				provider: model?.provider ?? "none",
				model: model?.id ?? "none",
				api: model?.api ?? "none",
			});
		},
		compaction,
	};
}

export function modelNamed<Found>(registry: { find: (provider: string, id: string) => Found }, name: string): Found {
	const [provider = "", ...id] = name.split("/");
	return registry.find(provider, id.join("/"));
}
