// Which results a nudge should name, and whether they are worth one.

import { short } from "../base/text.ts";
import type { Call } from "../conversation/call.ts";
import { scaleOf } from "../cost/token-counter.ts";
import { stubOf, wasCompressed } from "../edits/ledger.ts";
import { type PlanInput, sizeOf } from "../state/plan-input.ts";
import { answerMatcher, type Protection } from "./protection.ts";
import { rewritePrices } from "./rewrite.ts";
import { workingSet } from "./working-set.ts";

export interface Span {
	readonly calls: Call[];
	tokens: number;
}

/** The largest run of finished work that is still shown in full. */
export function bestSpan(input: PlanInput, protection: Protection): Span | undefined {
	const { ledger, conversation } = input.branch;
	const neededUntil = workingSet(input, protection);
	let run: Span = { calls: [], tokens: 0 };
	let best = run;
	for (const call of input.calls) {
		if (stubOf(ledger, call.id) || protection.keeps(call)) continue;
		if (protection.inWindow(call) || neededUntil(call) > conversation.step || wasCompressed(ledger, call.id)) {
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
export function describeSpan({ config, branch }: PlanInput, { calls, tokens }: Span): string {
	const labels = calls.map(({ label }) => label);
	const size = `about ${short(scaleOf(branch.counter) * tokens)} tokens`;
	if (config.compress.mode === "range") return `${labels[0]} to ${labels.at(-1)} (${size})`;
	return `${labels.slice(0, 40).join(", ")} (${size})`;
}

/** Obeying costs the summary's output, one more request and a rewrite. */
function repays(input: PlanInput, { calls, tokens }: Span, requests: number): boolean {
	const { rates, scale, of } = rewritePrices(input, "later");
	const saving = (1 - input.policy.summaryShare) * tokens;
	const rewrite = of(input.transcript.indexOf.get(calls[0]?.id ?? "") ?? 0, saving);
	const cost = input.policy.summaryShare * scale * tokens * rates.output + sizeOf(input) * rates.hit + rewrite;
	return scale * saving * rates.hit * requests >= cost;
}

/** The part of a span that no strategy is about to prune, so that only a summary can take it out. */
function lastingTokens(input: PlanInput, { calls }: Span): number {
	const { enabled, steps } = input.config.strategies.agedOutput;
	const isAnswer = answerMatcher(input);
	return calls
		.filter(
			({ tool, step }) =>
				!enabled || isAnswer(tool) || step + steps > input.branch.conversation.step + input.policy.requestsAhead,
		)
		.reduce((sum, { tokens }) => sum + tokens, 0);
}

/** Above the ceiling, lasting output is always worth it, and other output gets twice as long to repay. */
export function isWorthAsking(input: PlanInput, span: Span, overCeiling: boolean): boolean {
	if (lastingTokens(input, span) >= input.policy.leastSpanTokens)
		return overCeiling || repays(input, span, input.policy.requestsAhead);
	const least = Math.max(
		input.policy.leastSpanTokens,
		(input.policy.leastShareIfPruned * sizeOf(input)) / scaleOf(input.branch.counter),
	);
	return span.tokens >= least && repays(input, span, (overCeiling ? 2 : 1) * input.policy.requestsAhead);
}
