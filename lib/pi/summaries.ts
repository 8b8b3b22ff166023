import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
	foldsAhead,
	type Summary,
	type SummaryRequest,
	summaryFrom,
	summaryRequest,
	withSummary,
} from "../core/actions/summary.ts";
import type { Message } from "../core/base/messages.ts";
import { messageOf } from "../core/base/text.ts";
import { usageOf } from "../core/base/tokens.ts";
import { readTranscript } from "../core/conversation/transcript.ts";
import { type Batch, SUMMARY_USAGE } from "../core/edits/decision.ts";
import type { Branch } from "../core/state/branch.ts";
import type { PlanInput } from "../core/state/plan-input.ts";
import { type Models, modelNamed } from "./models.ts";
import type { Warn } from "./notify.ts";

/** Asks the second model in the background. No request ever waits for it. */
export interface Summaries {
	/** Starts on the steps that are about to be folded, if it is time. `sent` is the request that is leaving. */
	prepare(ctx: ExtensionContext, input: PlanInput, sent: readonly Message[]): void;
	/** The batch with the summary that is ready for it. One that is still being written is given up. */
	join(branch: Branch, batch: Batch): Batch;
	cancel(): void;
}

const TIMEOUT_MS = 90_000;
/** The pause after a failure, which doubles with each in a row. */
const BACK_OFF_MS = 60_000;

export function createSummaries(pi: ExtensionAPI, models: Models, warn: Warn): Summaries {
	let job: { stop: AbortController; branch: Branch; ready?: Summary } | undefined;
	let failures = 0;
	let notBefore = 0;
	const cancel = (): void => {
		job?.stop.abort();
		job = undefined;
	};
	const fail = (ctx: ExtensionContext, name: string, reason: string): void => {
		job = undefined;
		notBefore = Date.now() + BACK_OFF_MS * 2 ** failures++;
		warn(
			ctx,
			`no summary from ${name}: ${reason}. Pruning goes on with plain digests, and it is tried again later.`,
			`summaries ${name}`,
		);
	};

	async function write(
		ctx: ExtensionContext,
		{ config, prompts, branch }: PlanInput,
		model: Model<Api>,
		request: SummaryRequest,
	): Promise<void> {
		const mine: typeof job = { stop: new AbortController(), branch };
		job = mine;
		const timeout = AbortSignal.timeout(TIMEOUT_MS);
		const context = {
			systemPrompt: prompts.summary,
			messages: [{ role: "user" as const, content: request.text, timestamp: Date.now() }],
		};
		const options = {
			maxTokens: request.maxTokens,
			signal: AbortSignal.any([mine.stop.signal, timeout]),
			maxRetries: 0,
		};
		try {
			const reply = await ctx.modelRegistry
				.streamSimple(model, context, { ...options, cacheRetention: "none", disableContinuation: true })
				.result();
			// Pi has appendUsage from 1.8.
			if (usageOf(reply).sent > 0)
				pi.appendUsage?.({ kind: SUMMARY_USAGE, provider: model.provider, model: model.id, usage: reply.usage });
			if (timeout.aborted || reply.stopReason === "error")
				throw new Error(timeout.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : reply.errorMessage);
			mine.ready = summaryFrom(request, reply);
			failures = 0;
		} catch (error) {
			if (job === mine) fail(ctx, config.summaries.model, messageOf(error));
		}
	}

	return {
		cancel,
		prepare(ctx, input, sent) {
			const name = input.config.summaries.model;
			if (job && job.branch !== input.branch) cancel();
			if (job || Date.now() < notBefore) return;
			const model = modelNamed(ctx.modelRegistry, name);
			if (!model) return fail(ctx, name, "Pi knows no such model");
			const pending = foldsAhead(input);
			const writer = models.profileFor({ provider: model.provider, model: model.id, api: model.api });
			const request =
				pending && summaryRequest(input, pending, readTranscript(input.branch.conversation, sent), writer);
			if (request) void write(ctx, input, model, request);
		},
		join(branch, batch) {
			const ready = job?.ready;
			if (batch.fold) cancel();
			return withSummary(branch, batch, ready);
		},
	};
}
