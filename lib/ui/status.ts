// One-line texts: the footer, amounts saved, and the notices about batches, compactions and pins.

import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { counted, oneLine, short } from "../core/base/text.ts";
import type { Call } from "../core/conversation/call.ts";
import { isStep } from "../core/conversation/item.ts";
import { type Batch, type Cause, noteIn } from "../core/edits/decision.ts";
import { carriedResults } from "../core/edits/render.ts";
import { titleOf } from "../core/edits/stubs.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import { lineOf } from "../core/pruning/room.ts";
import { savingOf } from "../core/pruning/strategies/strategy.ts";
import { type Outlook, outlookOf } from "../core/reports/outlook.ts";
import { removedIn, type Saved, savedIn } from "../core/reports/saved.ts";

const NOUNS: Record<Cause, string> = {
	duplicate: "duplicate",
	failed: "failed input",
	stale: "stale read",
	aged: "old output",
	compression: "compressed result",
	fold: "folded call",
};

/** Small amounts get a third digit, so that they do not show as nothing. */
export function money(dollars: number): string {
	const size = Math.abs(dollars);
	return `${dollars < 0 ? "-" : ""}$${size.toFixed(size < 0.1 ? 3 : 2)}`;
}

/** "2 duplicates, 1 stale read" */
export function countsByCause(counts: Partial<Record<Cause, number>>): string {
	return (Object.keys(NOUNS) as Cause[])
		.flatMap((cause) => (counts[cause] ? counted(counts[cause], NOUNS[cause]) : []))
		.join(", ");
}

function percent(amount: number): string {
	return `${Math.abs(amount).toFixed(Math.abs(amount) < 1 ? 1 : 0)}%`;
}

/** In money where that is paid for each token, and otherwise as a share. */
function savingInShort({ profile }: PlanInput, { dollars, percent: share }: Saved): string {
	const amount = profile.billing === "money" ? dollars : share;
	if (amount === undefined || amount === null) return "on";
	const size = profile.billing === "money" ? money(Math.abs(amount)) : percent(amount);
	return amount < 0 ? `cost ~${size} extra` : `saved ~${size}`;
}

/** It stands under Pi's own figure for the window, so it gives no size that could be taken for that. */
export function statusLine(input: PlanInput): string {
	const { state } = input.power();
	if (state === "paused") return "dcp paused: mend the config";
	if (state !== "on") return "dcp off";
	const [removed, saved] = [removedIn(input), savedIn(input)];
	const hasActed = input.ledger.hasPruned || input.branch.savings.compactions > 0;
	const parts = [
		savingInShort(input, saved),
		removed > 0 ? `${short(removed)} tokens pruned` : !hasActed && "nothing pruned yet",
		input.profile.billing === "local" && saved.reprocessed > 0 && `${short(saved.reprocessed)} processed again`,
		input.isManual() && "manual",
	];
	return `dcp ${parts.filter(Boolean).join(" · ")}`;
}

/** "Saved", and "~31%, ~$0.34 against Pi alone (estimate), 1.2M fewer tokens over 40 requests" */
export function savingWords({ tokens, dollars, percent: share, whyNot, requests }: Saved): [string, string] {
	const sent = `${short(Math.abs(tokens))} ${tokens < 0 ? "more" : "fewer"} tokens over ${counted(requests, "request")}`;
	if (whyNot) return ["Saved", `no figure, because ${whyNot}${requests > 0 ? `; ${sent}` : ""}`];
	if (requests === 0) return ["Saved", "nothing yet"];
	const amounts = [share !== null && percent(share), dollars !== undefined && money(Math.abs(dollars))].filter(Boolean);
	const net = amounts.length > 0 ? `~${amounts.join(", ~")} against Pi alone (estimate), ` : "";
	return [(dollars ?? share ?? tokens) < 0 ? "Extra cost" : "Saved", net + sent];
}

export function batchLine({ prunes, fold, images, why }: Batch): string {
	const counts: Partial<Record<Cause, number>> = {};
	for (const { by } of prunes) counts[by] = (counts[by] ?? 0) + 1;
	const deeds = [
		prunes.length > 0 && `pruned ${countsByCause(counts)}`,
		fold && `folded ${counted(fold.steps.length, "step")}`,
		images && `pruned the images of ${counted(images.length, "message")}`,
	];
	return `pi-dcp ${deeds.filter(Boolean).join(" and ")} (${oneLine(why, 40)})`;
}

export function batchInsteadLine(batch: Batch): string {
	return `${batchLine(batch)}. That made enough room, so no compaction was needed.`;
}

export const NOT_NEEDED_LINE = "No compaction was needed: as pi-dcp sends it, the conversation still fits.";

/** What went and what stayed. Call it once the branch has taken the compaction in. */
export function compactionLine(input: PlanInput, entry: CompactionEntry, { due } = outlookOf(input)): string {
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
		`pi-dcp compacted the first ${counted(steps, "step")} into a digest, ${how}.`,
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

export function atTooLowLine({ config, profile }: PlanInput): string {
	return `compaction.at ${config.compaction.at} leaves ${oneLine(profile.model)} no room to work in.`;
}

/** What `compaction.at` comes to for the model in use. */
export function atEffectLine(input: PlanInput): string {
	const { enabled, above } = input.profile.compaction;
	const model = oneLine(input.profile.model);
	if (!enabled) return "compaction.at has no effect while Pi's auto-compaction is off. Pi's /settings turns it on.";
	if (lineOf(input) < above) return `With ${model}, the context is compacted at ${short(lineOf(input))} tokens.`;
	if (above === Infinity) return `The window of ${model} is not known, so give compaction.at in tokens.`;
	return `Pi compacts ${model} at ${short(above)} already, so compaction.at changes nothing for it.`;
}
