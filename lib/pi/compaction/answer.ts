// Our answer when Pi asks the extensions about a compaction, and what follows one.

import { setImmediate } from "node:timers/promises";
import type { SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { DigestCompaction } from "../../core/compaction/digest.ts";
import { limitReached } from "../../core/compaction/limits.ts";
import { pinsToCarry } from "../../core/compaction/pins.ts";
import {
	type CompactionPlan,
	carryOut,
	type DigestPlan,
	planAsked,
	planCompaction,
} from "../../core/compaction/plan.ts";
import { filesIn } from "../../core/compaction/state-pieces.ts";
import { forSummariser } from "../../core/compaction/summariser.ts";
import { EARLY } from "../../core/cost/token-counter.ts";
import { isOurCompaction } from "../../core/edits/decision.ts";
import { isRateLimit } from "../../core/pruning/lessons.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { batchInsteadLine, compactionLine, lostPinsLine, NOT_NEEDED_LINE, TOO_LARGE_LINE } from "../../ui/notices.ts";
import { warn } from "../notify.ts";
import { type CompactionAnswer, emissionOf } from "../session/runner.ts";
import type { Session } from "../session/session.ts";
import { writeNote } from "./notes.ts";
import { lowerForCompaction } from "./raised-usage.ts";

/** Pi may still be stopped before it stores the digest, and then there is nothing to tell. */
function tellOfDigest(session: Session, { reason, cut }: DigestPlan, { summary }: DigestCompaction): void {
	const { ctx } = session;
	const entry = ctx.sessionManager.getBranch().findLast((one) => one.type === "compaction");
	if (entry?.summary !== summary) return;
	if (cut.takesAll) warn(ctx, TOO_LARGE_LINE);
	const input = session.input();
	if (input.config.pruneNotification !== "off") ctx.ui.notify(compactionLine(input, entry, reason), "info");
}

/** The plan's digest, with a second model's note where the config asks for one. */
export async function digestFor(
	session: Session,
	plan: DigestPlan,
	signal: AbortSignal | undefined,
): Promise<DigestCompaction | undefined> {
	// `/dcp compact` is free of cost, and gives its own answer.
	const isAsked = plan.reason === "asked";
	const note = isAsked ? undefined : await writeNote(session, plan.cut, signal);
	const digest = carryOut(session.input(), plan, (batch) => session.record(batch), note);
	if (digest && !isAsked) session.agenda.tellLater(() => tellOfDigest(session, plan, digest));
	return digest;
}

/** Gives whoever summarises what fits its window, and the file lists that Pi does not take over from our digests. */
function feedSummariser(input: PlanInput, { preparation }: SessionBeforeCompactEvent): void {
	const { conversation, quotable } = input;
	const { fileOps } = preparation;
	Object.assign(preparation, forSummariser(input, preparation));
	const compacted = conversation.calls.filter(({ id }) => !conversation.live.has(id));
	const { readFiles, modifiedFiles } = filesIn(
		conversation.folders,
		compacted.map((call) => quotable.callAsIn(call)),
	);
	for (const path of readFiles) fileOps.read.add(path);
	for (const path of modifiedFiles) fileOps.edited.add(path);
}

function planFor(
	session: Session,
	input: PlanInput,
	{ reason }: SessionBeforeCompactEvent,
	isOurAsk: boolean,
): CompactionPlan {
	const { wish } = session.agenda;
	const planned = session.agenda.takePlan();
	if (reason === "manual") return planned ?? { do: "ask pi" };
	if (reason === "overflow") {
		return planCompaction(input, isRateLimit(input.branch.failure?.error ?? "") ? "rate limit" : "overflow");
	}
	const asked = wish && input.power().state === "on" ? planAsked(input, wish.focus) : undefined;
	if (typeof asked === "object") return asked;
	// What the user has changed since we asked, such as `/dcp off`, can leave no reason to compact.
	const isVoid = isOurAsk && !limitReached(input, EARLY) && input.size() < input.profile.compaction.above;
	if (isVoid) return { do: "nothing" };
	return planned ?? planCompaction(input, "pi's line");
}

/** For a plan that does without a compaction. */
function callOff(session: Session, plan: CompactionPlan): CompactionAnswer {
	carryOut(session.input(), plan, (batch) => session.record(batch));
	// In the TUI, this line takes the place of Pi's "Auto-compaction cancelled".
	const line = plan.do === "batch" ? batchInsteadLine(plan.batch) : NOT_NEEDED_LINE;
	if (!session.agenda.wish) session.agenda.tellLater(() => session.ctx.ui.notify(line, "info"));
	return { cancel: true };
}

export function answerCompaction(
	session: Session,
	event: SessionBeforeCompactEvent,
): CompactionAnswer | Promise<CompactionAnswer> {
	const emission = emissionOf(event);
	const isOurAsk = emission?.wasRaised || lowerForCompaction(session.ctx, event);
	session.agenda.makeChanges();
	const input = session.input();
	const isOn = input.power().state === "on";
	// A session that is resumed can be compacted before its first request.
	if (isOn) session.recordSetup(input);
	const plan = planFor(session, input, event, isOurAsk);
	// Even while we are off, the history may have outgrown the window because of us.
	const hasDigest = event.branchEntries.some((entry) => entry.type === "compaction" && isOurCompaction(entry));
	if (isOn || input.ledger.hasPruned || hasDigest) feedSummariser(input, event);
	if (plan.do === "ask pi") return undefined;
	const answer = async (): Promise<CompactionAnswer> => {
		if (plan.do !== "digest") return callOff(session, plan);
		const digest = await digestFor(session, plan, event.signal);
		return digest && { compaction: { ...digest, tokensBefore: input.size() } };
	};
	// A host with its own copy of Pi emits past our wrapper.
	if (!emission) return answer();
	emission.lastResort = () => session.guarded(answer);
	return undefined;
}

/** Records the pinned results that a compaction has taken, and lifts the pins for which there is no room. */
export function carryPins(session: Session): void {
	if (session.catchUp().ledger.pinned.size === 0) return;
	const { decisions, lost } = pinsToCarry(session.input());
	for (const decision of decisions) session.record(decision);
	if (lost.length > 0) session.agenda.tellLater(() => warn(session.ctx, lostPinsLine(lost)));
}

/** After `/compact` no request follows, so what there is to tell is told once Pi has drawn the transcript anew. */
export function afterCompaction(session: Session): void {
	session.agenda.endWish();
	carryPins(session);
	void session.guarded(async () => {
		await setImmediate();
		if (session.ctx.isIdle()) session.runWaiting();
	});
}
