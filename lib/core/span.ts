// Which results a nudge should name, and whether they are worth one.
import type { Call } from "./call.ts";
import { scaleOf } from "./gauge.ts";
import { stubOf } from "./ledger.ts";
import { answerMatcher, type Protection } from "./protection.ts";
import { rewritePrices } from "./rewrite.ts";
import { type Scene, sizeOf } from "./scene.ts";
import { short } from "./text.ts";
import { workingSet } from "./working-set.ts";

export interface Span {
	readonly calls: Call[];
	tokens: number;
}

/** Less than this is not worth the model's attention. */
const LEAST_SPAN_TOKENS = 2000;
/**
 * Output that is about to be pruned anyway is cheaper gone than summarised. A summary then only keeps the model's
 * findings, which is worth its price where at least this share of the request is at stake.
 */
const LEAST_SHARE_IF_PRUNED = 0.4;
/** What obeying is assumed to mean: a summary of this share of its source, which then serves this many requests. */
const SUMMARY_SHARE = 0.1;
const REQUESTS_AHEAD = 20;

/** The largest run of finished work that is still shown in full. */
export function bestSpan(scene: Scene, protection: Protection): Span | undefined {
	const { ledger, history } = scene.branch;
	const neededUntil = workingSet(scene);
	let run: Span = { calls: [], tokens: 0 };
	let best = run;
	for (const call of scene.transcript.calls) {
		if (stubOf(ledger, call.id) || protection.keeps(call)) continue;
		if (protection.inWindow(call) || neededUntil(call) > history.step || ledger.covers.has(call.id)) {
			run = { calls: [], tokens: 0 };
		} else if (call.tokens >= scene.config.strategies.agedOutput.minTokens) {
			run.calls.push(call);
			run.tokens += call.tokens;
			if (run.tokens > best.tokens) best = run;
		}
	}
	return best.calls.length > 0 ? best : undefined;
}

/** Names a span in the form that the tool takes. */
export function describeSpan({ config, branch }: Scene, { calls, tokens }: Span): string {
	const labels = calls.map(({ label }) => label);
	const size = `about ${short(scaleOf(branch.gauge) * tokens)} tokens`;
	if (config.compress.mode === "range") return `${labels[0]} to ${labels.at(-1)} (${size})`;
	return `${labels.slice(0, 40).join(", ")} (${size})`;
}

/** Obeying costs the summary's output, one more request and a rewrite. */
function repays(scene: Scene, { calls, tokens }: Span, requests: number): boolean {
	const { rates, scale, of } = rewritePrices(scene, "later");
	const saving = (1 - SUMMARY_SHARE) * tokens;
	const rewrite = of(scene.transcript.indexOf.get(calls[0]?.id ?? "") ?? 0, saving);
	const cost = SUMMARY_SHARE * scale * tokens * rates.output + sizeOf(scene) * rates.hit + rewrite;
	return scale * saving * rates.hit * requests >= cost;
}

/** The part of a span that no strategy is about to prune, so that only a summary can take it out. */
function lastingTokens(scene: Scene, { calls }: Span): number {
	const { enabled, steps } = scene.config.strategies.agedOutput;
	const isAnswer = answerMatcher(scene);
	return calls
		.filter(({ tool, step }) => !enabled || isAnswer(tool) || step + steps > scene.branch.history.step + REQUESTS_AHEAD)
		.reduce((sum, { tokens }) => sum + tokens, 0);
}

/** Above the ceiling, lasting output is always worth it, and other output gets twice as long to repay. */
export function isWorthAsking(scene: Scene, span: Span, overCeiling: boolean): boolean {
	if (lastingTokens(scene, span) >= LEAST_SPAN_TOKENS) return overCeiling || repays(scene, span, REQUESTS_AHEAD);
	const least = Math.max(LEAST_SPAN_TOKENS, (LEAST_SHARE_IF_PRUNED * sizeOf(scene)) / scaleOf(scene.branch.gauge));
	return span.tokens >= least && repays(scene, span, (overCeiling ? 2 : 1) * REQUESTS_AHEAD);
}
