// How our tools look in the transcript: one line each, and more when expanded.

import type { Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Component, Text } from "@earendil-works/pi-tui";
import { textOf } from "../core/base/messages.ts";
import { oneLine, printable } from "../core/base/text.ts";

type Renderers = Pick<ToolDefinition, "renderCall" | "renderResult">;

/** Arguments arrive as the model wrote them, and unfinished while they stream. */
function field(holder: unknown, key: string): string {
	const value = (holder as Record<string, unknown> | undefined)?.[key];
	return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

function heading(theme: Theme, tool: string, subject: string): Component {
	return new Text(`${theme.fg("toolTitle", theme.bold(tool))} ${theme.fg("accent", oneLine(subject, 80))}`, 0, 0);
}

export function withBody(theme: Theme, line: string, body: string | false, padding = 0): Component {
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
