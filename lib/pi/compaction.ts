import {
	ExtensionRunner,
	type SessionBeforeCompactEvent,
	type SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { filesIn } from "../core/compaction/digest.ts";
import { batchInsteadOfCompaction, forSummariser, isBelowLine, ourCompaction } from "../core/compaction/plan.ts";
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
	preparation.messagesToSummarize = pruned.slice(0, older.length).filter((message) => message !== undefined);
	preparation.turnPrefixMessages = pruned.slice(older.length).filter((message) => message !== undefined);
	const compacted = conversation.calls.filter(({ id }) => !conversation.live.has(id));
	const { readFiles, modifiedFiles } = filesIn(conversation, compacted);
	for (const path of readFiles) fileOps.read.add(path);
	for (const path of modifiedFiles) fileOps.edited.add(path);
}

export function beforeCompaction(session: Session, event: SessionBeforeCompactEvent & WithLastResort): Answer {
	const input = session.input();
	const { counter, ledger } = input;
	const isOn = input.isOn();
	// Even while we are off, the history may have outgrown the window because of us.
	if (!isOn && !ledger.hasPruned) return undefined;

	if (isOn && event.reason === "threshold") {
		// After a failed request, or with no usage, Pi estimates from the unpruned history.
		if (counter.netRemoved(ledger) > 0 && isBelowLine(input)) return { cancel: true };
		const batch = batchInsteadOfCompaction(input);
		session.record(batch);
		if (batch) return { cancel: true };
	}
	feedSummariser(input, event);
	const digest = isOn && event.reason !== "manual" && ourCompaction(input);
	const answer = digest ? { compaction: { ...digest, tokensBefore: input.size() } } : undefined;
	if (!(LAST_RESORT in event)) return answer;
	event[LAST_RESORT] = answer;
	return undefined;
}

/** Where another extension wrote the last compaction, the next is left to it too. */
function mayCompactUnasked({ config, branch }: PlanInput): boolean {
	return config.compaction.mode === "digest" && !branch.summarised?.entry.fromHook;
}

/**
 * Pruning keeps Pi from compacting, so the stored context would grow until Pi alone could not compact it. Before that,
 * we compact at the end of a step. A `turn_end` handler stops Pi's cache warming, so ours exists for that step only.
 */
export function keepLeavingSafe(session: Session, input: PlanInput): void {
	if (session.stopWaiting || !input.counter.isTooLargeToLeave(input.profile) || !mayCompactUnasked(input)) return;
	session.stopWaiting = session.pi.on("turn_end", ({ entries }) =>
		session.guarded(() => {
			session.stopWaiting?.();
			session.stopWaiting = undefined;
			const digest = entries.every(({ type }) => type === "custom") && ourCompaction(session.input());
			return digest ? { entries: [...entries, { type: "compaction" as const, ...digest }] } : undefined;
		}),
	);
}

/** Where no digest could do that, Pi's summariser does once the run is over. Only writing one shows whether it fits. */
export async function compactIfTooLarge(session: Session, { aborted }: { aborted?: boolean }): Promise<void> {
	const input = session.input();
	if (aborted || !input.ledger.hasPruned || input.whyOff() || !input.counter.isTooLargeToLeave(input.profile)) return;
	if (mayCompactUnasked(input) && ourCompaction(input)) return;
	await new Promise((done) => session.ctx.compact({ onComplete: done, onError: done }));
}
