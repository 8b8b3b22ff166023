// The one recovery from a failed request: what did the refusal teach, and what is the least change that answers it?
// Pi has its own tries first. Ours comes only when the run would otherwise end in the error.

import {
	type AssistantMessage,
	isContextOverflow,
	isRecoverableLength,
	isRetryableAssistantError,
} from "@earendil-works/pi-ai";
import type {
	AgentBeforeSettleEvent,
	BoundaryResult,
	SessionCompactFailedEvent,
} from "@earendil-works/pi-coding-agent";
import { planRescue } from "../../core/compaction/plan.ts";
import { nameOfModel } from "../../core/model/profile.ts";
import { isRateLimit, lessonOfOverflow, nextGuess, withdrawalOfGuesses } from "../../core/pruning/lessons.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { digestFor } from "../compaction/answer.ts";
import { isSelected } from "../session/models.ts";
import type { Session } from "../session/session.ts";

type Drafts = AgentBeforeSettleEvent["entries"];
/** Makes the change, and returns what Pi is to store before it asks again. Undefined where that would not help. */
type Remedy = (hasPiTried: boolean) => Drafts | undefined | Promise<Drafts | undefined>;

/** Pi takes these for passing faults, but a chat template or a proxy also refuses a request's form with them. */
const MAY_BE_ABOUT_FORM = /^\D{0,40}(?:400|422|500)\b/;

/** Whether the request was too large, or left its reply too little room. */
function lackedRoom({ ctx }: Session, { size, profile }: PlanInput, reply: AssistantMessage): boolean {
	if (isContextOverflow(reply)) return true;
	return isRecoverableLength(reply, ctx.model?.maxTokens ?? 0) && size() > profile.compaction.above;
}

/** Pi does not compact if it finds too few messages, though our digest can shrink. Nor does it try a second time. */
function makeRoom(session: Session, input: PlanInput, reply: AssistantMessage): Remedy {
	const lesson = isContextOverflow(reply) ? lessonOfOverflow(input, reply.errorMessage ?? "") : undefined;
	session.record(lesson);
	return async (hasPiTried) => {
		const plan = planRescue(session.input(), hasPiTried && !lesson);
		const digest = plan && (await digestFor(session, plan, session.ctx.signal));
		return digest && [{ type: "compaction", ...digest }];
	};
}

/**
 * After a rate limit that it takes for an overflow, Pi compacts and asks once more. It does not where our digests have left
 * it nothing to compact, or where it has spent that try on a real overflow, with no summary to wait for.
 */
function askOnceMore({ branch: { failure } }: PlanInput): Remedy {
	const wasLimitedBefore = failure?.earlier !== undefined && isRateLimit(failure.earlier);
	return (hasPiTried) => (hasPiTried && wasLimitedBefore ? undefined : []);
}

function changeForm(session: Session, input: PlanInput): Remedy | undefined {
	const guess = nextGuess(input);
	const withdrawal = withdrawalOfGuesses(input);
	if (!guess && !withdrawal) return undefined;
	return () => {
		session.record(guess ?? withdrawal);
		return guess ? [] : undefined;
	};
}

function remedyFor(session: Session, reply: AssistantMessage): Remedy | undefined {
	const input = session.input(undefined, reply);
	const error = reply.errorMessage ?? "";
	if (!input.ledger.setup) return undefined;
	if (input.branch.failure?.isMended) return () => [];
	if (input.power().state === "off") return undefined;
	if (isRateLimit(error)) return isContextOverflow(reply) ? askOnceMore(input) : undefined;
	if (lackedRoom(session, input, reply)) return makeRoom(session, input, reply);
	const isPassing = isRetryableAssistantError(reply) && !MAY_BE_ABOUT_FORM.test(error);
	return reply.stopReason === "error" && !isPassing ? changeForm(session, input) : undefined;
}

async function recover(
	session: Session,
	{ entries, context }: AgentBeforeSettleEvent,
	reply: AssistantMessage,
	remedy: Remedy,
): Promise<BoundaryResult | undefined> {
	const isAnotherAtWork = entries.some(({ type }) => type === "compaction" || type === "context_edit");
	const hasSwitched = !isSelected(session.ctx.model, nameOfModel({ provider: reply.provider, id: reply.model }));
	if (isAnotherAtWork || hasSwitched) return undefined;
	session.agenda.makeChanges();
	// Pi takes a failed reply out for an attempt of its own, and leaves it in when that has failed too.
	const targetId = context.contextEntries.findLast(({ messages }) => messages.includes(reply))?.sourceEntry.id;
	const drafts = await remedy(targetId !== undefined);
	if (!drafts) return undefined;
	const removal: Drafts = targetId ? [{ type: "context_edit", targetId, replacement: null }] : [];
	return { entries: [...entries, ...removal, ...drafts], continue: true };
}

/** `reply` is the failed one with which a run has ended. */
export function prepareRecovery(session: Session, reply: AssistantMessage): void {
	const remedy = remedyFor(session, reply);
	if (remedy) session.agenda.recoverWith((event) => recover(session, event, reply, remedy));
}

/** Where the user or an extension has cancelled Pi's compaction after an overflow, that stays cancelled. */
export function afterFailedCompaction({ agenda }: Session, { aborted, reason }: SessionCompactFailedEvent): void {
	agenda.endWish();
	if (aborted && reason === "overflow") agenda.callOffRecovery();
}
