// Whether we take part in requests and which tools the model sees. Both change the request, so both are recorded.

import { hash } from "node:crypto";
import { textTokens } from "../base/tokens.ts";
import type { Setup } from "../edits/decision.ts";
import type { PlanInput } from "./plan-input.ts";

/** `definitions` are those of our tools, as sent. */
export function setupOf(active: boolean, canCompress: boolean, definitions: string): Setup {
	const toolHash = hash("sha256", definitions).slice(0, 8);
	return { kind: "setup", active, labels: active && canCompress, toolTokens: textTokens(definitions), toolHash };
}

/**
 * The setup, when it has changed. A session that we never took part in is left untouched. Skipping an entry changes
 * text that the model has seen, so it counts where that breaks reasoning.
 */
export function setupChange(input: PlanInput, definitions: string): Setup | undefined {
	const { state } = input.power();
	if (state === "paused") return undefined;
	const { skipped } = input.branch;
	const recorded = input.ledger.setup;
	const active = state !== "off";
	const setup = setupOf(active, input.tools.compress, definitions);
	const isSame =
		recorded?.active === active && recorded.labels === setup.labels && recorded.toolHash === setup.toolHash;
	const breaksReasoning = input.profile.reasoning === "refused" && (recorded?.skipped ?? 0) !== skipped;
	if (recorded ? isSame && !breaksReasoning : !active) return undefined;
	return skipped > 0 ? { ...setup, skipped } : setup;
}
