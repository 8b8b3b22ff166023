// What the user is told of batches, compactions and pins.

import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { counted, oneLine, short } from "../core/base/text.ts";
import type { Reason } from "../core/compaction/plan.ts";
import type { Call } from "../core/conversation/call.ts";
import { isStep } from "../core/conversation/item.ts";
import { type Batch, noteIn } from "../core/edits/decision.ts";
import { carriedResults } from "../core/edits/render.ts";
import { titleOf } from "../core/edits/stubs.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import { lineOf } from "../core/pruning/room.ts";
import { savingOf } from "../core/pruning/strategies/strategy.ts";
import { type Outlook, outlookOf } from "../core/reports/outlook.ts";
import { batchLine } from "./status.ts";

export function batchInsteadLine(batch: Batch): string {
	return `${batchLine(batch)}. That made enough room, so no compaction was needed.`;
}

export const NOT_NEEDED_LINE = "No compaction was needed: as pi-dcp sends it, the conversation still fits.";

export const TOO_LARGE_LINE =
	"the newest message or result left the model no room to answer, so it was compacted too. The model can recall it in parts.";

function whyCompacted(input: PlanInput, reason: Reason): string {
	const line = short(lineOf(input));
	return {
		asked: "as you asked",
		window: `because the context had reached Pi's limit of ${line}`,
		"compaction.at": `because the context was at or near compaction.at, ${line}`,
		"provider's limit": `because the provider takes only ${short(input.profile.window)} tokens`,
		"stored size": "because the unpruned history had grown as large as Pi can summarise",
		overflow: "because the request was too large for the model",
		"rate limit": "because Pi took the provider's rate limit for an overflow",
	}[reason];
}

/** Why a compaction came, what went and what stayed. `input` is that of the branch with the compaction. */
export function compactionLine(
	input: PlanInput,
	entry: CompactionEntry,
	reason: Reason,
	{ due } = outlookOf(input),
): string {
	const { branch, conversation } = input;
	const gone = conversation.items.slice(0, conversation.all.get(entry.firstKeptEntryId)?.itemIndex);
	const steps = gone.filter(isStep).length;
	const how = noteIn(entry) ? "with a second model's note" : "with no model call";
	const pins = carriedResults(branch).length;
	const recent = counted(conversation.step - steps, "step");
	// The request after a compaction misses the cache anyway, and so takes what is pending too.
	const size = input.size() - input.counter.scale * savingOf(due);
	const before = entry.tokensBefore > 0 ? `, in place of ${short(entry.tokensBefore)}` : "";
	return [
		`pi-dcp compacted the first ${counted(steps, "step")} into a digest, ${how}, ${whyCompacted(input, reason)}.`,
		`Kept: the last ${recent}${pins > 0 ? ` and ${counted(pins, "pinned result")}` : ""}.`,
		`The next request has about ${short(size)} tokens${before}.`,
		"/dcp list shows what went, and /dcp restore brings a result back.",
	].join(" ");
}

/** What the next message takes out of the context, if anything. */
export function outlookLine({ counter }: PlanInput, { due, compacts }: Outlook): string | undefined {
	if (compacts)
		return "This session is too large for the model, and will be compacted with your next message. /dcp pin keeps a result through that.";
	if (due.length === 0) return undefined;
	return `pi-dcp will prune about ${short(counter.scale * savingOf(due))} tokens with your next message. /dcp list shows what, and /dcp pin keeps it.`;
}

/** Names each call, the first ten with their titles. */
export function titlesOf(calls: readonly Call[]): string {
	return calls.map((call, nth) => (nth < 10 ? `${call.label} (${oneLine(titleOf(call))})` : call.label)).join(", ");
}

export function lostPinsLine(lost: readonly Call[]): string {
	return `the compaction had no room for all pins. These went, and are no longer pinned: ${titlesOf(lost)}. The model can still recall them.`;
}

/** What `compaction.at` comes to for the model in use. */
export function atEffectLine(input: PlanInput): string {
	const { enabled, above, kept } = input.profile.compaction;
	const model = oneLine(input.profile.model);
	if (!enabled) return "compaction.at has no effect while Pi's auto-compaction is off. Pi's /settings turns it on.";
	const effect = `With ${model}, the context is compacted at ${short(lineOf(input))} tokens.`;
	const piWaits = `But Pi starts no compaction until the messages outside a digest pass ${short(kept)} tokens: lower its keepRecentTokens too.`;
	if (lineOf(input) < above) return lineOf(input) < 2 * kept ? `${effect} ${piWaits}` : effect;
	if (above === Infinity) return `The window of ${model} is not known, so give compaction.at in tokens.`;
	return `Pi compacts ${model} at ${short(above)} already, so compaction.at changes nothing for it.`;
}
