import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { type Moment, stepAfterTurns } from "../conversation/conversation.ts";
import { scaleOf } from "../cost/token-counter.ts";
import type { Nudge } from "../edits/decision.ts";
import { activeCompressions } from "../edits/ledger.ts";
import { isManual, type PlanInput, sizeOf } from "../state/plan-input.ts";
import type { Protection } from "./protection.ts";
import { bestSpan, describeSpan, isWorthAsking } from "./span.ts";

/** Refused `compress` calls since the last compression. */
export function refusals({ branch, calls }: PlanInput): Call[] {
	const since = branch.ledger.lastCompression?.step ?? -1;
	return calls.filter(({ tool, step }) => tool === "compress" && step > since);
}

function sizeTowardCeiling(input: PlanInput): number {
	const { ledger, conversation, counter } = input.branch;
	const shown = activeCompressions(ledger).filter(({ replyId }) => conversation.live.has(replyId ?? ""));
	const summaries = scaleOf(counter) * shown.reduce((sum, { summary }) => sum + textTokens(summary), 0);
	return sizeOf(input) - (input.config.compress.summaryBuffer ? summaries : 0);
}

function dueLevel(input: PlanInput): Nudge["level"] | undefined {
	const { conversation, ledger } = input.branch;
	const { nudgeFrequency, nudgeEveryTurns, nudgeForce, iterationNudgeThreshold } = input.config.compress;
	const refused = refusals(input);
	const thisTurn = (moments: readonly Moment[]): number =>
		moments.filter(({ turn }) => turn === conversation.turn).length;
	if (thisTurn(refused) >= input.policy.mostRefusals) return undefined;

	/** The wait doubles with each nudge that was ignored and each call that was refused. */
	const waited = (ignored: readonly Moment[], requests: number, turns = 0): boolean => {
		const [last] = [ignored.at(-1), refused.at(-1), ledger.lastCompression]
			.filter((moment) => moment !== undefined)
			.sort((a, b) => b.step - a.step);
		if (!last) return true;
		const factor = 2 ** Math.max(0, ignored.length + refused.length - 1);
		return (
			thisTurn(ignored) < input.policy.mostNudges &&
			conversation.step - last.step >= Math.max(1, requests) * factor &&
			stepAfterTurns(conversation, last, turns * factor, input.config.turnProtection.maxSteps) < Infinity
		);
	};
	if (sizeTowardCeiling(input) > input.limits.ceiling) {
		const hard = ledger.unheeded.filter(({ level }) => level === "hard");
		return waited(hard, nudgeFrequency) ? "hard" : undefined;
	}
	if (sizeOf(input) > input.limits.floor && waited(ledger.unheeded, nudgeFrequency, nudgeEveryTurns))
		return sizeOf(input) < input.policy.largeShare * input.profile.window ? "soft" : nudgeForce;
	const iterating = iterationNudgeThreshold > 0 && conversation.messagesSinceUser >= iterationNudgeThreshold;
	return iterating && waited(ledger.unheeded, Math.max(nudgeFrequency, iterationNudgeThreshold))
		? "iteration"
		: undefined;
}

/** A nudge rides on the newest message, which no provider has cached yet, and stays there. */
export function nudge(input: PlanInput, protection: Protection): Nudge | undefined {
	const { conversation, ledger } = input.branch;
	const carrier = input.transcript.stored.findLast((one) => one !== undefined);
	const canCarry =
		carrier?.step === conversation.step && ["toolResult", "user", "custom"].includes(carrier.message.role);
	if (!canCarry || !input.tools.compress || isManual(input) || conversation.invited) return undefined;
	if (ledger.unheeded.at(-1)?.step === conversation.step) return undefined;
	const level = dueLevel(input);
	const span = level && bestSpan(input, protection);
	if (!span || !isWorthAsking(input, span, level === "hard")) return undefined;
	const text = `[pi-dcp] ${input.prompts[`${level}-nudge`]}\nWorth compressing: ${describeSpan(input, span)}.`;
	return { kind: "nudge", level, id: carrier.id, text };
}
