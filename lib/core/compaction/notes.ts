// Notes by a second model on steps that are about to be folded. They join the digest, and so cost no rewrite.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type Message, sumOf, textOf, wordsIn } from "../base/messages.ts";
import { head } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { readTranscript, type Transcript } from "../conversation/transcript.ts";
import { UNCOUNTED } from "../cost/token-counter.ts";
import type { Batch } from "../edits/decision.ts";
import { asData, callLine, stepText } from "../edits/digest.ts";
import type { ModelProfile } from "../model/profile.ts";
import { beatsCompacting } from "../pruning/line.ts";
import { pendingIn } from "../pruning/pending.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { timing } from "../pruning/timing.ts";

/** The text that asks for notes on some calls, and equally the notes. */
export interface Summary {
	/** A branch that is read anew, or a call that is redacted, has other objects, so the notes then match nothing. */
	readonly calls: readonly Call[];
	readonly text: string;
}

/** The calls with their output. Where that does not all fit, each output is cut to the same length. */
function recordOf({ conversation }: PlanInput, sent: Transcript, calls: readonly Call[], room: number): string {
	const entryOf = (call: Call, length: number): string => {
		const reply = call.position === 0 && sent.message(call.replyId);
		const output = asData(head(textOf(call.output), length));
		return `${reply ? stepText(reply, [""]) : ""}${callLine(call, conversation.folders, 400)}\n${output}`;
	};
	const received = calls.map((call) => sent.asReceived(call));
	const longest = received.reduce((most, { output }) => Math.max(most, textOf(output).length), 1);
	for (let length = longest; length >= 1; length = Math.floor(length * 0.7)) {
		const text = received.map((call) => entryOf(call, length)).join("\n");
		if (textTokens(text) <= room) return text;
	}
	return "";
}

/**
 * What to ask `writer`, once a batch with folds is near and if a summary is worth its price. `messages` are the request
 * as it leaves for the provider, so that nothing is quoted which another extension has taken out.
 */
export function summaryRequest(input: PlanInput, messages: Message[], writer: ModelProfile): Summary | undefined {
	const { tuning, conversation, ledger, counter, prompts } = input;
	const pending = pendingIn(input);
	const folded = pending.proposals.flatMap(({ fold, calls }) => (fold ? calls : []));
	const isNear = folded.length > 0 && (timing(input, pending).progress ?? 0) >= tuning.summaryFrom;
	if (!isNear || !beatsCompacting(input, pending.prices.rates, pending.tokens, pending.price)) return undefined;

	const sent = readTranscript(conversation, messages);
	const calls = folded.filter(({ id }) => sent.indexOf.has(id));
	const scale = UNCOUNTED * Math.max(1, counter.scale);
	const room = (writer.window - tuning.summaryTokens) / scale - textTokens(prompts.summary);
	const text = recordOf(input, sent, calls, room);
	const read = scale * textTokens(text);
	const written = Math.min(tuning.summaryShare * read, tuning.summaryTokens);
	const requests = Math.max(tuning.requestsAhead, conversation.step - ledger.lastRewrite);
	const price = read * writer.base.input + written * writer.base.output;
	const pays = !writer.priced || price <= tuning.summaryPrice * pending.tokens * pending.prices.rates.hit * requests;
	if (!pays || textTokens(text) < tuning.leastSpanTokens) return undefined;
	return { calls, text: `${text}\n\nWrite the notes in at most ${Math.round(written / 2)} words.` };
}

/** Undefined for a reply that is empty, cut off, or no shorter than the output that it is about. */
export function summaryFrom({ calls }: Summary, reply: AssistantMessage): Summary | undefined {
	const notes = wordsIn(reply);
	const text = `Notes on the steps up to here, by a second model:\n${asData(notes)}`;
	const isShorter = textTokens(text) < sumOf(calls, ({ tokens }) => tokens);
	return notes && reply.stopReason === "stop" && isShorter ? { calls, text } : undefined;
}

/** The batch with the summary in its digest, if it folds every step that the summary is about. */
export function withSummary({ live }: Conversation, batch: Batch, summary: Summary | undefined): Batch {
	if (!batch.fold || !summary) return batch;
	const folded = new Set(batch.fold.steps.map(({ id }) => id));
	const isFolded = (call: Call): boolean => folded.has(call.replyId ?? "") && live.get(call.id)?.call === call;
	return summary.calls.every(isFolded) ? { ...batch, fold: { ...batch.fold, summary: summary.text } } : batch;
}
