import { textPart } from "../base/messages.ts";
import { counted, head } from "../base/text.ts";
import type { Branch } from "../branch.ts";
import type { Call } from "../conversation/call.ts";
import { type Original, originalNamed, originalsInRange, prunedOriginals } from "./originals.ts";
import { readRange } from "./range.ts";
import { relevanceOf } from "./relevance.ts";
import { page, type Recalled } from "./reply.ts";
import { type Grep, type Search, search, TOO_SLOW } from "./search.ts";

export { callNamed, originalOf } from "./originals.ts";

export interface RecallArgs extends Search {
	readonly id?: string;
}

export interface RecallHost {
	readonly grep: Grep;
	/** Whether the file that a read returned at `time` has changed by means that the session does not show. */
	readonly changedOnDisk: (call: Call, time: number) => boolean;
}

/** Fits a page however it is encoded. */
const LONGEST_LINE = 16_000;

/** Lines with their endings, so that pages join to the exact original. A very long line counts as several. */
function linesOf(text: string): string[] {
	const lines: string[] = [];
	for (let at = 0; at < text.length; at += lines.at(-1)?.length ?? 1) {
		const piece = text.length - at > LONGEST_LINE ? head(text.slice(at), LONGEST_LINE) : text.slice(at);
		lines.push(piece.slice(0, piece.indexOf("\n") + 1 || undefined));
	}
	return lines;
}

/** Which of the lines from `offset` on match, as far as there was time. Undefined where all of them are wanted. */
function matchesIn(lines: readonly string[], { pattern, query, offset = 1 }: Search, grep: Grep) {
	if (pattern) {
		const withoutEndings = lines.slice(offset - 1).map((line) => line.replace(/\r?\n$/, ""));
		const matches = grep(pattern, withoutEndings);
		if (matches.length === 0 && lines.length > 0) throw new Error(TOO_SLOW);
		return matches;
	}
	if (!query) return undefined;
	const { scores } = relevanceOf(query, lines);
	const best = scores.reduce((most, score) => Math.max(most, score), 0);
	return scores.slice(offset - 1).map((score) => score > best / 2);
}

function wasEditedSince({ conversation }: Branch, host: RecallHost, id: string): boolean {
	const { call, message } = conversation.all.get(id) ?? {};
	if (!call || !message) return false;
	const later = conversation.calls.slice(conversation.calls.indexOf(call) + 1);
	if (later.some(({ changes }) => changes.some((path) => call.shows.includes(path)))) return true;
	return host.changedOnDisk(call, message.timestamp);
}

function readOne(branch: Branch, host: RecallHost, original: Original, args: Search): Recalled {
	const { label, title, call } = original;
	const { offset = 1, limit = Infinity } = args;
	const lines = linesOf(original.text);
	if (offset > Math.max(1, lines.length)) throw new Error(`${label} has only ${counted(lines.length, "line")}.`);
	const matches = matchesIn(lines, args, host.grep);
	const rows = lines
		.map((line, index) => ({ number: index + 1, text: matches ? `${index + 1}: ${line.replace(/\n?$/, "\n")}` : line }))
		.slice(offset - 1)
		.filter((_, at) => !matches || matches[at]);
	const shown = page(rows, limit);
	const next = rows[shown.length]?.number;
	const searchedTo = matches ? offset - 1 + matches.length : lines.length;
	const isWhole = searchedTo === lines.length;

	const text = shown.map((row) => row.text).join("");
	const images = offset === 1 && !matches ? original.images : [];
	const edited = call && wasEditedSince(branch, host, call.id);
	const notices = [
		matches && isWhole && !text && `[No line of ${label} matches. It has ${counted(lines.length, "line")}.]`,
		!matches && !text.trim() && images.length === 0 && `[That part of ${label} is blank.]`,
		next && `[${label} has ${lines.length} lines. Use offset=${next} to continue.]`,
		!next && !isWhole && `[Time ran out. Use offset=${searchedTo + 1} to search the rest.]`,
		edited && "[Warning: the file has been edited since this read. Read it again before you change it.]",
	].flatMap((notice) => (notice ? textPart(notice) : []));
	const content = [...(text.trim() ? [textPart(text)] : []), ...images, ...notices];
	return { content, headline: `${label} ${title}, ${counted(shown.length, "line")}` };
}

/** Answers a `recall` call from the stored session. Throws a message for the model where it cannot. */
export function recall(branch: Branch, host: RecallHost, given: RecallArgs): Recalled {
	const whole = (value = 0): number | undefined => (value >= 1 ? Math.floor(value) : undefined);
	const id = given.id?.trim();
	const args = { ...given, query: given.query?.trim(), offset: whole(given.offset), limit: whole(given.limit) };
	const isSearch = args.query || args.pattern?.trim();
	if (!id && isSearch) return search(prunedOriginals(branch), "what is pruned or compacted", args, host.grep);
	if (!id) throw new Error('Give id to fetch one result, as in {"id":"r12"}, or query to search all that was pruned.');
	const range = originalsInRange(branch, id);
	if (!range) return readOne(branch, host, originalNamed(branch, id), args);
	return isSearch ? search(range, "that range", args, host.grep) : readRange(range, args.offset, args.limit);
}
