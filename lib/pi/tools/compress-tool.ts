import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { textPart } from "../../core/base/messages.ts";
import { counted, printable, short } from "../../core/base/text.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import {
	type CompressArgs,
	type Compressed,
	compress,
	type Refusal,
	refusalText,
	refuse,
} from "../../core/tools/compress.ts";
import type { Session } from "../session/session.ts";

/** Asks the user. Returns nothing if they approve. */
async function objection(ctx: ExtensionContext, { decision, calls }: Compressed): Promise<Refusal | undefined> {
	if (!ctx.hasUI) return refuse("no_ui", "The user must approve each compression, and cannot be asked here.");
	const title = `Compress ${counted(calls.length, "result")}: ${decision.topic}?`;
	const isApproved = await ctx.ui.confirm(title, printable(decision.summary), { signal: ctx.signal });
	return isApproved ? undefined : refuse("declined", "The user wants to keep these results.");
}

function refused(input: PlanInput, refusal: Refusal): AgentToolResult<object> {
	return { content: [textPart(refusalText(input, refusal))], details: { refused: true, reason: refusal.reason } };
}

export async function runCompress(
	session: Session,
	args: CompressArgs,
	ctx: ExtensionContext,
): Promise<AgentToolResult<object>> {
	const input = session.input();
	const outcome = compress(input, args);
	if ("reason" in outcome) return refused(input, outcome);
	const refusal = input.config.compress.permission === "ask" ? await objection(ctx, outcome) : undefined;
	if (refusal) return refused(input, refusal);

	const { decision, calls, saving } = outcome;
	session.record(decision);
	const freed = short(saving * input.counter.scale);
	const text = `Compression #${decision.number} replaced ${counted(calls.length, "result")} and freed about ${freed} tokens.`;
	const resolvedToolCallIds = calls.map(({ toolCallId, label }) => toolCallId || label);
	const details = { compressionId: decision.number, topic: decision.topic, resolvedToolCallIds };
	return { content: [textPart(text)], details };
}
