// Whether we take part in requests and which tools the model sees. Both change the request, so both are recorded.

import { hash } from "node:crypto";
import { imagesIn, sumOf } from "../base/messages.ts";
import { short } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Setup } from "../edits/decision.ts";
import { passesLimits } from "./images.ts";
import { atMost } from "./line.ts";
import type { PlanInput } from "./plan-input.ts";

/** Why earlier decisions stay in force although we are off, if they do: no request may pass the window. */
export function whyStillPruned(input: PlanInput): string | undefined {
	const { conversation, ledger, profile } = input;
	if (!ledger.isActive || !ledger.hasPruned) return undefined;
	const images = conversation.liveMessages().flatMap(({ message }) => imagesIn(message));
	const held = { images: images.length, imageBytes: sumOf(images, ({ data }) => data.length) };
	const unpruned = input.unprunedSize();
	const isTooLong = atMost(input, unpruned) > profile.compaction.above;
	if (!isTooLong && !passesLimits(profile, unpruned, held)) return undefined;
	const excess = isTooLong
		? `is ${short(unpruned)} tokens, too much for a window of ${short(profile.window)}`
		: "has more images than the provider takes in one request";
	return `Unpruned, this session ${excess}. What is pruned stays so until the next compaction, and nothing more is pruned. /compact ends that now.`;
}

/** Whether requests are to carry our edits and tools. */
export function takesPart(input: PlanInput): boolean {
	return !input.whyOff() || whyStillPruned(input) !== undefined;
}

/**
 * The setup, when it has changed. `definitions` are those of our tools, as sent. A session that we never took part in
 * is left untouched. Skipping an entry changes text that the model has seen, so it counts where that breaks reasoning.
 */
export function setupChange(input: PlanInput, definitions: string): Setup | undefined {
	const { skipped } = input.branch;
	const recorded = input.ledger.setup;
	const active = takesPart(input);
	const labels = active && input.tools.compress;
	const toolHash = hash("sha256", definitions).slice(0, 8);
	const isSame = recorded?.active === active && recorded.labels === labels && recorded.toolHash === toolHash;
	const breaksReasoning = input.profile.reasoning === "refused" && (recorded?.skipped ?? 0) !== skipped;
	if (recorded ? isSame && !breaksReasoning : !active) return undefined;
	return {
		kind: "setup",
		active,
		labels,
		toolTokens: textTokens(definitions),
		toolHash,
		...(skipped > 0 && { skipped }),
	};
}
