import type { Message } from "../base/messages.ts";
import type { Branch } from "../branch.ts";
import { type Limits, limitsFor } from "../config/limits.ts";
import type { Call } from "../conversation/call.ts";
import { matchTranscript, type Transcript, transcriptOf } from "../conversation/transcript.ts";
import { withAlternatingRoles } from "../edits/roles.ts";
import type { Host } from "./host.ts";
import { type Power, powerOf } from "./power.ts";
import { type Protection, protectionOf } from "./protection.ts";

/**
 * Everything a decision may depend on. The functions answer by the decisions that are recorded when they are called.
 * A copy made by spreading lacks `transcript`, `unfoldedCalls` and `protection`.
 */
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

/**
 * The parts that take a pass over the whole context, each made on first use: most events need only sizes. The getters
 * of an object literal would keep Pi's copy of the context alive until the next full garbage collection.
 */
class CostlyParts {
	readonly #branch: Branch;
	readonly #host: Host;
	readonly #messages: readonly Message[] | undefined;
	#transcript?: Transcript;
	#unfoldedCalls?: Call[];
	#protection?: Protection;

	constructor(branch: Branch, host: Host, messages: readonly Message[] | undefined) {
		this.#branch = branch;
		this.#host = host;
		this.#messages = messages;
	}

	get transcript(): Transcript {
		const { conversation, quotable } = this.#branch;
		this.#transcript ??= this.#messages
			? matchTranscript(conversation.liveMessages(), this.#messages)
			: transcriptOf(conversation.liveMessages(), quotable);
		return this.#transcript;
	}

	get unfoldedCalls(): Call[] {
		this.#unfoldedCalls ??= this.transcript.liveCalls.filter(({ id }) => this.#branch.counter.shownTokens(id) > 0);
		return this.#unfoldedCalls;
	}

	get protection(): Protection {
		this.#protection ??= protectionOf(this.#branch, this.#host);
		return this.#protection;
	}
}

/** Without `messages`, the input is that of the stored conversation. */
export function planInputOf(branch: Branch, host: Host, messages?: readonly Message[]): PlanInput {
	const { conversation, quotable, ledger, counter, cache } = branch;
	const { config, profile } = host;
	const input: PlanInput = Object.assign(new CostlyParts(branch, host, messages), host, {
		branch,
		conversation,
		ledger,
		counter,
		cache,
		quotable,
		limits: limitsFor(config, profile),
		size: () => Math.round(counter.contextTokens(host.systemTokens)),
		unprunedSize: () => input.size() + counter.netRemoved(ledger),
		// By the largest size so far. Otherwise each batch or compaction would stop pruning until the context had regrown.
		isAboveFloor: () => Math.max(counter.peak, input.size(), input.unprunedSize()) > input.limits.floor,
		isManual: () => ledger.manual ?? config.manualMode.enabled,
		strategiesRun: () => !input.isManual() || config.manualMode.automaticStrategies,
		power: () => powerOf(branch, host, input.unprunedSize()),
	});
	return input;
}

/** A rendered request in the form that its model takes. */
export function inFormFor({ profile, ledger }: Pick<PlanInput, "profile" | "ledger">, messages: Message[]): Message[] {
	return profile.needsAlternatingRoles && ledger.isActive ? withAlternatingRoles(messages) : messages;
}
