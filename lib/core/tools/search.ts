// `recall` with a query or a pattern: which originals hold it.
import { stringsIn, textPart } from "../base/messages.ts";
import { counted, oneLine, quoted } from "../base/text.ts";
import type { Original } from "./originals.ts";
import { relevanceOf } from "./relevance.ts";
import { page, type Recalled } from "./reply.ts";

/** Whether each line matches. Where time runs out, the answer covers only the first lines. */
export type Grep = (pattern: string, lines: readonly string[]) => boolean[];

export interface Search {
	/** Words to rank by. Without them, `pattern` is searched for. */
	readonly query?: string;
	readonly pattern?: string;
	readonly offset?: number;
	readonly limit?: number;
}

interface Found {
	/** `line` is worked out only for those that are listed. */
	readonly matches: readonly { original: Original; line: () => string }[];
	/** Those for which there was no time, newest first. */
	readonly unsearched: readonly Original[];
}

const MOST_MATCHES = 20;
export const TOO_SLOW = "That pattern takes too long. Use a simpler one.";

function searchedText({ text, call }: Original): string {
	return call ? [text, ...stringsIn(call.args)].join("\n") : text;
}

function byQuery(originals: readonly Original[], query: string): Found {
	const { scores, bestLine } = relevanceOf(query, originals.map(searchedText));
	const matches = originals
		.map((original, at) => ({ original, score: scores[at] ?? 0, line: () => bestLine(searchedText(original)) }))
		.filter(({ score }) => score > 0)
		.sort((a, b) => b.score - a.score);
	return { matches, unsearched: [] };
}

function byPattern(originals: readonly Original[], pattern: string, grep: Grep): Found {
	const texts = originals.map((original) => ({ original, lines: searchedText(original).split(/\r?\n/) }));
	const verdicts = grep(
		pattern,
		texts.flatMap(({ lines }) => lines),
	);
	const matches = [];
	let done = 0;
	for (const [at, { original, lines }] of texts.entries()) {
		const line = lines.find((_, index) => verdicts[done + index]);
		done += lines.length;
		if (line !== undefined) matches.push({ original, line: () => line });
		else if (done > verdicts.length && at === 0) throw new Error(TOO_SLOW);
		else if (done > verdicts.length) return { matches, unsearched: originals.slice(at) };
	}
	return { matches, unsearched: [] };
}

/** Lists the labels of those that match. `originals` come oldest first, and `where` tells the reader which they are. */
export function search(originals: readonly Original[], where: string, args: Search, grep: Grep): Recalled {
	const { query, pattern = "", offset = 1, limit = MOST_MATCHES } = args;
	// An earlier recall only repeats an original, or the very words that are being searched for.
	const newestFirst = originals.filter(({ call }) => call?.tool !== "recall").reverse();
	const { matches, unsearched } = query ? byQuery(newestFirst, query) : byPattern(newestFirst, pattern, grep);
	const rows = matches.slice(offset - 1, offset - 1 + limit).map(({ original: { label, title }, line }) => ({
		text: `${label} ${title}: ${oneLine(line(), 160)}\n`,
	}));
	const shown = page(rows, limit);
	const next = offset + shown.length;
	const headline = `${counted(matches.length, "hit")} for ${quoted(query || pattern)} in ${where}`;
	const ending = next <= matches.length ? `[Use offset=${next} for more.]` : "[Give a label as id to fetch it.]";
	const list = `${headline}, ${query ? "best" : "newest"} first:\n${shown.map(({ text }) => text).join("")}${ending}`;
	const content = [textPart(matches.length > 0 ? list : `${headline}.`)];
	if (unsearched.length > 0) {
		const rest = `${unsearched.at(-1)?.label}-${unsearched[0]?.label}`;
		content.push(textPart(`[Time ran out. To search the rest, use id="${rest}" with the same pattern.]`));
	}
	return { content, headline };
}
