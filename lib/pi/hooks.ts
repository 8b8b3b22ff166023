import type {
	BeforeProviderRequestEvent,
	ContextEvent,
	ExtensionContext,
	SessionBeforeCompactEvent,
	ToolCallEvent,
} from "@earendil-works/pi-coding-agent";
import { batchInsteadOfCompaction, forSummariser } from "../core/compaction.ts";
import { whyBlocked } from "../core/copied-markers.ts";
import { netRemoved } from "../core/gauge.ts";
import { hasEverPruned } from "../core/ledger.ts";
import { addMark } from "../core/mark.ts";
import { plan } from "../core/plan.ts";
import { type Scene, sizeOf } from "../core/scene.ts";
import { messageOf } from "../core/text.ts";
import { unmatchedIn } from "../core/transcript.ts";
import { viewOf } from "../core/view.ts";
import { statusLine } from "../ui/status.ts";
import { takesOurMark } from "./models.ts";
import { recorderFor, type Session, sceneIn, updateSetup, whyOff } from "./session.ts";

/** With the lock's short waits, a few seconds in all. */
const FINAL_TRIES = 300;

/** A fault of ours must not stop Pi, nor block a tool, which is what a throwing `tool_call` handler does. */
export function guarded<Result>(session: Session, ctx: ExtensionContext, action: () => Result): Result | undefined {
	try {
		return action();
	} catch (error) {
		session.warn(ctx, `internal error: ${messageOf(error)}. Earlier decisions still apply.`, "internal");
		session.home.log(ctx, "error", { type: error instanceof Error ? error.name : typeof error });
		return undefined;
	}
}

function showStatus(session: Session, ctx: ExtensionContext, scene: Scene): void {
	if (!ctx.hasUI || session.unavailable || scene.config.pruneNotification === "off") return;
	ctx.ui.setStatus("dcp", statusLine(scene, whyOff(session, scene) !== undefined));
}

export function refreshStatus(session: Session, ctx: ExtensionContext): void {
	showStatus(session, ctx, sceneIn(session, ctx));
}

function runWaiting(session: Session, ctx: ExtensionContext): void {
	for (const command of session.waiting.splice(0)) guarded(session, ctx, () => command(ctx));
}

export function pruneRequest(session: Session, ctx: ExtensionContext, { messages }: ContextEvent): void {
	runWaiting(session, ctx);
	const scene = sceneIn(session, ctx, messages);
	session.unmatched = unmatchedIn(scene.branch.history, scene.transcript);
	guarded(session, ctx, () => {
		const record = recorderFor(session, ctx);
		updateSetup(session, scene, record);
		plan(scene, record);
	});
	// Pi folds its system messages, and loses the cache, if it gets back other objects than it gave.
	viewOf(scene.branch, scene.transcript).forEach((shown, index) => {
		const message = messages[index];
		if (message && shown !== message) Object.assign(message, shown);
	});
	session.home.log(ctx, "request", { messages: messages.length, tokens: sizeOf(scene) });
	showStatus(session, ctx, scene);
	void session.home.flush(ctx, 1);
}

export function markRequest(session: Session, ctx: ExtensionContext, { payload }: BeforeProviderRequestEvent): void {
	const { ledger, history, cache } = session.branchOf(ctx);
	const call = ledger.setup?.active && !cache.marksRefused ? history.live.get(ledger.mark ?? "")?.call : undefined;
	session.markHeld = Boolean(call && ctx.model && takesOurMark(ctx.model) && addMark(payload, call.toolCallId));
}

export function checkToolCall(
	session: Session,
	ctx: ExtensionContext,
	{ toolName, input }: ToolCallEvent,
): { block: true; reason: string } | undefined {
	const reason = whyBlocked(session.branchOf(ctx), toolName, input);
	return reason ? { block: true, reason } : undefined;
}

/** Returns nothing unless it cancels, so that another extension's compaction result is kept. */
export function beforeCompaction(
	session: Session,
	ctx: ExtensionContext,
	{ reason, preparation }: SessionBeforeCompactEvent,
): { cancel: true } | undefined {
	const usual = sceneIn(session, ctx);
	// Pi 0.87 tells its settings nowhere else.
	const compaction = { ...usual.tariff.compaction, above: usual.tariff.window - preparation.settings.reserveTokens };
	const scene = { ...usual, tariff: { ...usual.tariff, compaction } };
	const { gauge, ledger } = scene.branch;
	const isOn = ledger.setup?.active && !whyOff(session, scene);
	// Even while we are off, the history may have outgrown the window because of us.
	if (!isOn && !hasEverPruned(ledger)) return undefined;

	if (isOn && reason === "threshold" && gauge.anchor) {
		const batch = sizeOf(scene) > compaction.above && batchInsteadOfCompaction(scene);
		if (batch) recorderFor(session, ctx)(batch);
		// After a failed request Pi estimates from the unpruned history.
		if (netRemoved(gauge, ledger) > 0 && sizeOf(scene) < compaction.above) return { cancel: true };
	}
	const { messagesToSummarize: older, turnPrefixMessages: prefix } = preparation;
	const pruned = forSummariser(scene, [...older, ...prefix]);
	preparation.messagesToSummarize = pruned.slice(0, older.length);
	preparation.turnPrefixMessages = pruned.slice(older.length);
	return undefined;
}

export function settle(session: Session, ctx: ExtensionContext): Promise<void> {
	runWaiting(session, ctx);
	refreshStatus(session, ctx);
	return session.home.flush(ctx, FINAL_TRIES);
}
