// What a digest is made of. A piece stands for one message, call or list, and its excerpts are what can be quoted of it.

import { linesOf, sentencesOf } from "../base/prose.ts";
import { bothEnds } from "../base/shorten.ts";

/**
 * Where an excerpt comes from. `weight` multiplies the worth of its new words, and `plain` is its worth with none:
 * where there is room, what was said stands whole. In a piece of more than `ample` characters both fall, so that one
 * long text cannot push out many short ones. `most` is the most characters that are printed of a piece.
 */
export const SOURCES = {
	/** The open items of the todo list, and a skill in force. */
	state: { weight: 200, plain: 20, ample: Infinity, most: Infinity },
	/** A request that is still being worked on. */
	task: { weight: 60, plain: 5, ample: 4000, most: Infinity },
	/** The user's other words, and the list of their instructions that must be read again. */
	user: { weight: 30, plain: 1, ample: 1000, most: 12_000 },
	/** What a person or a sub-agent answered, a denial, a neighbour's rules, a summary or a note: nothing else holds it. */
	record: { weight: 20, plain: 0.5, ample: 300, most: 24_000 },
	/** What a call did that no file shows: a commit, a branch, a job, a ticket, the form of a command that works. */
	deed: { weight: 6, plain: 0.4, ample: Infinity, most: 1500 },
	model: { weight: 2.5, plain: 0.22, ample: 2500, most: Infinity },
	/** The last run of a short command: how things are built, tested and shipped here. */
	run: { weight: 3, plain: 0.4, ample: Infinity, most: 1500 },
	/** What the model wrote into a document, a comment or a commit, what the user pasted, and lists of files. */
	document: { weight: 2.4, plain: 0.15, ample: 1500, most: 8000 },
	/** The line of any other command, and the output of a deed or a failure. */
	result: { weight: 1.6, plain: 0.1, ample: Infinity, most: 1500 },
	edit: { weight: 0.9, plain: 0.05, ample: 2000, most: 600 },
	output: { weight: 0.8, plain: 0.04, ample: 1000, most: 1000 },
	/** A read or a search, which is quickly made again. */
	look: { weight: 0.4, plain: 0.03, ample: 300, most: 300 },
};

export type Source = keyof typeof SOURCES;

/** A sentence of prose, a line of code or output, or the heading of a piece. */
export interface Excerpt {
	/** With the space or the newlines that follow it. */
	readonly text: string;
	source: Source;
	/** How much its place in its text speaks for it. 1 is usual, and at 0 it is printed only where another needs it. */
	stress: number;
	/** Those without which it would mislead. */
	readonly needs: Excerpt[];
}

export interface Piece {
	/** The index of the step or message that it belongs to. */
	readonly at: number;
	/** What `recall` knows it by, if it does. */
	readonly label?: string;
	/** It is printed with any of the excerpts. */
	readonly heading: Excerpt;
	readonly excerpts: readonly Excerpt[];
	/** The excerpts are a whole text, so a mark stands wherever some are left out. */
	readonly isWhole: boolean;
	/** Its lines in the digest, given the text that is quoted of it. */
	readonly print: (quoted: string) => string;
}

/** No digest has room for more of one text. */
const MOST_CHARS = 200_000;
export const ITEM = /^\s*(?:[-*+•|]|\d+[.)]) /;
/** A block of code mostly spells out what the sentences around it say. */
const CODE_STRESS = 0.5;
const CODE_BLOCK = /(^ {0,8}```.*\n[\s\S]*?(?:^ {0,8}```\n*|$(?![\s\S])))/m;
const RUN_OF_CODE = /.{1,400}(?:\n+|$)|.{1,400}/gsu;
const PARAGRAPH = 1;

export function excerptOf(text: string, source: Source, stress = 1): Excerpt {
	return { text, source, stress, needs: [] };
}

/** Headings come first, then paragraphs, numbered items, other items, and what is indented. */
function depthOf(line: string): number {
	if (/^#{1,6} /.test(line)) return 0;
	if (/^\s/.test(line)) return 4;
	if (ITEM.test(line)) return /^\d/.test(line) ? 2 : 3;
	return PARAGRAPH;
}

/** The sentences of Markdown that holds no code. */
function sentencesIn(markdown: string, source: Source): Excerpt[] {
	const leads: { depth: number; excerpt: Excerpt }[] = [];
	return linesOf(markdown).flatMap((line) => {
		const depth = depthOf(line);
		while ((leads.at(-1)?.depth ?? -1) >= depth) leads.pop();
		const sentences = sentencesOf(line).map((sentence) => excerptOf(sentence, source));
		const [first] = sentences as [Excerpt];
		const lead = leads.at(-1)?.excerpt;
		for (const sentence of sentences) {
			if (depth > PARAGRAPH && sentence !== first) sentence.needs.push(first);
			else if (lead) sentence.needs.push(lead);
		}
		leads.push({ depth, excerpt: depth === PARAGRAPH ? (sentences.at(-1) as Excerpt) : first });
		return sentences;
	});
}

/**
 * The excerpts of a text in Markdown. A sentence needs the heading, the lead-in or the item that gives it its subject.
 * Code comes in runs of lines, since one line of it says little.
 */
export function proseOf(text: string, source: Source, codeSource = source): Excerpt[] {
	const excerpts: Excerpt[] = [];
	for (const [at, part] of bothEnds(text, MOST_CHARS, "…").split(CODE_BLOCK).entries()) {
		const isCode = at % 2 === 1;
		const code = isCode ? (part.match(RUN_OF_CODE) ?? []).map((run) => excerptOf(run, codeSource, CODE_STRESS)) : [];
		for (const run of code) run.needs.push(...(run === code[0] ? excerpts.slice(-1) : code.slice(0, 1)));
		for (const excerpt of isCode ? code : sentencesIn(part, source)) excerpts.push(excerpt);
	}
	return excerpts;
}

/** The first and the last of some excerpts mostly tell what they are about and how they end. */
export function stressEnds(excerpts: readonly Excerpt[], factor: number): void {
	for (const end of new Set([excerpts[0], excerpts.at(-1)])) if (end) end.stress *= factor;
}
