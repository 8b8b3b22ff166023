// How our entries look in the transcript.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { stringsIn } from "../core/base/messages.ts";
import { counted } from "../core/base/text.ts";
import type { Config } from "../core/config/schema.ts";
import { type Decision, readDecision } from "../core/edits/decision.ts";
import { markersIn } from "../core/edits/stubs.ts";
import { withBody } from "./renderers.ts";
import { batchLine } from "./status.ts";

/** The line for a decision, and what stands below it when expanded. */
function linesFor(decision: Decision): string[] {
	if (decision.kind === "nudge") return [`pi-dcp reminded the model to compress (${decision.level})`, decision.text];
	if (decision.kind === "batch") {
		const steps = decision.fold?.steps.map(({ text }) => text) ?? [];
		return [batchLine(decision), ...stringsIn(decision.prunes).flatMap(markersIn), ...steps];
	}
	if (decision.kind !== "compression" || decision.summary) return [];
	return [`pi-dcp swept ${counted(decision.stubs.length, "result")}`, ...decision.stubs.map(({ text }) => text)];
}

export function renderEntry(data: unknown, expanded: boolean, theme: Theme, config: Config): Component | undefined {
	const isShown = config.pruneNotification === "detailed" && config.pruneNotificationType === "chat";
	const decision = isShown ? readDecision(data) : undefined;
	const [line, ...body] = decision ? linesFor(decision) : [];
	return line ? withBody(theme, theme.fg("dim", line), expanded && body.join("\n"), 1) : undefined;
}
