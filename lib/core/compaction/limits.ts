// When a compaction is due. What it takes is for the plan to say.

import type { Message } from "../base/messages.ts";
import { messageTokens, storedTokens } from "../base/tokens.ts";
import { cutKeeping, type StoredMessage } from "../conversation/item.ts";
import { EARLY } from "../cost/token-counter.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { lineOf } from "../pruning/room.ts";

export interface Limit {
	/**
	 * Pi watches the window by itself. It knows nothing of a lower limit that the provider has shown, or of the user's. And
	 * since pruning keeps it from compacting, the stored context would grow until Pi alone could no longer compact it.
	 */
	readonly reason: "window" | "provider's limit" | "compaction.at" | "stored size";
	/** The size of the request at which it is reached. For the stored size, that is a forecast. */
	readonly tokens: number;
	/** The share of it that is used up. */
	readonly used: number;
}

/** A summariser keeps all that Pi does, so it is not asked again until this many times as much is stored. */
const WORTH_SUMMARISING = 1.25;

export function storedContext({ conversation }: Pick<PlanInput, "conversation">): StoredMessage[] {
	return [...conversation.live.values()].filter(({ message }) => message.role !== "compactionSummary");
}

/** Pi asks for no compaction while the stored messages are fewer than it would keep, however large their summary is. */
export function piCanCompact(input: PlanInput): boolean {
	return cutKeeping(storedContext(input), input.profile.compaction.kept) > 0;
}

function reasonForLine(input: PlanInput): Limit["reason"] {
	const { compaction, isWindowLearned } = input.profile;
	if (lineOf(input) < compaction.above) return "compaction.at";
	return isWindowLearned ? "provider's limit" : "window";
}

/** The limits that hold, the nearest first. `incoming` is a message that the branch does not have yet. */
function limitsOf(input: PlanInput, incoming?: Message): Limit[] {
	const { counter, ledger, profile } = input;
	if (!profile.compaction.enabled) return [];
	const size = input.size() + counter.scale * messageTokens(incoming);
	const line = lineOf(input);
	const limits: Limit[] = [{ reason: reasonForLine(input), tokens: line, used: size / line }];
	if (ledger.hasPruned) {
		const stored = counter.scale * (counter.summarised + (incoming ? storedTokens(incoming) : 0));
		const used = stored / profile.compaction.above;
		if (used > 0) limits.push({ reason: "stored size", tokens: Math.round(size / used), used });
	}
	return limits.filter(({ tokens }) => tokens < Infinity).sort((a, b) => b.used - a.used);
}

/** The limit that brings the next compaction. Undefined where none will come. */
export function firstLimit(input: PlanInput): Limit | undefined {
	return limitsOf(input)[0];
}

/** The limit, of those that Pi does not watch, of which more than `share` is used up. */
export function limitReached(input: PlanInput, share: number, incoming?: Message): Limit | undefined {
	if (input.power().state !== "on") return undefined;
	return limitsOf(input, incoming).find(({ reason, used }) => reason !== "window" && used > share);
}

function isWorthAsking(input: PlanInput): boolean {
	const { branch, conversation, config, profile } = input;
	const isSummarised = config.compaction.mode === "pi" || conversation.isLive(branch.summarised?.entry.id);
	const least = isSummarised ? WORTH_SUMMARISING * profile.compaction.kept : 0;
	return least === 0 || cutKeeping(storedContext(input), least) > 0;
}

/** Whether Pi is to compact before the next step. `incoming` is the step's last message, which Pi has yet to store. */
export function isDueAfterStep(input: PlanInput, incoming?: Message): boolean {
	return limitReached(input, 1, incoming) !== undefined && isWorthAsking(input);
}

/** Between runs a compaction comes early, so that the next run need not be interrupted. */
export function isNearlyDue(input: PlanInput): boolean {
	return limitReached(input, EARLY) !== undefined && isWorthAsking(input) && piCanCompact(input);
}

/** Whether a compaction comes before the next request. */
export function isCompactionNext(input: PlanInput): boolean {
	const isPastLimit = limitsOf(input).some(({ used }) => used > 1);
	const isRunOver = input.conversation.newest?.message.role === "assistant";
	return (isPastLimit && piCanCompact(input)) || (isRunOver && isNearlyDue(input));
}
