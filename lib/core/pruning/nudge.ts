// A nudge asks the model to compress. The config's keys say when one is due and which. It is sent if the largest span
// of finished work is a large part of the request.

import { hasParts, sumOf } from "../base/messages.ts";
import { short } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { StepAndTurn } from "../conversation/conversation.ts";
import type { Nudge } from "../edits/decision.ts";
import { keepingOf } from "./kept.ts";
import type { PlanInput } from "./plan-input.ts";

/** A nudge or a refusal lists no more labels than this. */
export const MOST_LABELS = 40;

export interface Span {
	readonly calls: Call[];
	tokens: number;
}

/** The largest run of finished work that is still shown in full. */
export function bestSpan(input: PlanInput): Span | undefined {
	const { whyKept } = keepingOf(input);
	let run: Span = { calls: [], tokens: 0 };
	let best = run;
	for (const call of input.unfoldedCalls) {
		if (input.ledger.stubOf(call.id)) continue;
		const kept = whyKept(call);
		if (kept?.as === "needed") {
			run = { calls: [], tokens: 0 };
		} else if (kept?.as !== "protected" && kept?.why !== "small") {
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
	const shown = ledger.activeCompressions().filter(({ replyId }) => conversation.live.has(replyId ?? ""));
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

/** A nudge rides on the newest message, which no provider has cached yet, and stays there. */
export function nudge(input: PlanInput): Nudge | undefined {
	const { conversation, counter, config, tuning } = input;
	const carrier = input.transcript.stored.findLast((one) => one !== undefined);
	if (carrier?.step !== conversation.step || !hasParts(carrier.message) || !mayNudge(input)) return undefined;
	const level = dueLevel(input);
	if (!level) return undefined;
	const span = bestSpan(input);
	const least = Math.max(tuning.leastSpanTokens, (tuning.leastSpanShare * input.size()) / counter.scale);
	if (!span || span.tokens < least) return undefined;

	const labels = span.calls.map(({ label }) => label);
	const isRange = config.compress.mode === "range";
	const named = isRange ? `${labels[0]} to ${labels.at(-1)}` : labels.slice(0, MOST_LABELS).join(", ");
	const advice = `Worth compressing: ${named} (about ${short(counter.scale * span.tokens)} tokens).`;
	return { kind: "nudge", level, id: carrier.id, text: `[pi-dcp] ${input.prompts[`${level}-nudge`]}\n${advice}` };
}
