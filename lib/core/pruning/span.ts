// Which results a nudge should name, and whether they are worth one.
import { sumOf } from "../base/messages.ts";

import { short } from "../base/text.ts";
import type { Call } from "../conversation/call.ts";
import type { PlanInput } from "./plan-input.ts";
import { rewritePrices } from "./rewrite.ts";
import { workingSet } from "./working-set.ts";

export interface Span {
	readonly calls: Call[];
	tokens: number;
}

/** The largest run of finished work that is still shown in full. */
export function bestSpan(input: PlanInput): Span | undefined {
	const { ledger, conversation, protection } = input;
	const neededUntil = workingSet(input);
	let run: Span = { calls: [], tokens: 0 };
	let best = run;
	for (const call of input.calls) {
		if (ledger.stubOf(call.id) || protection.keeps(call)) continue;
		if (protection.inWindow(call) || neededUntil(call) > conversation.step || ledger.wasCompressed(call.id)) {
			run = { calls: [], tokens: 0 };
		} else if (call.tokens >= input.config.strategies.agedOutput.minTokens) {
			run.calls.push(call);
			run.tokens += call.tokens;
			if (run.tokens > best.tokens) best = run;
		}
	}
	return best.calls.length > 0 ? best : undefined;
}

/** Names a span in the form that the tool takes. */
export function describeSpan({ config, counter }: PlanInput, { calls, tokens }: Span): string {
	const labels = calls.map(({ label }) => label);
	const named = config.compress.mode === "range" ? `${labels[0]} to ${labels.at(-1)}` : labels.slice(0, 40).join(", ");
	return `${named} (about ${short(counter.scale * tokens)} tokens)`;
}

/** Obeying costs the summary's output, one more request and a rewrite. */
function repays(input: PlanInput, { calls, tokens }: Span, requests: number): boolean {
	const { rates, of } = rewritePrices(input, "later");
	const { scale } = input.counter;
	const saving = (1 - input.policy.summaryShare) * tokens;
	const rewrite = of(input.transcript.indexOf.get(calls[0]?.id ?? "") ?? 0, saving);
	const cost = input.policy.summaryShare * scale * tokens * rates.output + input.size() * rates.hit + rewrite;
	return scale * saving * rates.hit * requests >= cost;
}

/** The part of a span that no strategy is about to prune, so that only a summary can take it out. */
function lastingTokens({ config, policy, conversation, protection }: PlanInput, { calls }: Span): number {
	const { enabled, steps } = config.strategies.agedOutput;
	const lasts = ({ tool, step }: Call): boolean =>
		!enabled || protection.isAnswer(tool) || step + steps > conversation.step + policy.requestsAhead;
	return sumOf(calls.filter(lasts), ({ tokens }) => tokens);
}

/** Above the ceiling, lasting output is always worth it, and other output gets twice as long to repay. */
export function isWorthAsking(input: PlanInput, span: Span, overCeiling: boolean): boolean {
	const { leastSpanTokens, leastShareIfPruned, requestsAhead } = input.policy;
	if (lastingTokens(input, span) >= leastSpanTokens) return overCeiling || repays(input, span, requestsAhead);
	const least = Math.max(leastSpanTokens, (leastShareIfPruned * input.size()) / input.counter.scale);
	return span.tokens >= least && repays(input, span, (overCeiling ? 2 : 1) * requestsAhead);
}
