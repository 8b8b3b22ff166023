// Pi has no call that compacts within a run. But its own check, after each step and each run, goes by `totalTokens` on the
// live object of the last reply. So that figure is raised until Pi has looked. A Pi that ignores it compacts at its own line.

import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";

type Raised = Usage & { toJSON?: () => Usage };

/**
 * What is stored or printed meanwhile has the true figures, and a copy lacks the raised one. So does what is read while
 * `isWatched`, since an extension that saw a full window would act on it.
 */
export function raiseUsage(ctx: ExtensionContext, reply: AssistantMessage, isWatched: () => boolean): void {
	lowerUsage(reply);
	const { usage } = reply;
	const window = ctx.getContextUsage()?.contextWindow;
	if (!window) return;
	const get = (): number => (isWatched() ? usage.totalTokens : window + 1);
	const set = (tokens: number): void => void Object.assign(usage, { totalTokens: tokens });
	reply.usage = Object.defineProperties(
		{ ...usage },
		{ totalTokens: { get, set, enumerable: false }, toJSON: { value: () => usage } },
	);
}

/** Returns whether it was raised. */
export function lowerUsage(reply: AssistantMessage | undefined): boolean {
	const usage: Raised | undefined = reply?.usage;
	if (!reply || !usage?.toJSON) return false;
	reply.usage = usage.toJSON();
	return true;
}

/** Also mends the size that Pi has worked out from it, which a compaction stores. Returns whether it was raised. */
export function lowerForCompaction(ctx: ExtensionContext, event: SessionBeforeCompactEvent): boolean {
	let wasRaised = false;
	for (const entry of event.branchEntries) {
		if (entry.type === "message" && entry.message.role === "assistant" && lowerUsage(entry.message)) wasRaised = true;
	}
	if (wasRaised) event.preparation.tokensBefore = ctx.getContextUsage()?.tokens ?? 0;
	return wasRaised;
}
