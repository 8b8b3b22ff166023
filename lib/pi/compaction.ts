// Carries out the plan for a compaction, at each of the moments at which Pi lets us.

import { isContextOverflow } from "@earendil-works/pi-ai";
import type {
	AgentEndEvent,
	BoundaryResult,
	BoundaryState,
	SessionBeforeCompactEvent,
	TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import { isSent, type Message } from "../core/base/messages.ts";
import { type Cut, type DigestCompaction, writeDigest } from "../core/compaction/digest.ts";
import { type Moment, planCompaction } from "../core/compaction/plan.ts";
import { filesIn } from "../core/compaction/state-pieces.ts";
import { forSummariser, previousForSummariser } from "../core/compaction/summariser.ts";
import { Transcript } from "../core/conversation/transcript.ts";
import { messagesIn, render } from "../core/edits/render.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import { batchInsteadLine, NOT_NEEDED_LINE } from "../ui/status.ts";
import { writeNote } from "./notes.ts";
import { type CompactionAnswer, leaveLastResort } from "./runner.ts";
import type { Session } from "./session.ts";

/** The messages that leave the context at a cut, as the request showed them. */
function leavingAt({ branch, conversation }: PlanInput, { firstKept }: Cut, quotable: Transcript): Message[] {
	const live = conversation.liveMessages().filter(({ message }) => message.role !== "compactionSummary");
	const before = live.slice(
		0,
		live.findIndex(({ id }) => id === firstKept),
	);
	const stored = before.filter(({ id }) => quotable.indexOf.has(id));
	const messages = stored.flatMap(({ id }) => quotable.message(id) ?? []);
	return messagesIn(render(branch, new Transcript(messages, stored)));
}

async function digestAt(session: Session, moment: Moment, cut: Cut, signal?: AbortSignal): Promise<DigestCompaction> {
	const input = session.input();
	const quotable = await session.neighbours.quotable(input.conversation);
	// `/dcp compact` is free of cost.
	const note = moment === "asked" ? undefined : await writeNote(session, leavingAt(input, cut, quotable), signal);
	return writeDigest(input, cut, quotable, note);
}

/** Gives whoever summarises what fits its window, and the file lists that Pi does not take over from our digests. */
function feedSummariser(input: PlanInput, { preparation }: SessionBeforeCompactEvent): void {
	const { messagesToSummarize: older, turnPrefixMessages: prefix, fileOps } = preparation;
	const { conversation } = input;
	preparation.previousSummary &&= previousForSummariser(input, preparation.previousSummary);
	const fitting = forSummariser(input, [...older, ...prefix], preparation.previousSummary);
	preparation.messagesToSummarize = fitting.slice(0, older.length).filter((message) => message !== undefined);
	preparation.turnPrefixMessages = fitting.slice(older.length).filter((message) => message !== undefined);
	const compacted = conversation.calls.filter(({ id }) => !conversation.live.has(id));
	const { readFiles, modifiedFiles } = filesIn(conversation.folders, compacted);
	for (const path of readFiles) fileOps.read.add(path);
	for (const path of modifiedFiles) fileOps.edited.add(path);
}

/** Undefined for a compaction that the user or another extension has asked Pi for. */
function momentOf({ compactingFor }: Session, { reason }: SessionBeforeCompactEvent): Moment | undefined {
	if (reason === "manual") return compactingFor;
	return reason === "overflow" ? "overflow" : "pi's line";
}

export function beforeCompaction(session: Session, event: SessionBeforeCompactEvent): CompactionAnswer {
	const input = session.input();
	const isOn = input.power().state === "on";
	// Even while we are off, the history may have outgrown the window because of us.
	if (!isOn && !input.ledger.hasPruned) return undefined;
	// A session that is resumed can be compacted before its first request.
	if (isOn) session.recordSetup(input);
	const moment = momentOf(session, event);
	const plan = moment && planCompaction(input, moment);
	if (plan?.do === "batch" || plan?.do === "nothing") {
		if (plan.do === "batch") session.record(plan.batch);
		// In the TUI, this line takes the place of Pi's "Auto-compaction cancelled".
		const line = plan.do === "batch" ? batchInsteadLine(plan.batch) : NOT_NEEDED_LINE;
		session.later(() => session.ctx.ui.notify(line, "info"));
		return { cancel: true };
	}

	feedSummariser(input, event);
	if (moment && plan?.do === "digest") {
		const answer = async (): Promise<CompactionAnswer> => ({
			compaction: { ...(await digestAt(session, moment, plan.cut, event.signal)), tokensBefore: input.size() },
		});
		leaveLastResort(event, () => session.guarded(answer));
	}
	return undefined;
}

/** Puts a compaction in with no event, and lets the run go on. It gives way to what other extensions are putting in. */
async function withinRun(
	session: Session,
	{ entries }: BoundaryState,
	moment: Moment,
): Promise<BoundaryResult | undefined> {
	if (entries.some(({ type }) => type !== "custom")) return undefined;
	const plan = planCompaction(session.input(), moment);
	if (plan.do === "batch") session.record(plan.batch);
	if (plan.do !== "digest") return undefined;
	const digest = await digestAt(session, moment, plan.cut, session.ctx.signal);
	return { entries: [...entries, { type: "compaction", ...digest }] };
}

/** Compacts at the end of this step, if the plan for that moment says so. */
export function compactAfterStep(session: Session, moment: "end of step" | "asked"): void {
	session.once("turn_end", moment, (event: TurnEndEvent) => {
		// After a compaction of ours, Pi would not try a failed step again. A step with no calls ends the run anyway.
		const isMidRun = isSent(event.message) && event.toolResults.length > 0;
		return isMidRun || moment === "asked" ? withinRun(session, event, moment) : undefined;
	});
}

/** Pi does not recover from an overflow if it finds too few messages to compact, though our digest can shrink. */
export function watchForOverflow(session: Session, { messages }: AgentEndEvent): void {
	const reply = messages.at(-1);
	if (reply?.role !== "assistant" || !(isContextOverflow(reply) || reply.stopReason === "length")) return;
	session.once("agent_before_settle", "overflow", async (event) => {
		// Pi takes the failed reply out once for each recovery, so this cannot go round in circles.
		if (!event.context.canContinue || session.catchUp().cache.compacted) return undefined;
		const result = await withinRun(session, event, "overflow");
		return result && { ...result, continue: true };
	});
}

export async function afterRun(session: Session, { aborted }: { aborted?: boolean }): Promise<void> {
	if (!aborted && planCompaction(session.input(), "end of run").do !== "nothing") await session.compact("end of run");
}
