import type { AssistantMessage } from "@earendil-works/pi-ai";
import { sumOf, toolCallsOf, wordsIn } from "../../base/messages.ts";
import type { Call } from "../../conversation/call.ts";
import { callsIn, type Item, type StoredMessage } from "../../conversation/item.ts";
import { endingOf, mayBeDenial, verdictOf } from "../../conversation/outcome.ts";
import type { Fold } from "../../edits/decision.ts";
import { callLine, callText, digestOpening, wordsText } from "../../edits/digest.ts";
import { editOfFold } from "../../edits/edit.ts";
import { tokensSavedBy } from "../../edits/render.ts";
import type { PlanInput } from "../plan-input.ts";
import { firstThinking } from "../rewrite.ts";
import { firstAdditionTo } from "./additions.ts";
import { type Proposal, savingOf } from "./strategy.ts";

/** Folding thinking away would leave a gap in it, so on some routes all thinking before the fold goes too. */
export function thinkingLostBy({ branch, conversation, counter, transcript }: PlanInput, { steps }: Fold): string[] {
	const isAtRisk = (id: string): boolean => {
		if (!counter.sizes.get(id)?.thinks) return false;
		const reply = conversation.live.get(id)?.message;
		return reply?.role === "assistant" && branch.host.profiles.profileFor(reply).gapless;
	};
	const last = steps.findLast(({ id }) => isAtRisk(id));
	if (!last) return [];
	const upToLast = transcript.stored.slice(0, transcript.positionOf(last.id) + 1);
	return upToLast.flatMap((one) => (one && isAtRisk(one.id) ? one.id : []));
}

type Run = [Item, ...Item[]];

/** The runs of steps that are old, and whose output has gone or is small enough to quote. */
function foldableRuns(input: PlanInput, isGone: (call: Call) => boolean): Run[] {
	const { conversation, ledger, transcript, quotable, protection } = input;
	const { minTokens, protectedTools } = input.config.strategies.agedOutput;
	const isOpen = protection.openTo(protectedTools);
	const canGo = ({ id, call }: StoredMessage): boolean => {
		if (!call || !transcript.has(id) || !isOpen(call)) return false;
		const isSmall = call.tokens < minTokens && call.output.every(({ type }) => type === "text");
		return isGone(call) || ((isSmall || mayBeDenial(call)) && quotable.has(id));
	};
	const canFold = ({ first: reply, results }: Item): boolean =>
		reply.step + protection.patience <= conversation.step &&
		!ledger.editOn(reply.id, "steps") &&
		results.length >= toolCallsOf(reply.message as AssistantMessage).length &&
		results.every(canGo) &&
		quotable.has(reply.id);

	const runs: Run[] = [];
	for (const { step: number, replyId, position } of input.unfoldedCalls) {
		const step = conversation.steps[number - 1];
		const opensStep = position === 0 && transcript.has(replyId);
		if (!step || !opensStep || !canFold(step)) continue;
		const run = runs.at(-1);
		if (run?.at(-1)?.first.itemIndex === step.first.itemIndex - 1) run.push(step);
		else runs.push([step]);
	}
	return runs;
}

/** Old steps go whole, and a digest stands for them. `prunes` go in the same batch. */
export function foldSteps(input: PlanInput, prunes: readonly Proposal[]): Proposal[] {
	const { branch, conversation, ledger, counter, transcript, config, tuning, protection } = input;
	if (!config.strategies.foldSteps.enabled || !config.strategies.agedOutput.enabled || !input.isAboveFloor()) return [];
	const pending = Map.groupBy(prunes, ({ calls }) => calls[0]);
	const isGone = (call: Call): boolean =>
		Boolean(pending.get(call)?.some(({ prune }) => prune?.by !== "failed") || ledger.stubOf(call.id));
	const textOfCall = (stored: Call): string => {
		const call = input.quotable.callAsIn(stored);
		const line = callLine(call, conversation.folders, tuning.targetChars);
		if (!isGone(stored)) return callText(line, endingOf(call).printed);
		const verdict = verdictOf(call).map(({ text }) => text);
		return callText(line, [...verdict, firstAdditionTo(input, stored)].join("\n"));
	};
	const textFor = (step: Item): Fold["steps"][number] => {
		const { id } = step.first;
		const reply = input.quotable.message(id);
		const said = reply ? wordsIn(reply) : "";
		const lines = callsIn(step).map(textOfCall);
		return { id, text: (said ? [wordsText("You", said), ...lines] : lines).join("\n") };
	};
	const dueAt = (call: Call): number =>
		Math.max(call.step + protection.patience, protection.releasedAt(call), pending.get(call)?.[0]?.since ?? 0);
	return foldableRuns(input, isGone).flatMap((run) => {
		const fold = { opening: digestOpening(input.tools.recall), steps: run.map(textFor) };
		const calls = run.flatMap(callsIn);
		// The fold hides all that the prunes within it change, and they have counted their own saving.
		const within = savingOf(calls.flatMap((call) => pending.get(call) ?? []));
		const saving = tokensSavedBy(branch, transcript, [editOfFold(fold)]) - within;
		const losesThinking = input.profile.gapless && run.some(({ first }) => counter.sizes.get(first.id)?.thinks);
		const start = transcript.positionOf(run[0].first.id);
		const index = Math.min(start, losesThinking ? firstThinking(input) : Infinity);
		return saving > 0 ? { calls, fold, index, saving, since: sumOf(calls, dueAt) / calls.length } : [];
	});
}
