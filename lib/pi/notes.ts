import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Message } from "../core/base/messages.ts";
import { messageOf } from "../core/base/text.ts";
import { usageOf } from "../core/base/tokens.ts";
import { type Summary, summaryFrom, summaryRequest, withSummary } from "../core/compaction/notes.ts";
import type { Conversation } from "../core/conversation/conversation.ts";
import { type Batch, SUMMARY_USAGE } from "../core/edits/decision.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import { type Models, modelNamed } from "./models.ts";

const TIMEOUT_MS = 90_000;
/** The pause after a failure, which doubles with each in a row. */
const BACK_OFF_MS = 60_000;

interface Session {
	readonly pi: ExtensionAPI;
	readonly ctx: ExtensionContext;
	readonly models: Models;
	input(): PlanInput;
	warn(text: string, kind: string): void;
}

interface Job {
	readonly input: PlanInput;
	readonly model: Model<Api>;
	readonly request: Summary;
	readonly stop: AbortController;
	ready?: Summary;
}

/** Throws where the model fails or takes too long. */
async function write({ pi, ctx }: Session, { input, model, request, stop }: Job): Promise<Summary | undefined> {
	const timeout = AbortSignal.timeout(TIMEOUT_MS);
	const messages = [{ role: "user" as const, content: request.text, timestamp: Date.now() }];
	const context = { systemPrompt: input.prompts.summary, messages };
	const limits = { maxTokens: input.tuning.summaryTokens, signal: AbortSignal.any([stop.signal, timeout]) };
	const options = { ...limits, maxRetries: 0, cacheRetention: "none" as const, disableContinuation: true };
	const reply = await ctx.modelRegistry.streamSimple(model, context, options).result();
	const usage = { kind: SUMMARY_USAGE, provider: model.provider, model: model.id, usage: reply.usage };
	if (usageOf(reply).sent > 0) pi.appendUsage(usage);
	if (timeout.aborted) throw new Error(`no answer in ${TIMEOUT_MS / 1000} s`);
	if (reply.stopReason === "error") throw new Error(reply.errorMessage);
	return summaryFrom(request, reply);
}

/** Asks the second model in the background. No request ever waits for it. */
export class Summaries {
	#job?: Job;
	#failures = 0;
	#notBefore = 0;

	/** Starts on the steps that are about to be folded, if it is time. `sent` is the request that is leaving. */
	prepare(session: Session, sent: Message[]): void {
		const input = session.input();
		const name = input.config.summaries.model;
		if (this.#job?.input.branch !== input.branch) this.cancel();
		if (!name || input.power().state !== "on" || this.#job || Date.now() < this.#notBefore) return;
		const model = modelNamed(session.ctx.modelRegistry, name);
		if (!model) this.#fail(session, name, "Pi knows no such model");
		const request = model && summaryRequest(input, sent, session.models.profileOf(model));
		if (request) void this.#run(session, { input, model, request, stop: new AbortController() });
	}

	async #run(session: Session, job: Job): Promise<void> {
		this.#job = job;
		try {
			job.ready = await write(session, job);
			this.#failures = 0;
		} catch (error) {
			if (this.#job === job) this.#fail(session, job.input.config.summaries.model, messageOf(error));
		}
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
