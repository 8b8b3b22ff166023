import type {
	BeforeProviderRequestEvent,
	ContextEvent,
	ExtensionContext,
	ToolCallEvent,
} from "@earendil-works/pi-coding-agent";
import { whyBlocked } from "../core/actions/guard.ts";
import type { Args, Message } from "../core/base/messages.ts";
import { wordsIn } from "../core/edits/digest.ts";
import { render, renderMessage } from "../core/edits/render.ts";
import { plan } from "../core/policy/plan.ts";
import { savedIn } from "../core/reports/context.ts";
import { type PlanInput, sizeOf } from "../core/state/plan-input.ts";
import { savingWords, statusLine } from "../ui/status.ts";
import { addBreakpoints, type Spot } from "./breakpoint.ts";
import { keepLeavingSafe } from "./compaction.ts";
import { guarded, inputFor, recorderFor, type Session, updateSetup, whyOff, whyStillPruned } from "./session.ts";

/** With the lock's short waits, a few seconds in all. */
const FINAL_TRIES = 300;
const BLANK = { role: "custom", customType: "pi-dcp-folded", content: "", display: false };

function showStatus(session: Session, ctx: ExtensionContext, input: PlanInput): void {
	if (!ctx.hasUI || session.unavailable) return;
	const isShown = input.config.enabled && input.config.pruneNotification !== "off";
	if (isShown || session.showsStatus)
		ctx.ui.setStatus("dcp", isShown ? statusLine(input, whyOff(session, input) !== undefined) : undefined);
	session.showsStatus = isShown;
}

export function refreshStatus(session: Session, ctx: ExtensionContext): void {
	showStatus(session, ctx, inputFor(session, ctx));
}

function runWaiting(session: Session, ctx: ExtensionContext): void {
	for (const command of session.waiting.splice(0)) guarded(session, ctx, () => command(ctx));
}

/**
 * Pi folds its system messages, and loses the cache, if this hook gives back other objects than it got. So each one
 * is changed in place, and one that is to go is left as a blank for `removeFolded`.
 */
function assign(messages: Message[], request: readonly (Message | undefined)[]): void {
	messages.forEach((message, index) => {
		const shown = request[index] ?? BLANK;
		if (shown !== message) Object.assign(message, shown);
	});
}

export function pruneRequest(session: Session, ctx: ExtensionContext, { messages }: ContextEvent): void {
	session.branchOf(ctx);
	runWaiting(session, ctx);
	const input = inputFor(session, ctx, messages);
	guarded(session, ctx, () => {
		const record = recorderFor(session, ctx);
		updateSetup(session, input, record);
		const off = whyOff(session, input);
		if (!off) record(plan(input));
		else if (input.branch.ledger.setup?.active)
			session.warn(ctx, `off, because ${off}. ${whyStillPruned(input)}`, "still pruned");
		if (!off) keepLeavingSafe(session, input);
	});
	const request = render(input.branch, input.transcript);
	session.received.noteArrival(input, request);
	session.hasSent = true;
	assign(messages, request);
	session.home.log(ctx, "request", { messages: messages.length, tokens: sizeOf(input) });
	showStatus(session, ctx, input);
	void session.home.flush(ctx, 1);
}

export function removeFolded({ messages }: { messages: Message[] }): { messages: Message[] } {
	return {
		messages: messages.filter((message) => message.role !== "custom" || message.customType !== BLANK.customType),
	};
}

/** Runs after every extension's `context` hook. */
export function watchRequest(session: Session, ctx: ExtensionContext, { messages }: { messages: Message[] }): void {
	session.received.noteDeparture(messages);
	const { model } = ctx;
	if (!session.home.settingsFor(model && `${model.provider}/${model.id}`).config.summaries.model) return;
	const input = inputFor(session, ctx);
	if (input.config.summaries.model && !whyOff(session, input)) session.summaries.prepare(ctx, input, messages);
}

/** A rewrite reads the cache at our old breakpoint, and writes it at the new one. */
export function markRequest(session: Session, ctx: ExtensionContext, { payload }: BeforeProviderRequestEvent): void {
	const branch = session.branchOf(ctx);
	const { ledger, conversation, cache } = branch;
	const ids = ledger.setup?.active && !cache.breakpointRefused ? new Set([ledger.breakpoint, cache.breakpoint]) : [];
	const spots = [...ids].flatMap((id): Spot | [] => {
		const stored = conversation.live.get(id ?? "");
		const shown = stored && renderMessage(branch, conversation.live, stored, stored.message);
		if (shown?.role === "toolResult") return { toolCallId: shown.toolCallId };
		return shown?.role === "user" ? { text: wordsIn(shown) } : [];
	});
	session.breakpointHeld = addBreakpoints(payload, spots)[0] ?? false;
}

export function checkToolCall(
	session: Session,
	ctx: ExtensionContext,
	{ toolName, input }: ToolCallEvent,
): { block: true; reason: string } | undefined {
	const reason = whyBlocked(session.branchOf(ctx), toolName, input as Args);
	return reason ? { block: true, reason } : undefined;
}

export async function settle(session: Session, ctx: ExtensionContext): Promise<void> {
	refreshStatus(session, ctx);
	runWaiting(session, ctx);
	await session.home.flush(ctx, FINAL_TRIES);
}

export function shutDown(session: Session, ctx: ExtensionContext): Promise<void> {
	session.summaries.cancel();
	const input = inputFor(session, ctx);
	if (input.config.headlessSummary && !ctx.hasUI && !whyOff(session, input) && session.hasSent) {
		const [verb, amount] = savingWords(savedIn(input));
		process.stderr.write(`pi-dcp: ${verb.toLowerCase()} ${amount}\n`);
	}
	return settle(session, ctx);
}
