import type { Message } from "../base/messages.ts";
import type { Branch } from "../branch.ts";
import { type Limits, limitsFor } from "../config/limits.ts";
import type { Call } from "../conversation/call.ts";
import { matchTranscript, type Transcript, transcriptOf } from "../conversation/transcript.ts";
import { withAlternatingRoles } from "../edits/roles.ts";
import type { Host } from "./host.ts";
import { type Power, powerOf } from "./power.ts";
import { type Protection, protectionOf } from "./protection.ts";

/** Everything a decision may depend on. The functions answer by the decisions that are recorded when they are called. */
export interface PlanInput extends Host, Pick<Branch, "conversation" | "quotable" | "ledger" | "counter" | "cache"> {
	readonly branch: Branch;
	readonly transcript: Transcript;
	/** The transcript's calls that are not folded. In a long session they are few, and only they can still be changed. */
	readonly unfoldedCalls: readonly Call[];
	readonly limits: Limits;
	readonly protection: Protection;
	/** The size of the next request, and its size with no decision applied. */
	size(): number;
	unprunedSize(): number;
	isAboveFloor(): boolean;
	isManual(): boolean;
	strategiesRun(): boolean;
	power(): Power;
}

/** Without `messages`, the input is that of the stored conversation. */
export function planInputOf(branch: Branch, host: Host, messages?: readonly Message[]): PlanInput {
	const { conversation, quotable, ledger, counter, cache } = branch;
	const { config, profile } = host;
	// Most events need only sizes, and these take a pass over the whole context.
	let transcript: Transcript | undefined;
	let unfoldedCalls: Call[] | undefined;
	let protection: Protection | undefined;
	const input: PlanInput = {
		...host,
		branch,
		conversation,
		ledger,
		counter,
		cache,
		quotable,
		get transcript() {
			transcript ??= messages
				? matchTranscript(conversation.liveMessages(), messages)
				: transcriptOf(conversation.liveMessages(), quotable);
			return transcript;
		},
		get unfoldedCalls() {
			unfoldedCalls ??= input.transcript.liveCalls.filter(({ id }) => counter.shownTokens(id) > 0);
			return unfoldedCalls;
		},
		limits: limitsFor(config, profile),
		get protection() {
			protection ??= protectionOf(branch, host);
			return protection;
		},
		size: () => Math.round(counter.contextTokens(host.systemTokens)),
		unprunedSize: () => input.size() + counter.netRemoved(ledger),
		// By the largest size so far. Otherwise each batch or compaction would stop pruning until the context had regrown.
		isAboveFloor: () => Math.max(counter.peak, input.size(), input.unprunedSize()) > input.limits.floor,
		isManual: () => ledger.manual ?? config.manualMode.enabled,
		strategiesRun: () => !input.isManual() || config.manualMode.automaticStrategies,
		power: () => powerOf(branch, host, input.unprunedSize()),
	};
	return input;
}

/** A rendered request in the form that its model takes. */
export function inFormFor({ profile, ledger }: Pick<PlanInput, "profile" | "ledger">, messages: Message[]): Message[] {
	return profile.needsAlternatingRoles && ledger.isActive ? withAlternatingRoles(messages) : messages;
}
