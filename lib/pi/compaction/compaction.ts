// Carries out the plan for a compaction, at each of the moments at which Pi lets us.

import { setImmediate } from "node:timers/promises";
import { type AssistantMessage, isContextOverflow, isRecoverableLength } from "@earendil-works/pi-ai";
import type {
	AgentEndEvent,
	BoundaryResult,
	BoundaryState,
	SessionBeforeCompactEvent,
	TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import { isSent, type Message } from "../../core/base/messages.ts";
import { type Cut, type DigestCompaction, writeDigest } from "../../core/compaction/digest.ts";
import { isNearlyDue, type Moment, planCompaction } from "../../core/compaction/plan.ts";
import { filesIn } from "../../core/compaction/state-pieces.ts";
import { forSummariser } from "../../core/compaction/summariser.ts";
import { Transcript } from "../../core/conversation/transcript.ts";
import { isOurCompaction } from "../../core/edits/decision.ts";
import { messagesIn, render } from "../../core/edits/render.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { batchInsteadLine, NOT_NEEDED_LINE } from "../../ui/notices.ts";
import { warn } from "../notify.ts";
import { type CompactionAnswer, leaveLastResort } from "../session/runner.ts";
import type { Session } from "../session/session.ts";
import { writeNote } from "./notes.ts";
import { carryPins } from "./pins.ts";

const TOO_LARGE =
	"the newest message or result left the model no room to answer, so it was compacted too. The model can recall it in parts.";

/** The messages that leave the context at a cut, as the request showed them. */
function leavingAt({ branch, conversation }: PlanInput, { firstKept }: Cut, quotable: Transcript): Message[] {
	const live = conversation.liveMessages().filter(({ message }) => message.role !== "compactionSummary");
	const end = conversation.all.get(firstKept)?.itemIndex ?? Infinity;
	const stored = live.filter(({ id, itemIndex }) => itemIndex < end && quotable.indexOf.has(id));
	const messages = stored.flatMap(({ id }) => quotable.message(id) ?? []);
	return messagesIn(render(branch, new Transcript(messages, stored)));
}

async function digestAt(session: Session, moment: Moment, cut: Cut, signal?: AbortSignal): Promise<DigestCompaction> {
	const input = session.input();
	const quotable = await session.neighbours.quotable(input.conversation);
	if (cut.takesAll) session.agenda.tellLater(() => warn(session.ctx, TOO_LARGE));
	// `/dcp compact` is free of cost.
	const note = moment === "asked" ? undefined : await writeNote(session, leavingAt(input, cut, quotable), signal);
	return writeDigest(input, cut, quotable, note);
}

/** Gives whoever summarises what fits its window, and the file lists that Pi does not take over from our digests. */
async function feedSummariser(session: Session, { preparation }: SessionBeforeCompactEvent): Promise<void> {
	const input = session.input();
	const { conversation } = input;
	const { fileOps } = preparation;
	Object.assign(preparation, await forSummariser(input, preparation, () => session.neighbours.quotable(conversation)));
	const compacted = conversation.calls.filter(({ id }) => !conversation.live.has(id));
	const { readFiles, modifiedFiles } = filesIn(conversation.folders, compacted);
	for (const path of readFiles) fileOps.read.add(path);
	for (const path of modifiedFiles) fileOps.edited.add(path);
}

/** Undefined for a compaction that the user or another extension has asked Pi for. */
function momentOf(session: Session, { reason, signal }: SessionBeforeCompactEvent): Moment | undefined {
	if (reason === "manual") return session.ownMoment(signal);
	return reason === "overflow" ? "overflow" : "pi's line";
}

export async function beforeCompaction(session: Session, event: SessionBeforeCompactEvent): Promise<CompactionAnswer> {
	// Pi is dealing with any overflow, and if the user or an extension cancels that, it stays cancelled.
	session.agenda.stopWatching("overflow");
	session.agenda.makeChanges();
	const moment = momentOf(session, event);
	const input = session.input();
	const isOn = input.power().state === "on";
	// Even while we are off, the history may have outgrown the window because of us.
	const hasDigest = event.branchEntries.some((entry) => entry.type === "compaction" && isOurCompaction(entry));
	if (!isOn && !input.ledger.hasPruned && !hasDigest) return undefined;
	// A session that is resumed can be compacted before its first request.
	if (isOn) session.recordSetup(input);
	const plan = moment && planCompaction(input, moment);
	if (plan?.do === "batch" || plan?.do === "nothing") {
		if (plan.do === "batch") session.record(plan.batch);
		// In the TUI, this line takes the place of Pi's "Auto-compaction cancelled".
		const line = plan.do === "batch" ? batchInsteadLine(plan.batch) : NOT_NEEDED_LINE;
		session.agenda.tellLater(() => session.ctx.ui.notify(line, "info"));
		return { cancel: true };
	}

	await feedSummariser(session, event);
	if (moment && plan?.do === "digest") {
		const answer = async (): Promise<CompactionAnswer> => ({
			compaction: { ...(await digestAt(session, moment, plan.cut, event.signal)), tokensBefore: input.size() },
		});
		leaveLastResort(event, () => session.guarded(answer));
	}
	return undefined;
}

/** After `/compact` no request follows, so what there is to tell is told once Pi has drawn the transcript anew. */
export async function afterCompaction(session: Session): Promise<void> {
	// A `/dcp compact` that came meanwhile has got what it asked for.
	session.agenda.stopWatching("asked");
	await carryPins(session);
	void session.guarded(async () => {
		await setImmediate();
		if (session.ctx.isIdle()) session.runWaiting();
	});
}

/** Puts a compaction in with no event, and lets the run go on. It gives way to what other extensions are putting in. */
async function withinRun(
	session: Session,
	{ entries }: BoundaryState,
	moment: Moment,
): Promise<BoundaryResult | undefined> {
	if (entries.some(({ type }) => type !== "custom")) return undefined;
	session.agenda.makeChanges();
	const plan = planCompaction(session.input(), moment);
	if (plan.do === "batch") session.record(plan.batch);
	if (plan.do !== "digest") return undefined;
	const digest = await digestAt(session, moment, plan.cut, session.ctx.signal);
	return { entries: [...entries, { type: "compaction", ...digest }] };
}

/** Compacts at the end of this step, if the plan for that moment says so. */
export function compactAfterStep(session: Session, moment: "end of step" | "asked"): void {
	session.agenda.watch("turn_end", moment, (event: TurnEndEvent) => {
		// After a compaction of ours, Pi would not try a failed step again. A step with no calls ends the run anyway.
		const isMidRun = isSent(event.message) && event.toolResults.length > 0;
		return isMidRun || moment === "asked" ? withinRun(session, event, moment) : undefined;
	});
}

/** Whether the request was too large, or left its reply too little room. */
function lackedRoom(session: Session, reply: AssistantMessage): boolean {
	if (isContextOverflow(reply)) return true;
	if (!isRecoverableLength(reply, session.ctx.model?.maxTokens ?? 0)) return false;
	const { size, profile } = session.input();
	return size() > profile.compaction.above;
}

/**
 * Pi does not recover from an overflow if it finds too few messages to compact, though our digest can shrink. Nor does
 * it try a second time, though a digest can take the newest message too.
 */
export function watchForOverflow(session: Session, { messages }: AgentEndEvent): void {
	// A queued message can carry the run on past an overflow, which then needs no recovery.
	session.agenda.stopWatching("overflow");
	const reply = messages.at(-1);
	if (reply?.role !== "assistant" || !lackedRoom(session, reply)) return;
	session.agenda.watch("agent_before_settle", "overflow", async (event) => {
		// Pi takes the failed reply out for its own attempt, and leaves it in when it gives up.
		const failed = event.context.contextEntries.findLast((entry) => entry.messages.includes(reply))?.sourceEntry.id;
		const result = await withinRun(session, event, failed ? "second overflow" : "overflow");
		const removal = failed ? [{ type: "context_edit" as const, targetId: failed, replacement: null }] : [];
		return result && { entries: [...removal, ...(result.entries ?? [])], continue: true };
	});
}

export async function afterRun(session: Session, { aborted }: { aborted?: boolean }): Promise<void> {
	session.agenda.makeChanges();
	if (aborted || !isNearlyDue(session.input())) return;
	// Pi would run two compactions at once, and one that another extension has just asked for takes a moment to begin.
	await setImmediate();
	if (!session.ctx.isIdle()) return;
	if (planCompaction(session.input(), "end of run").do !== "nothing") await session.compact("end of run");
}
