import type { Message } from "../base/messages.ts";
import { nameMatcher } from "../base/patterns.ts";
import type { Branch } from "../branch.ts";
import { type Limits, limitsFor } from "../config/limits.ts";
import type { Config, Prompts } from "../config/schema.ts";
import type { Policy } from "../config/tuning.ts";
import type { Call } from "../conversation/call.ts";
import type { StoredMessage } from "../conversation/item.ts";
import { readTranscript, type Transcript } from "../conversation/transcript.ts";
import type { ModelProfile } from "../model/profile.ts";
import { type Protection, protectionOf } from "./protection.ts";

/** What Pi and the user's files say at the moment of a request. */
export interface Host {
	readonly config: Config;
	readonly policy: Policy;
	readonly prompts: Prompts;
	readonly profile: ModelProfile;
	readonly now: number;
	readonly systemTokens: number;
	/** Which of our tools the model can call. */
	readonly tools: { compress: boolean; recall: boolean };
	/** The previous request carried our cache breakpoint. */
	readonly breakpointHeld: boolean;
	/** Whether a digest may quote a message. Another extension may be redacting it. */
	readonly canQuote: (stored: StoredMessage) => boolean;
	readonly skillFiles: readonly string[];
	/** Why we are off whatever the config and the session say, if we are. */
	readonly unavailable?: string;
}

/** Everything a decision may depend on. The functions answer by the decisions that are recorded when they are called. */
export interface PlanInput extends Host, Pick<Branch, "conversation" | "ledger" | "counter" | "cache"> {
	readonly branch: Branch;
	readonly transcript: Transcript;
	/** The transcript's calls that are not folded. In a long session they are few, and only they can still be changed. */
	readonly calls: readonly Call[];
	readonly limits: Limits;
	readonly protection: Protection;
	/** The size of the next request, and its size with no decision applied. */
	size(): number;
	unprunedSize(): number;
	isAboveFloor(): boolean;
	isManual(): boolean;
	strategiesRun(): boolean;
	whyOff(): string | undefined;
	/** Whether more may be pruned. */
	isOn(): boolean;
}

/** Without `messages`, the input is that of the stored conversation. */
export function planInputOf(branch: Branch, host: Host, messages?: readonly Message[]): PlanInput {
	const { conversation, ledger, counter, cache } = branch;
	const { config, profile } = host;
	const transcript = readTranscript(conversation, messages);
	let protection: Protection | undefined;
	const input: PlanInput = {
		...host,
		branch,
		conversation,
		ledger,
		counter,
		cache,
		transcript,
		calls: transcript.calls.filter(({ id }) => counter.shownTokens(id) > 0),
		limits: limitsFor(config, profile),
		get protection() {
			protection ??= protectionOf(input);
			return protection;
		},
		size: () => Math.round(counter.contextTokens(host.systemTokens)),
		unprunedSize: () => input.size() + counter.netRemoved(ledger),
		// By the largest size so far. Otherwise each batch or compaction would stop pruning until the context had regrown.
		isAboveFloor: () => Math.max(branch.savings.peak, input.size(), input.unprunedSize()) > input.limits.floor,
		isManual: () => ledger.manual ?? config.manualMode.enabled,
		strategiesRun: () => !input.isManual() || config.manualMode.automaticStrategies,
		whyOff: () => host.unavailable ?? whyOff(config, profile.model, ledger.power),
		isOn: () => ledger.isActive && !input.whyOff(),
	};
	return input;
}

function whyOff({ enabled, disabledModels }: Config, model: string, power: boolean | undefined): string | undefined {
	if (!enabled) return '"enabled" is false in the config';
	if (power !== undefined) return power ? undefined : "of /dcp off";
	// An id with no provider stands for that model on any.
	const isDisabled = nameMatcher(disabledModels.flatMap((name) => (name.includes("/") ? name : [name, `*/${name}`])));
	return isDisabled(model) ? `${model} is in disabledModels` : undefined;
}
