// A second model's note on the steps that a compaction takes.

import { type Api, type AssistantMessage, getSupportedThinkingLevels, type Model } from "@earendil-works/pi-ai";
import { serializeConversation } from "@earendil-works/pi-coding-agent";
import { type Message, wordsIn } from "../../core/base/messages.ts";
import { shorten } from "../../core/base/shorten.ts";
import { messageOf, oneLine } from "../../core/base/text.ts";
import { textTokens } from "../../core/base/tokens.ts";
import type { Branch } from "../../core/branch.ts";
import type { Cut } from "../../core/compaction/digest.ts";
import { storedContext } from "../../core/compaction/limits.ts";
import { transcriptOf } from "../../core/conversation/transcript.ts";
import { SUMMARY_USAGE } from "../../core/edits/decision.ts";
import { messagesIn, render } from "../../core/edits/render.ts";
import { nameOfModel } from "../../core/model/profile.ts";
import { warn } from "../notify.ts";
import { modelNamed } from "../session/models.ts";
import type { Session } from "../session/session.ts";
import { bookUsage, listenForEscape, messagesToSend, sideOptions } from "../side-request.ts";

const TIMEOUT_MS = 90_000;
/** Room for 500 words, and for the thinking of a model that cannot do without. */
const MOST_TOKENS = 4000;
/** The share of the model's window that the steps may fill by our estimate, which can be low. */
const STEPS_SHARE = 0.6;
const STATUS_KEY = "dcp-note";

/** The messages that leave the context at a cut, as the request showed them. */
function leavingAt(branch: Branch, { firstKept }: Cut): Message[] {
	const { conversation, quotable } = branch;
	const end = conversation.all.get(firstKept)?.itemIndex ?? Infinity;
	const leaving = storedContext(branch).filter(({ itemIndex }) => itemIndex < end);
	return messagesIn(render(branch, transcriptOf(leaving, quotable)));
}

function ask(
	session: Session,
	model: Model<Api>,
	steps: readonly Message[],
	signal: AbortSignal,
): Promise<AssistantMessage> {
	const whole = serializeConversation(messagesToSend(session, steps));
	const room = STEPS_SHARE * (model.contextWindow || Infinity) - MOST_TOKENS;
	const text = shorten(whole, (whole.length * room) / textTokens(whole), "[…]");
	const content = `<steps>\n${text}\n</steps>\n\nWrite the note.`;
	const context = {
		systemPrompt: session.settings.prompts.summary,
		messages: [{ role: "user" as const, content, timestamp: Date.now() }],
	};
	const [lowest = "off"] = getSupportedThinkingLevels(model);
	const limits = { maxTokens: MOST_TOKENS, maxRetries: 0, cacheRetention: "none" as const, signal };
	const options = { ...sideOptions(session), ...limits, reasoning: lowest === "off" ? undefined : lowest };
	return session.ctx.modelRegistry.streamSimple(model, context, options).result();
}

/** Throws the reason why a reply is no note. */
export function noteFrom(reply: AssistantMessage): string {
	if (reply.stopReason === "error") throw new Error(reply.errorMessage);
	if (reply.stopReason === "length") throw new Error("its reply was cut off");
	if (reply.stopReason === "toolUse") throw new Error("it answered with a tool call");
	if (reply.stopReason !== "stop" || !wordsIn(reply)) throw new Error("its reply was empty");
	return wordsIn(reply);
}

/** Undefined where the config names no model, the user skips the note, or it fails. A failure gives one message. */
export async function writeNote(session: Session, cut: Cut, cancel?: AbortSignal): Promise<string | undefined> {
	const { ctx } = session;
	const name = session.settings.config.summaries.model;
	const steps = name ? leavingAt(session.catchUp(), cut) : [];
	if (steps.length === 0) return undefined;
	const { escaped, unlisten } = listenForEscape(ctx);
	const skipped = cancel ? AbortSignal.any([escaped, cancel]) : escaped;
	const timeout = AbortSignal.timeout(TIMEOUT_MS);
	try {
		const model = name === "current" ? ctx.model : modelNamed(ctx.modelRegistry, name);
		if (!model) throw new Error("Pi knows no such model");
		const hint = ctx.mode === "tui" ? " (Esc skips it)" : "";
		ctx.ui.setStatus(STATUS_KEY, `dcp: ${oneLine(nameOfModel(model))} is writing a note${hint}`);
		const reply = await ask(session, model, steps, AbortSignal.any([skipped, timeout]));
		bookUsage(session, SUMMARY_USAGE, reply);
		if (timeout.aborted) throw new Error(`no answer in ${TIMEOUT_MS / 1000} s`);
		return skipped.aborted ? undefined : noteFrom(reply);
	} catch (error) {
		session.agenda.tellLater(() =>
			warn(ctx, `no note from ${name}: ${messageOf(error)}. The digest went out without one.`),
		);
		return undefined;
	} finally {
		unlisten();
		ctx.ui.setStatus(STATUS_KEY, undefined);
	}
}
