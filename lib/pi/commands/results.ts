import { counted, short } from "../../core/base/text.ts";
import { type Call, labelNumber, showsAny } from "../../core/conversation/call.ts";
import type { Decision } from "../../core/edits/decision.ts";
import { titleOf } from "../../core/edits/stubs.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { rewritePrices } from "../../core/pruning/rewrite.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { callNamed } from "../../core/tools/recall.ts";
import { money } from "../../ui/status.ts";
import type { Choice, Recorder } from "./command.ts";

/** "r12 (read a.ts)" for one call, and "3 results" for several. */
export const named = (calls: readonly Call[]): string =>
	calls.length === 1 && calls[0] ? `${calls[0].label} (${titleOf(calls[0])})` : counted(calls.length, "result");

/**
 * The calls that a word means. `path` is set if it is a path or a glob. Of the compacted calls that show a path, those
 * count that are pinned, or else the newest if none is left in the context. Throws for a label that names no call.
 */
export function select(
	{ conversation, ledger }: PlanInput,
	word: string,
	verb: string,
): { calls: Call[]; path?: string } {
	const isSent = ({ id }: Call): boolean => conversation.live.has(id) || ledger.pinned.has(id);
	if (word === "all" && (verb === "restore" || verb === "unpin")) return { calls: conversation.calls.filter(isSent) };
	if (labelNumber(word) !== undefined || conversation.find(word).length > 0) {
		return { calls: [callNamed(conversation, word, `\nUsage: /dcp ${verb} <label|path>`)] };
	}
	const showsPath = showsAny(conversation.folders, [word]);
	const showing = conversation.calls.filter((call) => !call.isEdit && showsPath(call));
	const byFile = Map.groupBy(showing, ({ path, shows }) => path ?? shows.join()).values();
	const calls = byFile.flatMap((same) => (same.some(isSent) ? same.filter(isSent) : same.slice(-1)));
	return { path: word, calls: [...calls] };
}

/** Records decisions, and says what their cache rewrite costs. */
export function recordPriced(input: PlanInput, record: Recorder, ...decisions: (Decision | undefined)[]): string {
	const before = rewritePrices(input);
	const size = input.size();
	for (const decision of decisions) record(decision);
	const { uncached, rates } = rewritePrices(input);
	const tokens = uncached - before.uncached;
	const perRequest = (size - input.size()) * rates.hit;
	const price = tokens * (rates.miss - rates.hit);
	if (Math.round(tokens) <= 0 || price <= 0) return "That costs no cache refill.";
	const amount = input.profile.billing === "money" ? money(price) : `${short(tokens)} uncached tokens`;
	const repaid = perRequest > 0 ? `, repaid in ${counted(Math.ceil(price / perRequest), "request")}` : "";
	return `Refilling the provider's cache costs an estimated ${amount}${repaid}.`;
}

export function choicesIn(input: PlanInput, states: Row["state"][]): Choice[] {
	const rows = rowsOf(input).filter(({ state }) => states.includes(state));
	return rows.map(({ call, title }) => ({ value: call.label, description: title }));
}
