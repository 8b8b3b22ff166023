// What has been pruned and saved, in words: the footer, and the amounts that the pages share with it.

import { counted, oneLine, short } from "../core/base/text.ts";
import type { Batch, Cause } from "../core/edits/decision.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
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
