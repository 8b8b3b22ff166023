import type { Call } from "./call.ts";
import type { Nudge } from "./decision.ts";
import { scaleOf } from "./gauge.ts";
import { type Moment, stepAfterTurns } from "./history.ts";
import { activeCompressions } from "./ledger.ts";
import { textTokens } from "./messages.ts";
import type { Protection } from "./protection.ts";
import { isManual, type Scene, sizeOf } from "./scene.ts";
import { bestSpan, describeSpan, isWorthAsking } from "./span.ts";

/** After this many ignored nudges or refused calls in one turn, we stop asking until the user speaks. */
const MOST_PER_TURN = 4;
export const MOST_REFUSALS = 3;

/** Refused `compress` calls since the last compression. */
export function refusals({ branch, transcript }: Scene): Call[] {
	const since = branch.ledger.lastCompression?.step ?? -1;
	return transcript.calls.filter(({ tool, step }) => tool === "compress" && step > since);
}

function sizeTowardCeiling(scene: Scene): number {
	const { ledger, history, gauge } = scene.branch;
	const shown = activeCompressions(ledger).filter(({ replyId }) => history.live.has(replyId ?? ""));
	const summaries = scaleOf(gauge) * shown.reduce((sum, { summary }) => sum + textTokens(summary), 0);
	return sizeOf(scene) - (scene.config.compress.summaryBuffer ? summaries : 0);
}

function dueLevel(scene: Scene): Nudge["level"] | undefined {
	const { history, ledger } = scene.branch;
	const { nudgeFrequency, nudgeEveryTurns, nudgeForce, iterationNudgeThreshold } = scene.config.compress;
	const refused = refusals(scene);
	const thisTurn = (moments: readonly Moment[]): number => moments.filter(({ turn }) => turn === history.turn).length;
	if (thisTurn(refused) >= MOST_REFUSALS) return undefined;

	/** The wait doubles with each nudge that was ignored and each call that was refused. */
	const waited = (ignored: readonly Moment[], requests: number, turns = 0): boolean => {
		const [last] = [ignored.at(-1), refused.at(-1), ledger.lastCompression]
			.filter((moment) => moment !== undefined)
			.sort((a, b) => b.step - a.step);
		if (!last) return true;
		const factor = 2 ** Math.max(0, ignored.length + refused.length - 1);
		return (
			thisTurn(ignored) < MOST_PER_TURN &&
			history.step - last.step >= Math.max(1, requests) * factor &&
			stepAfterTurns(history, last, turns * factor, scene.config.turnProtection.maxSteps) < Infinity
		);
	};
	if (sizeTowardCeiling(scene) > scene.limits.ceiling) {
		const hard = ledger.unheeded.filter(({ level }) => level === "hard");
		return waited(hard, nudgeFrequency) ? "hard" : undefined;
	}
	if (sizeOf(scene) > scene.limits.floor && waited(ledger.unheeded, nudgeFrequency, nudgeEveryTurns)) return nudgeForce;
	const iterating = iterationNudgeThreshold > 0 && history.messagesSinceUser >= iterationNudgeThreshold;
	return iterating && waited(ledger.unheeded, Math.max(nudgeFrequency, iterationNudgeThreshold))
		? "iteration"
		: undefined;
}

/** A nudge rides on the newest message, which no provider has cached yet, and stays there. */
export function nudge(scene: Scene, protection: Protection): Nudge | undefined {
	const { history, ledger } = scene.branch;
	const carrier = scene.transcript.slots.findLast((slot) => slot !== undefined);
	const canCarry = carrier?.step === history.step && ["toolResult", "user", "custom"].includes(carrier.message.role);
	if (!canCarry || !scene.tools.compress || isManual(scene) || history.invited) return undefined;
	if (ledger.unheeded.at(-1)?.step === history.step) return undefined;
	const level = dueLevel(scene);
	const span = level && bestSpan(scene, protection);
	if (!span || !isWorthAsking(scene, span, level === "hard")) return undefined;
	const text = `[pi-dcp] ${scene.prompts[`${level}-nudge`]}\nWorth compressing: ${describeSpan(scene, span)}.`;
	return { kind: "nudge", level, id: carrier.id, text };
}
