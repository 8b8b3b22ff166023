// How our tools and entries look in the transcript: one line each, and more when expanded.

import type { Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Component, Text } from "@earendil-works/pi-tui";
import { stringsIn, textOf } from "../core/base/messages.ts";
import { counted, oneLine, printable } from "../core/base/text.ts";
import type { Config } from "../core/config/schema.ts";
import { type Decision, readDecision } from "../core/edits/decision.ts";
import { markersIn } from "../core/edits/stubs.ts";
import { batchLine } from "./status.ts";

type Renderers = Pick<ToolDefinition, "renderCall" | "renderResult">;

/** Arguments arrive as the model wrote them, and unfinished while they stream. */
function field(holder: unknown, key: string): string {
	const value = (holder as Record<string, unknown> | undefined)?.[key];
	return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

function heading(theme: Theme, tool: string, subject: string): Component {
	return new Text(`${theme.fg("toolTitle", theme.bold(tool))} ${theme.fg("accent", oneLine(subject, 80))}`, 0, 0);
}

function withBody(theme: Theme, line: string, body: string | false, padding = 0): Component {
	return new Text(body ? `${line}\n${theme.fg("toolOutput", printable(body))}` : line, padding, 0);
}

export function compressRenderers(showSummary: () => boolean): Renderers {
	return {
		renderCall: (args, theme) => heading(theme, "compress", field(args, "topic")),
		renderResult({ content, details }, { expanded }, theme, { args }) {
			const reason = field(details, "reason");
			const text = textOf(content);
			if (reason) return withBody(theme, theme.fg("warning", `refused: ${oneLine(reason)}`), expanded && text);
			return withBody(theme, theme.fg("muted", oneLine(text)), (expanded || showSummary()) && field(args, "summary"));
		},
	};
}

export const recallRenderers: Renderers = {
	renderCall: (args, theme) =>
		heading(theme, "recall", ["id", "query", "pattern"].map((key) => field(args, key)).join(" ")),
	renderResult({ content, details }, { expanded }, theme) {
		const text = textOf(content);
		return withBody(theme, theme.fg("muted", oneLine(field(details, "headline") || text)), expanded && text);
	},
};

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

export function renderEntry(data: unknown, expanded: boolean, theme: Theme, config?: Config): Component | undefined {
	const isShown = config?.pruneNotification === "detailed" && config.pruneNotificationType === "chat";
	const decision = isShown ? readDecision(data) : undefined;
	const [line, ...body] = decision ? linesFor(decision) : [];
	return line ? withBody(theme, theme.fg("dim", line), expanded && body.join("\n"), 1) : undefined;
}
