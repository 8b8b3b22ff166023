// One-line texts: the footer, and the line for a batch.

import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { counted, oneLine, short } from "../core/base/text.ts";
import { textTokens } from "../core/base/tokens.ts";
import type { Call } from "../core/conversation/call.ts";
import { isStep } from "../core/conversation/item.ts";
import { type Batch, type Cause, noteIn } from "../core/edits/decision.ts";
import { carriedResults } from "../core/edits/render.ts";
import { titleOf } from "../core/edits/stubs.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import { type Saved, savedIn } from "../core/reports/saved.ts";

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

/** Where no money is paid for each token, the share leads. */
export function statusLine(input: PlanInput): string {
	const { state } = input.power();
	if (state === "paused") return "dcp paused: mend the config";
	if (state !== "on") return "dcp off";
	const [size, unpruned, saved] = [input.size(), input.unprunedSize(), savedIn(input)];
	const sizes = unpruned > size ? `${short(size)} of ${short(unpruned)}` : short(size);
	const verb = (saved.dollars ?? saved.percent ?? 0) < 0 ? "lost" : "saved";
	const parts = [
		input.profile.billing !== "money" && saved.percent !== null && `${verb} ~${percent(saved.percent)}`,
		sizes,
		saved.dollars !== undefined && `${verb} ~${money(Math.abs(saved.dollars))}`,
		input.profile.billing === "local" && saved.reprocessed > 0 && `${short(saved.reprocessed)} processed again`,
	];
	return `dcp ${input.isManual() ? "manual " : ""}${parts.filter(Boolean).join(" · ")}`;
}

/** "saved", and "~31%, ~$0.34 net (estimate), 1.2M fewer tokens over 40 requests" */
export function savingWords({ tokens, dollars, percent: share, whyNot, requests }: Saved): [string, string] {
	const sent = `${short(Math.abs(tokens))} ${tokens < 0 ? "more" : "fewer"} tokens over ${counted(requests, "request")}`;
	if (whyNot) return ["Saved", `no figure, because ${whyNot}${requests > 0 ? `; ${sent}` : ""}`];
	const amounts = [share !== null && percent(share), dollars !== undefined && money(Math.abs(dollars))].filter(Boolean);
	const net = amounts.length > 0 ? `~${amounts.join(", ~")} net (estimate), ` : "";
	return [(dollars ?? share ?? tokens) < 0 ? "Lost" : "Saved", net + sent];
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
export function compactionLine(input: PlanInput, entry: CompactionEntry): string {
	const { branch, conversation, counter } = input;
	const gone = conversation.items.slice(0, conversation.all.get(entry.firstKeptEntryId)?.itemIndex);
	const steps = gone.filter(isStep).length;
	const prompts = gone.filter(({ first }) => first.message.role === "user").length;
	const size = short(counter.scale * textTokens(entry.summary));
	const how = noteIn(entry) ? "with a second model's note" : "with no model call";
	const pins = carriedResults(branch).length;
	const stayed = `the last ${counted(conversation.step - steps, "step")}${pins > 0 ? ` and ${counted(pins, "pinned result")}` : ""}`;
	return `pi-dcp compacted ${counted(steps, "step")} and ${counted(prompts, "message")} of yours into a digest of ${size} tokens, ${how}. Kept: ${stayed}. /dcp list shows what went, and /dcp restore brings it back.`;
}

export function pendingLine(tokens: number): string {
	return `pi-dcp will prune about ${short(tokens)} tokens with your next message. /dcp list shows what, and /dcp pin keeps it.`;
}

export function lostPinsLine(lost: readonly Call[]): string {
	const named = lost.map((call) => `${call.label} (${titleOf(call)})`).join(", ");
	return `the compaction had no room for all pins. These went, and are no longer pinned: ${oneLine(named, 1000)}. The model can still recall them.`;
}

export function atTooLowLine({ config, profile }: PlanInput): string {
	return `compaction.at ${config.compaction.at} leaves ${oneLine(profile.model)} no room to work in.`;
}
