import type { Api, Model } from "@earendil-works/pi-ai";
import { type Summary, summaryFrom, summaryRequest, withSummary } from "../core/actions/summary.ts";
import type { Message } from "../core/base/messages.ts";
import { messageOf } from "../core/base/text.ts";
import { usageOf } from "../core/base/tokens.ts";
import type { Conversation } from "../core/conversation/conversation.ts";
import { type Batch, SUMMARY_USAGE } from "../core/edits/decision.ts";
import type { PlanInput } from "../core/policy/plan-input.ts";
import type { Branch } from "../core/state/branch.ts";
import { modelNamed } from "./models.ts";
import type { Session } from "./session.ts";

const TIMEOUT_MS = 90_000;
/** The pause after a failure, which doubles with each in a row. */
const BACK_OFF_MS = 60_000;

/** Throws where the model fails or takes too long. */
async function write({ pi, ctx }: Session, input: PlanInput, model: Model<Api>, text: string, stop: AbortSignal) {
	const timeout = AbortSignal.timeout(TIMEOUT_MS);
	const messages = [{ role: "user" as const, content: text, timestamp: Date.now() }];
	const limits = { maxTokens: input.policy.summaryTokens, signal: AbortSignal.any([stop, timeout]), maxRetries: 0 };
	const options = { ...limits, cacheRetention: "none" as const, disableContinuation: true };
	const reply = await ctx.modelRegistry
		.streamSimple(model, { systemPrompt: input.prompts.summary, messages }, options)
		.result();
	// Pi has appendUsage from 1.8.
	const usage = { kind: SUMMARY_USAGE, provider: model.provider, model: model.id, usage: reply.usage };
	if (usageOf(reply).sent > 0) pi.appendUsage?.(usage);
	if (timeout.aborted) throw new Error(`no answer in ${TIMEOUT_MS / 1000} s`);
	if (reply.stopReason === "error") throw new Error(reply.errorMessage);
	return reply;
}

/** Asks the second model in the background. No request ever waits for it. */
export class Summaries {
	#job?: { stop: AbortController; branch: Branch; ready?: Summary };
	#failures = 0;
	#notBefore = 0;

	/** Starts on the steps that are about to be folded, if it is time. `sent` is the request that is leaving. */
	prepare(session: Session, sent: readonly Message[]): void {
		const input = session.input();
		const name = input.config.summaries.model;
		if (this.#job?.branch !== input.branch) this.cancel();
		if (!name || input.whyOff() || this.#job || Date.now() < this.#notBefore) return;
		const model = modelNamed(session.ctx.modelRegistry, name);
		if (!model) this.#fail(session, name, "Pi knows no such model");
		const request = model && summaryRequest(input, sent, session.models.profileOf(model));
		if (!request) return;
		const job = { stop: new AbortController(), branch: input.branch };
		this.#job = job;
		write(session, input, model, request.text, job.stop.signal)
			.then((reply) => {
				Object.assign(job, { ready: summaryFrom(request, reply) });
				this.#failures = 0;
			})
			.catch((error) => this.#job === job && this.#fail(session, name, messageOf(error)));
	}

	#fail(session: Session, name: string, reason: string): void {
		this.#job = undefined;
		this.#notBefore = Date.now() + BACK_OFF_MS * 2 ** this.#failures++;
		const outlook = "Pruning goes on with plain digests, and it is tried again later.";
		session.warn(`no summary from ${name}: ${reason}. ${outlook}`, `summaries ${name}`);
	}

	/** The batch with the summary that is ready for it. One that is still being written is given up. */
	join(conversation: Conversation, batch: Batch): Batch {
		const ready = this.#job?.ready;
		if (batch.fold) this.cancel();
		return withSummary(conversation, batch, ready);
	}

	cancel(): void {
		this.#job?.stop.abort();
		this.#job = undefined;
	}
}
