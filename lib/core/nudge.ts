import type { Call } from "./call.ts";
import type { Nudge } from "./decision.ts";
import { scaleOf } from "./gauge.ts";
import { type Moment, stepAfterTurns } from "./history.ts";
import { activeCompressions, stubOf } from "./ledger.ts";
import { textTokens } from "./messages.ts";
import type { Protection } from "./protection.ts";
import { rewritePrices } from "./rewrite.ts";
import { isManual, type Scene, sizeOf } from "./scene.ts";
import { short } from "./text.ts";
import { workingSet } from "./working-set.ts";

export interface Span {
	readonly calls: Call[];
	tokens: number;
}

/** Less than this is not worth the model's attention. */
const LEAST_SPAN_TOKENS = 2000;
/** What obeying is assumed to mean: a summary of this share of its source, which then serves this many requests. */
const SUMMARY_SHARE = 0.1;
const REQUESTS_AHEAD = 20;
/** After this many ignored nudges or refused calls in one turn, we stop asking until the user speaks. */
const MOST_PER_TURN = 4;
export const MOST_REFUSALS = 3;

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

/** Refused `compress` calls since the last compression. */
export function refusals({ branch, transcript }: Scene): Call[] {
	const since = branch.ledger.lastCompression?.step ?? -1;
	return transcript.calls.filter(({ tool, step }) => tool === "compress" && step > since);
}

export function sizeTowardCeiling(scene: Scene): number {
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

/** Obeying costs the summary's output, one more request and a rewrite. */
function repays(scene: Scene, { calls, tokens }: Span): boolean {
	const { rates, scale, of } = rewritePrices(scene, "later");
	const saving = (1 - SUMMARY_SHARE) * tokens;
	const rewrite = of(scene.transcript.indexOf.get(calls[0]?.id ?? "") ?? 0, saving);
	const cost = SUMMARY_SHARE * scale * tokens * rates.output + sizeOf(scene) * rates.hit + rewrite;
	return scale * saving * rates.hit * REQUESTS_AHEAD >= cost;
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
	if (!span || span.tokens < LEAST_SPAN_TOKENS || (level !== "hard" && !repays(scene, span))) return undefined;
	const text = `[pi-dcp] ${scene.prompts[`${level}-nudge`]}\nWorth compressing: ${describeSpan(scene, span)}.`;
	return { kind: "nudge", level, id: carrier.id, text };
}
