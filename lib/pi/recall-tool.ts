import { readFileSync, statSync } from "node:fs";
import { runInNewContext } from "node:vm";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { textOf } from "../core/base/messages.ts";
import type { Call } from "../core/conversation/call.ts";
import { bodyOf } from "../core/conversation/overlap.ts";
import { type RecallArgs, recall } from "../core/tools/recall.ts";
import { codeOf } from "../disk/config-files.ts";
import { recallRenderers } from "../ui/renderers.ts";
import type { Session } from "./session.ts";

const PATTERN_MS = 500;

export const RECALL_DEFINITION = {
	name: "recall",
	description:
		"Get back a pruned, compressed or compacted tool result by id (its label, such as r12). offset and limit count lines; pattern is a regex. Or give only query, to search all of them.",
	parameters: Type.Object({
		id: Type.Optional(Type.String()),
		offset: Type.Optional(Type.Number()),
		limit: Type.Optional(Type.Number()),
		pattern: Type.Optional(Type.String()),
		query: Type.Optional(Type.String()),
	}),
};

/** A line matches as text or as an expression. Only `node:vm` can stop an expression that backtracks without end. */
function grep(pattern: string, lines: readonly string[]): boolean[] {
	let matches: boolean[] = [];
	try {
		const sandbox = { lines, expression: new RegExp(pattern, "i") };
		const code = "{ const e = expression; lines.map((line) => e.test(line)); }";
		matches = runInNewContext(code, sandbox, { timeout: PATTERN_MS });
	} catch (error) {
		if (codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT")
			throw new Error("That pattern takes too long. Use a simpler one.");
	}
	const text = pattern.toLowerCase();
	return lines.map((line, index) => matches[index] || line.toLowerCase().includes(text));
}

function changedOnDisk(call: Call): boolean {
	if (call.tool !== "read" || !call.path || call.failed || call.output.some(({ type }) => type !== "text"))
		return false;
	try {
		if (!statSync(call.path).isFile()) return true;
		const [now, then] = [readFileSync(call.path, "utf8").trim(), bodyOf(call).trim()];
		const reachedEnd = !call.args.limit && then === textOf(call.output).trim();
		return !(reachedEnd ? now.endsWith(then) : now.includes(then));
	} catch (error) {
		return codeOf(error) === "ENOENT";
	}
}

export function recallTool(session: Session): ToolDefinition {
	return {
		...RECALL_DEFINITION,
		...recallRenderers,
		label: "recall",
		async execute(_id, args) {
			const { content, headline } = recall(session.catchUp(), { grep, changedOnDisk }, args as RecallArgs);
			return { content, details: { headline } };
		},
	};
}
