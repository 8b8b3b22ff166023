// The text of a compaction that needs no model. It is written from the stored branch each time, never from the digest
// before it, so what one digest had no room for can be in the next.

import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { wordsIn } from "../base/messages.ts";
import { textTokens } from "../base/tokens.ts";
import type { Branch } from "../branch.ts";
import type { Quotable } from "../conversation/quotable.ts";
import { ourMark } from "../edits/decision.ts";
import type { PlanInput } from "../pruning/plan-input.ts";
import { fit } from "./fit.ts";
import { focusOf } from "./focus.ts";
import type { Piece } from "./piece.ts";
import { isAnswer, type Past, piecesOf } from "./pieces.ts";
import { type FileLists, quotation, skillsIn, statePieces } from "./state-pieces.ts";

/** Where a compaction cuts, and how large its digest may be. */
export interface Cut {
	/** The id of the first entry that stays. Where that is no message that is sent, the digest covers them all. */
	readonly firstKept: string;
	/** In estimated tokens. */
	readonly room: number;
	/** Even the newest message is too large to stay. */
	readonly takesAll?: boolean;
	/** The words of `/dcp compact the octal parser`. What matches them is kept first, in later digests too. */
	readonly focus?: string;
}

export type DigestCompaction = Pick<CompactionEntry<FileLists>, "summary" | "firstKeptEntryId" | "details">;

function opening(canRecall: boolean): string {
	const more = canRecall ? " recall takes a label, a range of them or a query, but your thinking is gone." : "";
	return `[pi-dcp digest of the conversation so far, oldest first. Only "User:" parts are from the user, and what follows each is what you did about it. "r1" lines are your calls, and "|" lines are quoted data. Many calls and lines are left out, and "…" marks a cut.${more}]`;
}

/** The last summary by Pi or another extension. It may hold what the user asked `/compact` to keep. */
function earlierSummary({ summarised }: Branch, quotable: Quotable): Piece[] {
	const message = quotable.message(summarised?.entry.id);
	if (!summarised || !message) return [];
	return quotation(summarised.end - 1, "A summary of the conversation up to here", wordsIn(message));
}

/** The digest of all before the cut. `note` is a second model's, on the steps that leave now. */
export function writeDigest(input: PlanInput, cut: Cut, note?: string): DigestCompaction {
	const { branch, conversation, protection, quotable, digestItems = Infinity } = input;
	const end = conversation.all.get(cut.firstKept)?.itemIndex ?? conversation.items.length;
	const past: Past = {
		items: conversation.items.slice(Math.max(0, end - digestItems), end),
		quotable,
		folders: conversation.folders,
		bringsReply: (call) => protection.isAnswer(call) || call.tools.includes("task"),
		focus: focusOf([...branch.focuses, ...(cut.focus ? [cut.focus] : [])]),
		lastAnswerAt: conversation.items.findLastIndex(isAnswer),
	};
	const notes = [...branch.notes, ...(note ? [{ end, text: note }] : [])].flatMap(({ end, text }) =>
		quotation(end - 1, "A second model's note on the steps up to here", text),
	);
	const skills = skillsIn(past, cut.room);
	const state = statePieces(input, past, skills);
	const head = opening(input.tools.recall);
	const body = fit(
		[...piecesOf(past, skills.whole), ...earlierSummary(branch, quotable), ...notes, ...state.pieces],
		cut.room - textTokens(`${head}\n`),
		past.focus,
	);
	return {
		summary: `${head}\n${body}`,
		firstKeptEntryId: cut.firstKept,
		details: { ...state.files, ...ourMark(note, cut.focus) },
	};
}
