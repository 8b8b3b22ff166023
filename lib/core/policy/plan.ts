import type { Batch, Nudge, Setup } from "../edits/decision.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { settledEnd } from "./breakpoint.ts";
import { nudge } from "./nudge.ts";
import type { Protection } from "./protection.ts";
import { protectionOf } from "./protection.ts";
import type { RewritePrices } from "./rewrite.ts";
import { rewritePrices } from "./rewrite.ts";
import { pendingPrunes } from "./strategies/index.ts";
import type { Proposal } from "./strategies/strategy.ts";
import { placeOf, savingOf, timing } from "./timing.ts";

/** The prunes that could be committed now, with what committing them all would save and cost. */
export interface Pending {
	readonly protection: Protection;
	readonly proposals: readonly Proposal[];
	readonly prices: RewritePrices;
	readonly tokens: number;
	readonly price: number;
}

function firstPlace(input: PlanInput, proposals: readonly Proposal[]): number {
	return proposals.reduce((first, proposal) => Math.min(first, placeOf(input, proposal)), Infinity);
}

export function pendingIn(input: PlanInput): Pending {
	const protection = protectionOf(input);
	const proposals = pendingPrunes(input, protection);
	const prices = rewritePrices(input);
	const saving = savingOf(proposals);
	const price = saving && prices.of(firstPlace(input, proposals), saving);
	return { protection, proposals, prices, tokens: prices.scale * saving, price };
}

export function batchOf(input: PlanInput, pending: Pending, why: string, proposals = pending.proposals): Batch {
	const prunes = proposals.map(({ prune }) => prune);
	// A batch that resumes from our mark must keep it, since a request has room for only one.
	const resumes = pending.prices.behindBreakpoint(firstPlace(input, proposals));
	const mark = resumes ? input.branch.ledger.breakpoint : settledEnd(input, pending.protection, proposals);
	return { kind: "batch", why, prunes, ...(mark && input.profile.cache === "marked" && { mark }) };
}

/**
 * How we take part in requests, when that has changed. A session we never took part in is left untouched.
 * Skipping an entry changes text that the model has seen, so it counts as a change where that breaks reasoning.
 */
export function setupChange({ branch, profile }: PlanInput, setup: Setup): Setup | undefined {
	const { skipped, ledger } = branch;
	const recorded = ledger.setup;
	const same =
		recorded?.active === setup.active &&
		recorded.labels === setup.labels &&
		recorded.toolHash === setup.toolHash &&
		(profile.reasoning !== "refused" || (recorded.skipped ?? 0) === skipped);
	return (recorded ? !same : setup.active) ? { ...setup, ...(skipped > 0 && { skipped }) } : undefined;
}

/** The decision for one request, if it needs one. Once that is recorded, the same conversation gives none. */
export function plan(input: PlanInput): Batch | Nudge | undefined {
	const { ledger, conversation, batchedAfter } = input.branch;
	if (!ledger.setup?.active || batchedAfter === conversation.newest) return undefined;
	const pending = pendingIn(input);
	const verdict = pending.proposals.length > 0 ? timing(input, pending.proposals, pending.prices) : undefined;
	return verdict?.commit ? batchOf(input, pending, verdict.why, verdict.commit) : nudge(input, pending.protection);
}
