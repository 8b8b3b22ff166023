import type { Message } from "../base/messages.ts";
import { type Limits, limitsFor } from "../config/limits.ts";
import type { Policy } from "../config/policy.ts";
import type { Prompts } from "../config/prompts.ts";
import type { Config } from "../config/schema.ts";
import type { Call } from "../conversation/call.ts";
import type { StoredMessage } from "../conversation/conversation.ts";
import { liveMessages, readTranscript, type Transcript, transcriptOf } from "../conversation/transcript.ts";
import { contextTokens, netRemoved, shownTokens } from "../cost/token-counter.ts";
import type { ModelProfile } from "../model/profile.ts";
import type { Branch } from "./branch.ts";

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
}

/** Everything a decision may depend on. */
export interface PlanInput extends Host {
	readonly branch: Branch;
	readonly transcript: Transcript;
	/** The transcript's calls that are not folded. In a long session they are few, and only they can still be changed. */
	readonly calls: readonly Call[];
	readonly limits: Limits;
}

/** Without `messages`, the input is that of the stored conversation. */
export function planInputOf(branch: Branch, host: Host, messages?: readonly Message[]): PlanInput {
	const live = messages ? [] : liveMessages(branch.conversation);
	const transcript = messages
		? readTranscript(branch.conversation, messages)
		: transcriptOf(
				live.map(({ message }) => message),
				live,
			);
	const calls = transcript.calls.filter(({ id }) => shownTokens(branch.counter, id) > 0);
	return { ...host, branch, transcript, calls, limits: limitsFor(host.config, host.profile) };
}

/** The size of the next request, with the decisions recorded so far. */
export function sizeOf({ branch, systemTokens }: PlanInput): number {
	return Math.round(contextTokens(branch.counter, systemTokens));
}

export function isManual({ branch, config }: PlanInput): boolean {
	return branch.ledger.manual ?? config.manualMode.enabled;
}

/** The size of the next request with no decision applied. */
export function unprunedSizeOf(input: PlanInput): number {
	return sizeOf(input) + netRemoved(input.branch.counter, input.branch.ledger);
}
