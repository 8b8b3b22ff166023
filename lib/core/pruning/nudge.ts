import { hasParts, sumOf } from "../base/messages.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { Moment } from "../conversation/conversation.ts";
import type { Nudge } from "../edits/decision.ts";
import type { PlanInput } from "./plan-input.ts";
import { bestSpan, describeSpan, isWorthAsking } from "./span.ts";

/** Refused `compress` calls since the last compression. */
export function refusals({ ledger, calls }: PlanInput): Call[] {
	return calls.filter(({ tool, step }) => tool === "compress" && step > (ledger.lastCompression?.step ?? -1));
}

function sizeTowardCeiling({ ledger, conversation, counter, config, size }: PlanInput): number {
	const shown = ledger.activeCompressions().filter(({ replyId }) => conversation.live.has(replyId ?? ""));
	const summaries = counter.scale * sumOf(shown, ({ summary }) => textTokens(summary));
	return size() - (config.compress.summaryBuffer ? summaries : 0);
}

function dueLevel(input: PlanInput): Nudge["level"] | undefined {
	const { conversation, ledger, config, policy, limits, size } = input;
	const { nudgeFrequency, nudgeEveryTurns, nudgeForce, iterationNudgeThreshold: iterations } = config.compress;
	const refused = refusals(input);
	const thisTurn = (moments: readonly Moment[]): number =>
		moments.filter(({ turn }) => turn === conversation.turn).length;
	if (thisTurn(refused) >= policy.mostRefusals) return undefined;

	/** The wait doubles with each nudge that was ignored and each call that was refused. */
	const waited = (ignored: readonly Moment[], requests: number, turns = 0): boolean => {
		const [last] = [ignored.at(-1), refused.at(-1), ledger.lastCompression]
			.filter((moment) => moment !== undefined)
			.sort((a, b) => b.step - a.step);
		if (!last) return true;
		const factor = 2 ** Math.max(0, ignored.length + refused.length - 1);
		return (
			thisTurn(ignored) < policy.mostNudges &&
			conversation.step - last.step >= Math.max(1, requests) * factor &&
			conversation.stepAfterTurns(last, turns * factor, config.turnProtection.maxSteps) < Infinity
		);
	};
	if (sizeTowardCeiling(input) > limits.ceiling) {
		const hard = ledger.unheeded.filter(({ level }) => level === "hard");
		return waited(hard, nudgeFrequency) ? "hard" : undefined;
	}
	if (size() > limits.floor && waited(ledger.unheeded, nudgeFrequency, nudgeEveryTurns))
		return size() < policy.largeShare * input.profile.window ? "soft" : nudgeForce;
	const isIterating = iterations > 0 && conversation.messagesSinceUser >= iterations;
	return isIterating && waited(ledger.unheeded, Math.max(nudgeFrequency, iterations)) ? "iteration" : undefined;
}

/** A nudge rides on the newest message, which no provider has cached yet, and stays there. */
export function nudge(input: PlanInput): Nudge | undefined {
	const { conversation, ledger } = input;
	const carrier = input.transcript.stored.findLast((one) => one !== undefined);
	const canCarry = carrier?.step === conversation.step && hasParts(carrier.message);
	if (!canCarry || !input.tools.compress || input.isManual() || conversation.invited) return undefined;
	const level = ledger.unheeded.at(-1)?.step === conversation.step ? undefined : dueLevel(input);
	const span = level && bestSpan(input);
	if (!span || !isWorthAsking(input, span, level === "hard")) return undefined;
	const text = `[pi-dcp] ${input.prompts[`${level}-nudge`]}\nWorth compressing: ${describeSpan(input, span)}.`;
	return { kind: "nudge", level, id: carrier.id, text };
}
