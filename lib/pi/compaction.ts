import {
	type CompactionResult,
	type ExtensionContext,
	ExtensionRunner,
	type SessionBeforeCompactEvent,
	type SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { batchInsteadOfCompaction, forSummariser, isBelowLine, ourCompaction } from "../core/actions/compaction.ts";
import { filesIn } from "../core/actions/compaction-digest.ts";
import { isTooLargeToLeave } from "../core/cost/savings.ts";
import { netRemoved } from "../core/cost/token-counter.ts";
import { type PlanInput, sizeOf } from "../core/state/plan-input.ts";
import { guarded, inputFor, recorderFor, type Session, whyOff } from "./session.ts";

const LAST_RESORT = Symbol.for("pi-dcp.last-resort");
type WithLastResort = { [LAST_RESORT]?: SessionBeforeCompactResult | null };

/**
 * Pi takes the compaction of the last handler that returns one, and shows no handler the others'. Returning ours would
 * overrule an extension that was loaded earlier. So the event carries it out, to be used if no handler returned any.
 */
export function yieldToOtherCompactions(): void {
	const runner = ExtensionRunner.prototype as {
		emit(event: { type: string } & WithLastResort): Promise<unknown>;
	} & WithLastResort;
	if (LAST_RESORT in runner) return;
	const { emit } = runner;
	runner[LAST_RESORT] = null;
	runner.emit = function (event) {
		if (event.type !== "session_before_compact") return emit.call(this, event);
		event[LAST_RESORT] = null;
		return emit.call(this, event).then((given) => {
			const result = given as SessionBeforeCompactResult | undefined;
			return result?.cancel || result?.compaction ? result : (event[LAST_RESORT] ?? result);
		});
	};
}

function offer(
	event: SessionBeforeCompactEvent & WithLastResort,
	compaction: CompactionResult,
): SessionBeforeCompactResult | undefined {
	if (!(LAST_RESORT in event)) return { compaction };
	event[LAST_RESORT] = { compaction };
	return undefined;
}

/** Gives whoever summarises pruned copies, and the file lists that Pi does not take over from our digests. */
function feedSummariser(input: PlanInput, { preparation }: SessionBeforeCompactEvent): void {
	const { messagesToSummarize: older, turnPrefixMessages: prefix, previousSummary, fileOps } = preparation;
	const { conversation } = input.branch;
	const pruned = forSummariser(input, [...older, ...prefix], previousSummary);
	preparation.messagesToSummarize = pruned.slice(0, older.length).filter((message) => message !== undefined);
	preparation.turnPrefixMessages = pruned.slice(older.length).filter((message) => message !== undefined);
	const { readFiles, modifiedFiles } = filesIn(
		conversation,
		conversation.calls.filter(({ id }) => !conversation.live.has(id)),
	);
	for (const path of readFiles) fileOps.read.add(path);
	for (const path of modifiedFiles) fileOps.edited.add(path);
}

export function beforeCompaction(
	session: Session,
	ctx: ExtensionContext,
	event: SessionBeforeCompactEvent,
): SessionBeforeCompactResult | undefined {
	const { reason } = event;
	const input = inputFor(session, ctx);
	const { counter, ledger } = input.branch;
	const isOn = ledger.setup?.active && !whyOff(session, input);
	// Even while we are off, the history may have outgrown the window because of us.
	if (!isOn && !ledger.hasPruned) return undefined;

	if (isOn && reason === "threshold") {
		// After a failed request, or with no usage, Pi estimates from the unpruned history.
		if (netRemoved(counter, ledger) > 0 && isBelowLine(input)) return { cancel: true };
		const batch = batchInsteadOfCompaction(input);
		recorderFor(session, ctx)(batch);
		if (batch) return { cancel: true };
	}
	feedSummariser(input, event);
	const digest = isOn && reason !== "manual" && ourCompaction(input);
	return digest ? offer(event, { ...digest, tokensBefore: sizeOf(input) }) : undefined;
}

/**
 * Pruning keeps Pi from compacting, so the stored context would grow until Pi alone could not compact it. Before that,
 * we compact at the end of a step. A `turn_end` handler stops Pi's cache warming, so ours exists for that step only.
 */
export function keepLeavingSafe(session: Session, input: PlanInput): void {
	const { branch, profile, config } = input;
	if (session.stopWaiting || !isTooLargeToLeave(branch.counter, profile)) return;
	if (config.compaction.mode !== "digest" || branch.summarised?.entry.fromHook) return;
	session.stopWaiting = session.pi.on("turn_end", ({ entries }, ctx) =>
		guarded(session, ctx, () => {
			session.stopWaiting?.();
			session.stopWaiting = undefined;
			const digest = entries.every(({ type }) => type === "custom") && ourCompaction(inputFor(session, ctx));
			return digest ? { entries: [...entries, { type: "compaction" as const, ...digest }] } : undefined;
		}),
	);
}

/** Where no digest could do that, Pi's summariser does once the run is over. */
export async function compactIfTooLarge(
	session: Session,
	ctx: ExtensionContext,
	{ aborted }: { aborted?: boolean },
): Promise<void> {
	const input = inputFor(session, ctx);
	const { branch, profile, config } = input;
	if (aborted || !branch.ledger.hasPruned || whyOff(session, input) || !isTooLargeToLeave(branch.counter, profile))
		return;
	if (config.compaction.mode === "digest" && !branch.summarised?.entry.fromHook && ourCompaction(input)) return;
	await new Promise((done) => ctx.compact({ onComplete: done, onError: done }));
}
