// A nudge asks the model to compress. The config's keys say when one is due and which. Models obey, and a summary is
// paid for as output, so one is sent only where a compression beats what pruning will do by itself.

import { hasParts, sumOf } from "../base/messages.ts";
import { short } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { StepAndTurn } from "../conversation/conversation.ts";
import type { Nudge } from "../edits/decision.ts";
import { keepingOf, takesOnlyRedundant } from "./kept.ts";
import { beatsCompacting } from "./line.ts";
import type { PlanInput } from "./plan-input.ts";
import { rewritePrices } from "./rewrite.ts";

/** A nudge or a refusal lists no more labels than this. */
export const MOST_LABELS = 40;

export interface Span {
	readonly calls: Call[];
	tokens: number;
}

/** The largest run of finished work that is still shown in full. Only the calls that pass `counts` belong to it. */
export function bestSpan(input: PlanInput, counts: (call: Call) => boolean = () => true): Span | undefined {
	if (!input.unfoldedCalls.some(counts)) return undefined;
	const { whyKept } = keepingOf(input);
	let run: Span = { calls: [], tokens: 0 };
	let best = run;
	for (const call of input.unfoldedCalls) {
		if (input.ledger.stubOf(call.id)) continue;
		const kept = whyKept(call);
		if (kept?.as === "needed") {
			run = { calls: [], tokens: 0 };
		} else if (kept?.as !== "protected" && kept?.why !== "small" && counts(call)) {
			run.calls.push(call);
			run.tokens += call.tokens;
			if (run.tokens > best.tokens) best = run;
		}
	}
	return best.calls.length > 0 ? best : undefined;
}

/** Those of `moments` that lie in this turn, and after the last compression. */
function unheeded<Moment extends StepAndTurn>(
	{ conversation, ledger }: PlanInput,
	moments: readonly Moment[],
): Moment[] {
	return moments.filter(({ step, turn }) => turn === conversation.turn && step > (ledger.lastCompression?.step ?? -1));
}

/** The `compress` calls that were refused in this turn, since the last that was not. */
export function refusals(input: PlanInput): Call[] {
	return unheeded(input, input.unfoldedCalls).filter(({ tool }) => tool === "compress");
}

function sizeTowardCeiling({ ledger, conversation, counter, config, size }: PlanInput): number {
	if (!config.compress.summaryBuffer) return size();
	const shown = ledger.activeCompressions().filter(({ replyId }) => conversation.isLive(replyId));
	return size() - counter.scale * sumOf(shown, ({ summary }) => textTokens(summary));
}

function dueLevel(input: PlanInput): Nudge["level"] | undefined {
	const { conversation, ledger, config, limits, size } = input;
	const { nudgeFrequency, nudgeEveryTurns, nudgeForce, iterationNudgeThreshold } = config.compress;
	const last = ledger.lastNudgeOrCompression;
	const stepsSince = last ? conversation.step - last.step : Infinity;
	if (stepsSince < Math.max(1, nudgeFrequency)) return undefined;
	if (sizeTowardCeiling(input) > limits.ceiling) return "hard";
	const turnsHavePassed =
		!last || conversation.stepAfterTurns(last, nudgeEveryTurns, config.turnProtection.maxSteps) < Infinity;
	if (size() > limits.floor && turnsHavePassed) return nudgeForce;
	const unattended = Math.min(conversation.messagesSinceUser, stepsSince);
	return iterationNudgeThreshold > 0 && unattended >= iterationNudgeThreshold ? "iteration" : undefined;
}

function mayNudge(input: PlanInput): boolean {
	const { conversation, ledger, tuning, tools } = input;
	if (!tools.compress || input.isManual() || conversation.invited) return false;
	return unheeded(input, ledger.nudges).length < tuning.mostNudges && refusals(input).length < tuning.mostRefusals;
}

/** As with a batch: whether keeping the span has wasted as much as compressing it would cost. */
function paysToCompress(input: PlanInput, { calls, tokens }: Span): boolean {
	const { conversation, counter, protection, transcript, tuning } = input;
	const prices = rewritePrices(input);
	const { hit, miss, output } = prices.rates;
	const spanTokens = counter.scale * tokens;
	const summaryTokens = Math.max(tuning.leastSummaryTokens, tuning.summaryShare * spanTokens);
	const saving = spanTokens - summaryTokens;
	const stepsKept =
		sumOf(calls, (call) => call.tokens * (conversation.step - protection.releasedAt(call) + 1)) / tokens;
	const first = transcript.stored.findIndex((one) => one !== undefined && one.call === calls[0]);
	const extraRequest = input.size() * hit;
	const price = prices.of(first, tokens) + summaryTokens * (output + miss) + extraRequest;
	return stepsKept * saving * hit >= price && beatsCompacting(input, prices.rates, saving, price);
}

/** The span to name, if any is worth the model's attention. */
function spanToCompress(input: PlanInput): Span | undefined {
	const { config, protection, tuning } = input;
	const ages = config.strategies.agedOutput.enabled;
	// What ages goes with the next batch, for no summary.
	const span = !ages || takesOnlyRedundant(input) ? bestSpan(input) : bestSpan(input, protection.isAnswer);
	if (!span || span.tokens < tuning.leastSpanTokens) return undefined;
	return !ages || paysToCompress(input, span) ? span : undefined;
}

/** A nudge rides on the newest message, which no provider has cached yet, and stays there. */
export function nudge(input: PlanInput): Nudge | undefined {
	const { conversation, counter, config } = input;
	const carrier = input.transcript.stored.findLast((one) => one !== undefined);
	if (carrier?.step !== conversation.step || !hasParts(carrier.message) || !mayNudge(input)) return undefined;
	const level = dueLevel(input);
	if (!level) return undefined;
	const span = spanToCompress(input);
	if (!span) return undefined;

	const labels = span.calls.map(({ label }) => label);
	const isRange = config.compress.mode === "range";
	const named = isRange ? `${labels[0]} to ${labels.at(-1)}` : labels.slice(0, MOST_LABELS).join(", ");
	const advice = `Worth compressing: ${named} (about ${short(counter.scale * span.tokens)} tokens).`;
	return { kind: "nudge", level, id: carrier.id, text: `[pi-dcp] ${input.prompts[`${level}-nudge`]}\n${advice}` };
}
