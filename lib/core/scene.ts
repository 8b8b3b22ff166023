import type { Branch } from "./branch.ts";
import { type Limits, limitsFor } from "./config/limits.ts";
import type { Config } from "./config/schema.ts";
import { contextTokens } from "./gauge.ts";
import type { Message } from "./messages.ts";
import type { Tariff } from "./tariff.ts";
import { readTranscript, storedMessages, type Transcript } from "./transcript.ts";

export const PROMPT_NAMES = [
	"compress-range",
	"compress-message",
	"soft-nudge",
	"strong-nudge",
	"hard-nudge",
	"iteration-nudge",
] as const;
export type Prompts = Record<(typeof PROMPT_NAMES)[number], string>;

/** What Pi and the user's files say at the moment of a request. */
export interface Host {
	readonly config: Config;
	readonly prompts: Prompts;
	readonly tariff: Tariff;
	readonly now: number;
	readonly systemTokens: number;
	/** Which of our tools the model can call. */
	readonly tools: { compress: boolean; recall: boolean };
	/** The previous request carried our cache mark. */
	readonly markHeld: boolean;
	readonly skillFiles: readonly string[];
}

/** Everything a decision may depend on. */
export interface Scene extends Host {
	readonly branch: Branch;
	readonly transcript: Transcript;
	readonly limits: Limits;
}

export function sceneOf(
	branch: Branch,
	host: Host,
	messages: readonly Message[] = storedMessages(branch.history),
): Scene {
	const transcript = readTranscript(branch.history, messages);
	return { ...host, branch, transcript, limits: limitsFor(host.config, host.tariff) };
}

/** The size of the next request, with the decisions recorded so far. */
export function sizeOf({ branch, systemTokens }: Scene): number {
	return contextTokens(branch.gauge, systemTokens);
}

export function isManual({ branch, config }: Scene): boolean {
	return branch.ledger.manual ?? config.manualMode.enabled;
}
