// Notes by a second model on steps that are about to be folded. They join the digest, and so cost no rewrite.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import { sumOf, textOf } from "../base/messages.ts";
import { head } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { asReceived, type Transcript } from "../conversation/transcript.ts";
import { scaleOf } from "../cost/token-counter.ts";
import type { Batch } from "../edits/decision.ts";
import { asData, callLine, stepText, wordsIn } from "../edits/digest.ts";
import type { ModelProfile } from "../model/profile.ts";
import { beatsCompacting } from "../policy/line.ts";
import { type Pending, pendingIn } from "../policy/pending.ts";
import { timing } from "../policy/timing.ts";
import type { Branch } from "../state/branch.ts";
import type { PlanInput } from "../state/plan-input.ts";

export interface SummaryRequest {
	/** A branch that is read anew, or a call that is redacted, has other objects, so the notes then match nothing. */
	readonly calls: readonly Call[];
	readonly text: string;
	readonly maxTokens: number;
}

export interface Summary {
	readonly calls: readonly Call[];
	readonly text: string;
}

/** The pending folds, once their batch is near. */
export function foldsAhead(input: PlanInput): Pending | undefined {
	const pending = pendingIn(input);
	const isNear =
		pending.proposals.some(({ fold }) => fold) && (timing(input, pending).progress ?? 0) >= input.policy.summaryFrom;
	return isNear && beatsCompacting(input, pending.prices.rates, pending.tokens, pending.price) ? pending : undefined;
}

/**
 * What to ask `writer`, if a summary is worth its price. `sent` is the request as it leaves for the provider, so that
 * nothing is quoted which another extension has taken out.
 */
export function summaryRequest(
	input: PlanInput,
	pending: Pending,
	sent: Transcript,
	writer: ModelProfile,
): SummaryRequest | undefined {
	const { policy, branch, prompts } = input;
	const scale = policy.uncounted * Math.max(1, scaleOf(branch.counter));
	const calls = pending.proposals
		.flatMap(({ fold, calls }) => (fold ? calls : []))
		.filter(({ id }) => sent.indexOf.has(id));
	const room = (writer.window - policy.summaryTokens) / scale - textTokens(prompts.summary);
	const received = calls.map((call) => asReceived(sent, call));
	// Where it does not all fit, each output is cut to the same length.
	let text = "";
	for (
		let length = received.reduce((most, { output }) => Math.max(most, textOf(output).length), 1);
		length >= 1;
		length = Math.floor(length * 0.7)
	) {
		const said = ({ replyId = "", position }: Call): string => {
			const reply = sent.messages[sent.indexOf.get(replyId) ?? -1];
			return reply && position === 0 ? stepText(reply, [""]) : "";
		};
		text = received
			.map(
				(call) =>
					`${said(call)}${callLine(call, branch.conversation.place, 400)}\n${asData(head(textOf(call.output), length))}`,
			)
			.join("\n");
		if (textTokens(text) <= room) break;
	}
	const read = scale * textTokens(text);
	const written = Math.min(policy.summaryShare * read, policy.summaryTokens);
	const requests = Math.max(policy.requestsAhead, branch.conversation.step - branch.ledger.lastRewrite);
	const price = read * writer.base.input + written * writer.base.output;
	const pays = !writer.priced || price <= policy.summaryPrice * pending.tokens * pending.prices.rates.hit * requests;
	const fits = textTokens(text) >= policy.leastSpanTokens && textTokens(text) <= room;
	return pays && fits
		? {
				calls,
				text: `${text}\n\nWrite the notes in at most ${Math.round(written / 2)} words.`,
				maxTokens: policy.summaryTokens,
			}
		: undefined;
}

/** Undefined for a reply that is empty, cut off, or no shorter than the output that it is about. */
export function summaryFrom({ calls }: SummaryRequest, reply: AssistantMessage): Summary | undefined {
	const notes = wordsIn(reply);
	const text = `Notes on the steps up to here, by a second model:\n${asData(notes)}`;
	const isShorter = textTokens(text) < sumOf(calls, ({ tokens }) => tokens);
	return notes && reply.stopReason === "stop" && isShorter ? { calls, text } : undefined;
}

/** The batch with the summary in its digest, if it folds every step that the summary is about. */
export function withSummary({ conversation }: Branch, batch: Batch, summary: Summary | undefined): Batch {
	const folded = new Set(batch.fold?.steps.map(({ id }) => id));
	const isFolded = (call: Call): boolean =>
		folded.has(call.replyId ?? "") && conversation.live.get(call.id)?.call === call;
	return batch.fold && summary?.calls.every(isFolded)
		? { ...batch, fold: { ...batch.fold, summary: summary.text } }
		: batch;
}
