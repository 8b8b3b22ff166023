import { summariserTokens } from "../base/tokens.ts";
import { cutKeeping } from "../conversation/item.ts";
import type { Batch } from "../edits/decision.ts";
import { beatsCompacting, clears, keptTokens } from "../pruning/line.ts";
import { batchOf, pendingIn } from "../pruning/pending.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { STUB_TOKENS } from "../pruning/strategies/strategy.ts";
import { type DigestCompaction, digestCompaction } from "./digest.ts";

export type Moment = "pi's line" | "overflow" | "end of step" | "end of run";

export type CompactionPlan =
	/** At Pi's line, this means that Pi is not to compact either. */
	| { readonly do: "nothing" }
	/** Pruning makes enough room. */
	| { readonly do: "batch"; readonly batch: Batch }
	| { readonly do: "digest"; readonly digest: DigestCompaction }
	/** Pi's summariser compacts, or another extension does. */
	| { readonly do: "ask pi" };

const NOTHING = { do: "nothing" } as const;
const ASK_PI = { do: "ask pi" } as const;

/** The batch that gets the context clear of Pi's line, if that is cheaper than a compaction. */
function batchInstead(input: PlanInput): Batch | undefined {
	const { tuning, profile, counter, size } = input;
	if (counter.isTooLargeToLeave(profile)) return undefined;
	const { proposals, tokens, price, prices } = pendingIn(input);
	const line = Math.min(size(), profile.compaction.above);
	const helps = clears(tuning, line, size(), tokens) && beatsCompacting(input, prices.rates, tokens, price);
	return helps ? batchOf(input, proposals, "window nearly full") : undefined;
}

/**
 * Our compaction, if the config wants one and it can be written. What it keeps is measured as pruned, since the next
 * request takes what is pending for free. So it keeps more steps than Pi would, in the same room.
 */
function digestOrPi(input: PlanInput): CompactionPlan {
	if (input.config.compaction.mode !== "digest") return ASK_PI;
	const { conversation, counter, tuning, profile } = input;
	const leaving = pendingIn(input).proposals.filter(({ prune }) => prune?.by !== "failed");
	const going = new Set(leaving.flatMap(({ calls }) => calls.map(({ id }) => id)));
	const live = conversation.liveMessages().filter(({ message }) => message.role !== "compactionSummary");
	const storedRoom = (tuning.storedShare * profile.compaction.above) / counter.scale;
	const cut = Math.max(
		cutKeeping(live, keptTokens(input), ({ id }) => (going.has(id) ? STUB_TOKENS : counter.shownTokens(id))),
		cutKeeping(live, storedRoom, ({ message, tokens }) => summariserTokens(message, tokens)),
	);
	const digest = cut > 0 && live[cut] ? digestCompaction(input, live[cut].id) : undefined;
	return digest ? { do: "digest", digest } : ASK_PI;
}

function atPisLine(input: PlanInput): CompactionPlan {
	const { counter, ledger, profile } = input;
	// After a failed request, or with no usage, Pi estimates from the unpruned history.
	const isBelowLine = counter.atMost(input.size()) < profile.compaction.above;
	if (isBelowLine && counter.netRemoved(ledger) > 0) return NOTHING;
	const batch = batchInstead(input);
	return batch ? { do: "batch", batch } : digestOrPi(input);
}

/**
 * Whether we must compact although Pi has not asked. Pruning keeps Pi from compacting, so the stored context would grow
 * until Pi alone could no longer compact it.
 */
export function isDueUnasked(input: PlanInput): boolean {
	return input.power().state === "on" && input.ledger.hasPruned && input.counter.isTooLargeToLeave(input.profile);
}

export function planCompaction(input: PlanInput, moment: Moment): CompactionPlan {
	if (moment === "pi's line" || moment === "overflow") {
		if (input.power().state !== "on" || !input.ledger.isActive) return ASK_PI;
		return moment === "overflow" ? digestOrPi(input) : atPisLine(input);
	}
	if (!isDueUnasked(input)) return NOTHING;
	// Where another extension wrote the last compaction, the next is left to it too.
	const plan = input.branch.summarised?.entry.fromHook ? ASK_PI : digestOrPi(input);
	// Only a digest can be put in without ending the run, and only Pi's route needs the run to have ended.
	return plan.do === (moment === "end of step" ? "digest" : "ask pi") ? plan : NOTHING;
}
