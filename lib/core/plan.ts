import type { Batch, Decision, Setup } from "./decision.ts";
import { settledEnd } from "./mark.ts";
import { nudge } from "./nudge.ts";
import { type Protection, protectionOf } from "./protection.ts";
import { type RewritePrices, rewritePrices } from "./rewrite.ts";
import type { Scene } from "./scene.ts";
import { pendingPrunes } from "./strategies/index.ts";
import type { Proposal } from "./strategies/strategy.ts";
import { placeOf, savingOf, timing } from "./timing.ts";

/** Stores a decision and folds it into the scene's branch before it returns. */
export type Recorder = (decision: Decision) => void;

/** The prunes that could be committed now, with what committing them all would save and cost. */
export interface Pending {
	readonly protection: Protection;
	readonly proposals: readonly Proposal[];
	readonly prices: RewritePrices;
	readonly tokens: number;
	readonly price: number;
}

function firstPlace(scene: Scene, proposals: readonly Proposal[]): number {
	return proposals.reduce((first, proposal) => Math.min(first, placeOf(scene, proposal)), Infinity);
}

export function pendingIn(scene: Scene): Pending {
	const protection = protectionOf(scene);
	const proposals = pendingPrunes(scene, protection);
	const prices = rewritePrices(scene);
	const saving = savingOf(proposals);
	const price = saving && prices.of(firstPlace(scene, proposals), saving);
	return { protection, proposals, prices, tokens: prices.scale * saving, price };
}

export function batchOf(scene: Scene, pending: Pending, why: string, proposals = pending.proposals): Batch {
	const prunes = proposals.map(({ prune }) => prune);
	// A batch that resumes from our mark must keep it, since a request has room for only one.
	const resumes = pending.prices.behindMark(firstPlace(scene, proposals));
	const mark = resumes ? scene.branch.ledger.mark : settledEnd(scene, pending.protection, proposals);
	return { kind: "batch", why, prunes, ...(mark && scene.tariff.cache === "marked" && { mark }) };
}

/**
 * Records how we take part in requests, when that has changed. A session we never took part in is left untouched.
 * Skipping an entry changes text that the model has seen, so it counts as a change where that breaks reasoning.
 */
export function recordSetup({ branch, tariff }: Scene, setup: Setup, record: Recorder): void {
	const { skipped, ledger } = branch;
	const recorded = ledger.setup;
	const same =
		recorded?.active === setup.active &&
		recorded.labels === setup.labels &&
		recorded.toolHash === setup.toolHash &&
		(tariff.reasoning !== "refused" || (recorded.skipped ?? 0) === skipped);
	if (recorded ? !same : setup.active) record({ ...setup, ...(skipped > 0 && { skipped }) });
}

/** Takes the decisions for one request. Run again on the same conversation, it takes none. */
export function plan(scene: Scene, record: Recorder): void {
	const { ledger, history, batchedAfter } = scene.branch;
	if (!ledger.setup?.active) return;
	const pending = pendingIn(scene);
	if (pending.proposals.length > 0 && batchedAfter !== history.newest) {
		const verdict = timing(scene, pending.proposals, pending.prices);
		if (verdict.commit) record(batchOf(scene, pending, verdict.why, verdict.commit));
	}
	const note = nudge(scene, pending.protection);
	if (note) record(note);
}
