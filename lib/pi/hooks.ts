import type {
	BeforeProviderRequestEvent,
	ContextEvent,
	ExtensionContext,
	SessionBeforeCompactEvent,
	ToolCallEvent,
} from "@earendil-works/pi-coding-agent";
import { batchInsteadOfCompaction, forSummariser } from "../core/actions/compaction.ts";
import { whyBlocked } from "../core/actions/guard.ts";
import type { Args } from "../core/base/messages.ts";
import { messageOf } from "../core/base/text.ts";
import { unmatchedIn } from "../core/conversation/transcript.ts";
import { netRemoved } from "../core/cost/token-counter.ts";
import { render } from "../core/edits/render.ts";
import { plan } from "../core/policy/plan.ts";
import type { PlanInput } from "../core/state/plan-input.ts";
import { sizeOf } from "../core/state/plan-input.ts";
import { statusLine } from "../ui/status.ts";
import { addMark } from "./breakpoint.ts";
import { takesOurMark } from "./models.ts";
import type { Session } from "./session.ts";
import { inputFor, recorderFor, updateSetup, whyOff } from "./session.ts";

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

function showStatus(session: Session, ctx: ExtensionContext, input: PlanInput): void {
	if (!ctx.hasUI || session.unavailable || input.config.pruneNotification === "off") return;
	ctx.ui.setStatus("dcp", statusLine(input, whyOff(session, input) !== undefined));
}

export function refreshStatus(session: Session, ctx: ExtensionContext): void {
	showStatus(session, ctx, inputFor(session, ctx));
}

function runWaiting(session: Session, ctx: ExtensionContext): void {
	for (const command of session.waiting.splice(0)) guarded(session, ctx, () => command(ctx));
}

export function pruneRequest(session: Session, ctx: ExtensionContext, { messages }: ContextEvent): void {
	runWaiting(session, ctx);
	const input = inputFor(session, ctx, messages);
	session.unmatched = unmatchedIn(input.branch.conversation, input.transcript);
	guarded(session, ctx, () => {
		const record = recorderFor(session, ctx);
		updateSetup(session, input, record);
		record(plan(input));
	});
	// Pi folds its system messages, and loses the cache, if it gets back other objects than it gave.
	render(input.branch, input.transcript).forEach((shown, index) => {
		const message = messages[index];
		if (message && shown !== message) Object.assign(message, shown);
	});
	session.home.log(ctx, "request", { messages: messages.length, tokens: sizeOf(input) });
	showStatus(session, ctx, input);
	void session.home.flush(ctx, 1);
}

export function markRequest(session: Session, ctx: ExtensionContext, { payload }: BeforeProviderRequestEvent): void {
	const { ledger, conversation, cache } = session.branchOf(ctx);
	const call =
		ledger.setup?.active && !cache.breakpointRefused ? conversation.live.get(ledger.breakpoint ?? "")?.call : undefined;
	session.breakpointHeld = Boolean(call && ctx.model && takesOurMark(ctx.model) && addMark(payload, call.toolCallId));
}

export function checkToolCall(
	session: Session,
	ctx: ExtensionContext,
	{ toolName, input }: ToolCallEvent,
): { block: true; reason: string } | undefined {
	const reason = whyBlocked(session.branchOf(ctx), toolName, input as Args);
	return reason ? { block: true, reason } : undefined;
}

/** Returns nothing unless it cancels, so that another extension's compaction result is kept. */
export function beforeCompaction(
	session: Session,
	ctx: ExtensionContext,
	{ reason, preparation }: SessionBeforeCompactEvent,
): { cancel: true } | undefined {
	const usual = inputFor(session, ctx);
	// Pi 0.87 tells its settings nowhere else.
	const compaction = { ...usual.profile.compaction, above: usual.profile.window - preparation.settings.reserveTokens };
	const input = { ...usual, profile: { ...usual.profile, compaction } };
	const { counter, ledger } = input.branch;
	const isOn = ledger.setup?.active && !whyOff(session, input);
	// Even while we are off, the history may have outgrown the window because of us.
	if (!isOn && !ledger.hasPruned) return undefined;

	if (isOn && reason === "threshold" && counter.anchor) {
		const batch = sizeOf(input) > compaction.above && batchInsteadOfCompaction(input);
		if (batch) recorderFor(session, ctx)(batch);
		// After a failed request Pi estimates from the unpruned history.
		if (netRemoved(counter, ledger) > 0 && sizeOf(input) < compaction.above) return { cancel: true };
	}
	const { messagesToSummarize: older, turnPrefixMessages: prefix } = preparation;
	const pruned = forSummariser(input, [...older, ...prefix]);
	preparation.messagesToSummarize = pruned.slice(0, older.length);
	preparation.turnPrefixMessages = pruned.slice(older.length);
	return undefined;
}

export function settle(session: Session, ctx: ExtensionContext): Promise<void> {
	runWaiting(session, ctx);
	refreshStatus(session, ctx);
	return session.home.flush(ctx, FINAL_TRIES);
}
