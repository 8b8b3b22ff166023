import { sumOf } from "../../core/base/messages.ts";
import { counted, oneLine, short } from "../../core/base/text.ts";
import { isCompactionNext } from "../../core/compaction/limits.ts";
import { roomForPins } from "../../core/compaction/pins.ts";
import { type Call, labelNumber } from "../../core/conversation/call.ts";
import type { Decision } from "../../core/edits/decision.ts";
import { titleOf } from "../../core/edits/stubs.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { rewritePrices } from "../../core/pruning/rewrite.ts";
import { lineOf } from "../../core/pruning/room.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { callsInRange, callsShowing, newestShowing, withLabelsAsWords } from "../../core/reports/selection.ts";
import { callNamed } from "../../core/tools/recall.ts";
import { money } from "../../ui/status.ts";
import { type Choice, type Recorder, wordsOfLine } from "./command.ts";

/** "r12 (read a.ts)" for one call, and "3 results" for several. */
export const named = (calls: readonly Call[]): string =>
	calls.length === 1 && calls[0] ? `${calls[0].label} (${titleOf(calls[0])})` : counted(calls.length, "result");

/** The labels, ranges and paths on a command line. */
export const targetsIn = (line: string): string[] => wordsOfLine(withLabelsAsWords(line));

export interface Selected {
	readonly calls: Call[];
	/** Set where the word is a path or a glob. */
	readonly path?: string;
	readonly isRange?: boolean;
}

/** The calls that a word means. Throws for a label or a range that names no call. */
export function select(input: PlanInput, word: string, verb: string): Selected {
	const { conversation, ledger } = input;
	const isSent = ({ id }: Call): boolean => conversation.live.has(id) || ledger.pinned.has(id);
	if (word === "all" && (verb === "restore" || verb === "unpin")) return { calls: conversation.calls.filter(isSent) };
	const isId = conversation.find(word).length > 0;
	const range = isId ? undefined : callsInRange(conversation, word);
	if (range?.[0]) return { calls: range, isRange: true };
	if (isId || range || labelNumber(word) !== undefined || /^m\d+(?:-m?\d+)?$/.test(word)) {
		return { calls: [callNamed(input, word, `\nUsage: /dcp ${verb} <label|range|path>`)] };
	}
	if (/^(?:all|-.*|r\d+\W+)$/i.test(word)) {
		throw new Error(`${oneLine(word)} is no label, range or path.\nUsage: /dcp ${verb} <label|range|path>`);
	}
	const bringsBack = verb === "pin" || verb === "restore";
	return { path: word, calls: bringsBack ? newestShowing(conversation, word) : callsShowing(conversation, word) };
}

/** Throws where these calls are too large to be sent whole again. */
export function requireRoom(input: PlanInput, returning: readonly Call[]): void {
	const tokens = input.counter.scale * sumOf(returning, (call) => call.tokens);
	const whole = input.size() + tokens;
	// The compaction that comes before the next request makes room for pins.
	const fits = isCompactionNext(input) ? tokens <= roomForPins(input) : whole <= lineOf(input);
	if (returning.length === 0 || fits) return;
	const excess = `${short(whole)} tokens, past the ${short(lineOf(input))} at which the context is full`;
	throw new Error(`That would make the request ${excess}. /dcp restore can bring fewer results back.`);
}

/** Says what it costs to have the provider cache `tokens` again, and when `removed` tokens in each request repay that. */
export function refillLine(input: PlanInput, tokens: number, removed: number): string {
	const { rates } = rewritePrices(input);
	const price = tokens * (rates.miss - rates.hit);
	if (Math.round(tokens) <= 0 || price <= 0) return "That costs no cache refill.";
	const amount = input.profile.billing === "money" ? money(price) : `${short(tokens)} uncached tokens`;
	const perRequest = removed * rates.hit;
	const repaid = perRequest > 0 ? `, repaid in ${counted(Math.ceil(price / perRequest), "request")}` : "";
	return `Refilling the provider's cache costs an estimated ${amount}${repaid}.`;
}

/** Records decisions, and says what their cache rewrite costs. */
export function recordPriced(input: PlanInput, record: Recorder, ...decisions: (Decision | undefined)[]): string {
	const before = rewritePrices(input);
	const size = input.size();
	for (const decision of decisions) record(decision);
	return refillLine(input, rewritePrices(input).uncached - before.uncached, size - input.size());
}

export function choicesIn(input: PlanInput, states: Row["state"][]): Choice[] {
	const rows = rowsOf(input).filter(({ state }) => states.includes(state));
	return rows.map(({ call, title }) => ({ value: call.label, description: title }));
}
