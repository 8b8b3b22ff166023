import { readFileSync, statSync } from "node:fs";
import { runInNewContext } from "node:vm";
import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import { textOf } from "../../core/base/messages.ts";
import { codeOf } from "../../core/base/text.ts";
import type { Call } from "../../core/conversation/call.ts";
import { bodyOf } from "../../core/conversation/overlap.ts";
import { type RecallArgs, type RecallHost, recall } from "../../core/tools/recall.ts";
import type { Session } from "../session/session.ts";

/** How long a pattern may take. The lines that it has not reached by then get no answer. */
const PATTERN_MS = 1000;
/** A larger file is not read to see whether it has changed. */
const MOST_COMPARED_BYTES = 1_000_000;
/** A leading `.*` changes no match, and with it the time grows with the square of the line's length. */
const LEADING_WILDCARD = /^\^?(?:\.\*\??|\(\.\*\??\))(?![*+?{])/;

/** Undefined for a pattern that is no valid expression. */
function expressionOf(pattern: string): RegExp | undefined {
	try {
		const hasBackReference = /\\\d/.test(pattern);
		return new RegExp(hasBackReference ? pattern : pattern.replace(LEADING_WILDCARD, ""), "i");
	} catch {
		return undefined;
	}
}

/** A line matches as text or as an expression. Only `node:vm` can stop an expression that backtracks without end. */
function grep(pattern: string, lines: readonly string[]): boolean[] {
	const expression = expressionOf(pattern);
	const text = pattern.toLowerCase();
	const matches: boolean[] = [];
	const scan = (): void => {
		for (const line of lines) matches.push(line.toLowerCase().includes(text) || Boolean(expression?.test(line)));
	};
	try {
		runInNewContext("scan()", { scan }, { timeout: PATTERN_MS });
	} catch (error) {
		if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
	}
	return matches;
}

function changedOnDisk(call: Call, time: number): boolean {
	if (call.tool !== "read" || !call.path || call.failed || call.output.some(({ type }) => type !== "text"))
		return false;
	try {
		const file = statSync(call.path);
		if (!file.isFile()) return true;
		if (file.size > MOST_COMPARED_BYTES) return file.ctimeMs > time;
		const [now, then] = [readFileSync(call.path, "utf8").trim(), bodyOf(call).trim()];
		const reachedEnd = !call.args.limit && then === textOf(call.output).trim();
		return !(reachedEnd ? now.endsWith(then) : now.includes(then));
	} catch (error) {
		return codeOf(error) === "ENOENT";
	}
}

export const RECALL_HOST: RecallHost = { grep, changedOnDisk };

export function runRecall(session: Session, args: RecallArgs): AgentToolResult<object> {
	const { content, headline } = recall(session.catchUp(), RECALL_HOST, args);
	return { content, details: { headline } };
}
