import { statSync, truncateSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { codeOf, messageOf } from "../../core/base/text.ts";
import type { Decision } from "../../core/edits/decision.ts";
import { ENTRY_TYPE, FORMAT } from "../../core/edits/format.ts";

/** Its message is for the user. */
export class SessionNotWritten extends Error {}

const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

/**
 * Appends a decision to the session, whole or not at all. When the write fails, Pi takes the entry out of memory but
 * leaves half its line in the file. The next entry would join that line, and a resume would lose all that came before.
 */
export function storeDecision(pi: ExtensionAPI, { sessionManager }: ExtensionContext, decision: Decision): void {
	const file = sessionManager.getSessionFile() ?? "";
	const [leaf, size] = [sessionManager.getLeafId(), sizeOf(file)];
	try {
		pi.appendEntry(ENTRY_TYPE, { v: FORMAT, ...decision });
	} catch (error) {
		if (codeOf(error) === undefined) throw error;
		if (sessionManager.getLeafId() === leaf && sizeOf(file) > size) truncateSync(file, size);
		const outcome = "Nothing new is pruned until it can be, and earlier decisions still apply.";
		throw new SessionNotWritten(`The session file could not be written (${messageOf(error)}). ${outcome}`);
	}
}
