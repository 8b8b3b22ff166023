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

export const named = (calls: readonly Call[]): string =>
	calls.length === 1 && calls[0] ? `${calls[0].label} (${titleOf(calls[0])})` : counted(calls.length, "result");

/** The calls that a word means. `path` is set if it is a path or a glob. Throws where it is a label that is of no use. */
export function select(
	{ conversation, transcript }: PlanInput,
	word: string,
	verb: string,
): { calls: Call[]; path?: string } {
	if (word === "all" && (verb === "restore" || verb === "unpin")) return { calls: transcript.liveCalls };
	if (labelNumber(word) === undefined && conversation.find(word).length === 0) {
		const isNamed = showsAny(conversation.folders, [word]);
		return { path: word, calls: transcript.liveCalls.filter((call) => !call.isEdit && isNamed(call)) };
	}
	const call = callNamed(conversation, word, `\nUsage: /dcp ${verb} <label|path>`);
	if (conversation.live.has(call.id)) return { calls: [call] };
	throw new Error(`${named([call])} has been compacted away. The model can still recall it.`);
}

/** Records a decision, and says what its cache rewrite costs. */
export function recordPriced(input: PlanInput, record: Recorder, decision: Decision | undefined): string {
	const before = rewritePrices(input);
	const size = input.size();
	record(decision);
	const { uncached, rates } = rewritePrices(input);
	const tokens = uncached - before.uncached;
	const perRequest = (size - input.size()) * rates.hit;
	const price = tokens * (rates.miss - rates.hit);
	if (Math.round(tokens) <= 0 || price <= 0) return "That costs no cache rewrite.";
	const amount = input.profile.billing === "money" ? money(price) : `${short(tokens)} uncached tokens`;
	const repaid = perRequest > 0 ? `, repaid in ${counted(Math.ceil(price / perRequest), "request")}` : "";
	return `The cache rewrite costs an estimated ${amount}${repaid}.`;
}

export function choicesIn(input: PlanInput, states: Row["state"][]): Choice[] {
	const rows = rowsOf(input).filter(({ state }) => states.includes(state));
	return rows.map(({ call, title }) => ({ value: call.label, description: title }));
}
