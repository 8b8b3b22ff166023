import { sumOf, textOf } from "../../base/messages.ts";
import type { Call } from "../../conversation/call.ts";
import { callsIn, type Step, type StoredMessage } from "../../conversation/conversation.ts";
import { asReceived } from "../../conversation/transcript.ts";
import type { Fold } from "../../edits/decision.ts";
import { asData, callLine, digestOpening, stepText } from "../../edits/digest.ts";
import { editOfFold, editOfPrune } from "../../edits/edit.ts";
import { editOn, stubOf } from "../../edits/ledger.ts";
import { tokensSavedBy } from "../../edits/render.ts";
import type { PlanInput } from "../../state/plan-input.ts";
import { openTo, type Protection } from "../protection.ts";
import { patience } from "../working-set.ts";
import { isAboveFloor } from "./aged-output.ts";
import { type Proposal, savingOf } from "./strategy.ts";

/** The first thinking that is still sent, as an index into the transcript. */
export function firstThinking({ branch, transcript }: PlanInput): number {
	const index = transcript.stored.findIndex((one) => one && branch.counter.sizes.get(one.id)?.thinks);
	return index < 0 ? Infinity : index;
}

/** Folding thinking away would leave a gap in it, so on some routes all thinking before the fold goes too. */
export function thinkingLostBy({ branch, transcript }: PlanInput, { steps }: Fold): string[] {
	const isAtRisk = (id: string): boolean => {
		const reply = branch.counter.sizes.get(id)?.thinks && branch.conversation.live.get(id)?.message;
		return Boolean(reply && reply.role === "assistant" && branch.sources.profileFor(reply).gapless);
	};
	const last = transcript.indexOf.get(steps.findLast(({ id }) => isAtRisk(id))?.id ?? "") ?? -1;
	return transcript.stored.slice(0, last + 1).flatMap((one) => (one && isAtRisk(one.id) ? one.id : []));
}

/** Old steps go whole, once their output has gone or is small enough to quote. `prunes` go in the same batch. */
export function foldSteps(input: PlanInput, protection: Protection, prunes: readonly Proposal[]): Proposal[] {
	const { branch, transcript, config, policy } = input;
	const { agedOutput, foldSteps } = config.strategies;
	if (!foldSteps.enabled || !agedOutput.enabled || !isAboveFloor(input)) return [];
	const { conversation, ledger } = branch;
	const isOpen = openTo(input, protection, agedOutput.protectedTools);
	const pending = Map.groupBy(prunes, ({ calls }) => calls[0]);
	const isGone = (call: Call): boolean =>
		stubOf(ledger, call.id) !== undefined || (pending.get(call)?.some(({ prune }) => prune?.by !== "failed") ?? false);
	const canGo = (result: StoredMessage): boolean => {
		const { id, call } = result;
		if (!call || !transcript.indexOf.has(id) || !isOpen(call)) return false;
		const isSmall = call.tokens < agedOutput.minTokens && call.output.every(({ type }) => type === "text");
		return isGone(call) || (isSmall && input.canQuote(result));
	};
	const age = patience(input, protection);
	const canFold = ({ reply, results, unanswered }: Step): boolean =>
		reply.step + age <= conversation.step &&
		!editOn(ledger, reply.id, "steps") &&
		results.length > 0 &&
		unanswered.size === 0 &&
		results.every(canGo) &&
		input.canQuote(reply);

	const runs: Step[][] = [];
	for (const { step: number, replyId, position } of input.calls) {
		const step = replyId && position === 0 && transcript.indexOf.has(replyId) && conversation.steps[number - 1];
		if (!step || !canFold(step)) continue;
		if (runs.at(-1)?.at(-1)?.reply.place === step.reply.place - 1) runs.at(-1)?.push(step);
		else runs.push([step]);
	}

	const lineFor = (call: Call): string => {
		const received = asReceived(transcript, call);
		const quoted = isGone(call) ? "" : textOf(received.output).trim();
		return callLine(received, conversation.place, policy.targetChars) + (quoted && `\n${asData(quoted)}`);
	};
	const placeOf = ({ reply }: Step): number => transcript.indexOf.get(reply.id) ?? 0;
	return runs.flatMap((run) => {
		const steps = run.map((step) => ({
			id: step.reply.id,
			text: stepText(transcript.messages[placeOf(step)] ?? step.reply.message, callsIn(step).map(lineFor)),
		}));
		const fold = { opening: digestOpening(input.tools.recall), steps };
		const calls = run.flatMap(callsIn);
		const within = calls.flatMap((call) => pending.get(call) ?? []);
		const edits = [...within.flatMap(({ prune }) => (prune ? editOfPrune(prune) : [])), editOfFold(fold)];
		const saving = tokensSavedBy(branch, transcript, edits) - savingOf(within);
		const since =
			sumOf(calls, (call) =>
				Math.max(call.step + age, protection.releasedAt(call), pending.get(call)?.[0]?.since ?? 0),
			) / calls.length;
		const losesThinking = input.profile.gapless && run.some(({ reply }) => branch.counter.sizes.get(reply.id)?.thinks);
		const place = Math.min(...run.slice(0, 1).map(placeOf), losesThinking ? firstThinking(input) : Infinity);
		return saving > 0 ? { calls, fold, place, saving, since } : [];
	});
}
