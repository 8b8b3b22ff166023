import {
	ExtensionRunner,
	type SessionBeforeCompactEvent,
	type SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { filesIn } from "../core/compaction/digest.ts";
import { isDueUnasked, planCompaction } from "../core/compaction/plan.ts";
import { forSummariser } from "../core/compaction/summariser.ts";
import { messagesIn } from "../core/edits/render.ts";
import type { PlanInput } from "../core/pruning/plan-input.ts";
import type { Session } from "./session.ts";

const LAST_RESORT = Symbol.for("pi-dcp.last-resort");
type Answer = SessionBeforeCompactResult | undefined;
type WithLastResort = { [LAST_RESORT]?: Answer | null };
type Runner = WithLastResort & { emit(event: { type: string } & WithLastResort): Promise<unknown> };

/**
 * Pi takes the compaction of the last handler that returns one, and shows no handler the others'. Returning ours would
 * overrule an extension that was loaded earlier. So the event carries it out, to be used if no handler returned any.
 */
export function yieldToOtherCompactions(): void {
	const runner = ExtensionRunner.prototype as Runner;
	if (LAST_RESORT in runner) return;
	const { emit } = runner;
	runner[LAST_RESORT] = null;
	runner.emit = function (event) {
		if (event.type !== "session_before_compact") return emit.call(this, event);
		event[LAST_RESORT] = null;
		return emit.call(this, event).then((given) => {
			const result = given as Answer;
			return result?.cancel || result?.compaction ? result : (event[LAST_RESORT] ?? result);
		});
	};
}

/** Gives whoever summarises pruned copies, and the file lists that Pi does not take over from our digests. */
function feedSummariser(input: PlanInput, { preparation }: SessionBeforeCompactEvent): void {
	const { messagesToSummarize: older, turnPrefixMessages: prefix, previousSummary, fileOps } = preparation;
	const { conversation } = input;
	const pruned = forSummariser(input, [...older, ...prefix], previousSummary);
	preparation.messagesToSummarize = messagesIn(pruned.slice(0, older.length));
	preparation.turnPrefixMessages = messagesIn(pruned.slice(older.length));
	const compacted = conversation.calls.filter(({ id }) => !conversation.live.has(id));
	const { readFiles, modifiedFiles } = filesIn(conversation, compacted);
	for (const path of readFiles) fileOps.read.add(path);
	for (const path of modifiedFiles) fileOps.edited.add(path);
}

export function beforeCompaction(session: Session, event: SessionBeforeCompactEvent & WithLastResort): Answer {
	const input = session.input();
	// Even while we are off, the history may have outgrown the window because of us.
	if (input.power().state !== "on" && !input.ledger.hasPruned) return undefined;
	const moment = event.reason === "overflow" ? "overflow" : "pi's line";
	const plan = event.reason === "manual" ? undefined : planCompaction(input, moment);
	if (plan?.do === "batch") session.record(plan.batch);
	if (plan?.do === "batch" || plan?.do === "nothing") return { cancel: true };

	feedSummariser(input, event);
	const answer = plan?.do === "digest" ? { compaction: { ...plan.digest, tokensBefore: input.size() } } : undefined;
	if (!(LAST_RESORT in event)) return answer;
	event[LAST_RESORT] = answer;
	return undefined;
}

/** A `turn_end` handler stops Pi's cache warming, so ours exists only for a step at whose end we may compact. */
export function watchEndOfStep(session: Session, input: PlanInput): void {
	if (!isDueUnasked(input)) return;
	session.atEndOfStep(({ entries }) => {
		if (entries.some(({ type }) => type !== "custom")) return undefined;
		const plan = planCompaction(session.input(), "end of step");
		return plan.do === "digest" ? { entries: [...entries, { type: "compaction", ...plan.digest }] } : undefined;
	});
}

export async function afterRun(session: Session, { aborted }: { aborted?: boolean }): Promise<void> {
	if (aborted || planCompaction(session.input(), "end of run").do === "nothing") return;
	await new Promise((done) => session.ctx.compact({ onComplete: done, onError: done }));
}
