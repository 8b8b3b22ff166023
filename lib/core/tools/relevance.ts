// How well texts answer a query. Only the query is split into words: the texts are scanned for them, so they need no
// index, no list of a language's words, and no spaces.
import { sumOf } from "../base/messages.ts";

/** Something to look for in a text that was made `plain`. */
interface Term {
	readonly isIn: (text: string) => boolean;
	readonly weight: number;
}

export interface Relevance {
	/** For each text. Zero where nothing of the query is in it. */
	readonly scores: readonly number[];
	/** The line of a text, or the part of a long line, that holds most of the query. */
	readonly bestLine: (text: string) => string;
}

/** Each word is a pass over all the texts. */
const MOST_WORDS = 24;
/** A shorter word counts only where a word begins, and a longer one also inside an identifier or a compound. */
const SHORTEST_STEM = 4;
/** The forms of a word mostly share this much of its beginning. */
const STEM_SHARE = 0.6;
/** In every language the words that say least are short. Bytes measure that across scripts. */
const BYTES_OF_FULL_WORD = 6;
const BETWEEN_WORDS = /[^\p{L}\p{N}\p{M}]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LINE = /.{1,120}\S{0,40}/g;

/** Without accents or the wide forms of letters. Case stays, since it shows where a word begins in `tenantId`. */
function plain(text: string): string {
	return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
}

/** `getTenantId` and `tenant_id` are several words. */
function wordsOf(query: string): string[] {
	const segments = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(query)];
	return segments
		.flatMap(({ segment }) => plain(segment).split(BETWEEN_WORDS))
		.flatMap((word) => word.toLowerCase() || []);
}

function weightOf(word: string): number {
	return /\d/.test(word) ? 1 : Math.min(1, Buffer.byteLength(word.normalize()) / BYTES_OF_FULL_WORD) ** 2;
}

function termOf(expression: RegExp, weight: number): Term {
	return { isIn: (text) => expression.test(text), weight };
}

/** The word itself, and what its other forms begin with. */
function formsOf(word: string): RegExp[] {
	if (/\d/.test(word)) return [new RegExp(`${word}(?<!\\d${word})(?!\\d)`, "i"), new RegExp(word, "i")];
	if (word.length >= SHORTEST_STEM) {
		const stem = word.slice(0, Math.max(SHORTEST_STEM, STEM_SHARE * word.length));
		return [new RegExp(word, "i"), new RegExp(stem, "i")];
	}
	const upper = word.toUpperCase();
	const capitalised = upper.slice(0, 1) + word.slice(1);
	const atStart = `(?:${word}(?<![A-Za-z]${word})|${capitalised}|${upper}(?<![A-Z]${upper}))`;
	return [new RegExp(`${atStart}(?![a-z])`), new RegExp(atStart)];
}

/** Each word, each two that are neighbours however they are joined, and the query just as it was written. */
function termsOf(query: string): Term[] {
	const words = wordsOf(query).slice(0, MOST_WORDS);
	const singles = [...new Set(words)].flatMap((word) => formsOf(word).map((form) => termOf(form, weightOf(word))));
	const pairs = words.slice(1).map((second, at) => {
		const first = words[at] ?? "";
		return termOf(new RegExp(`${first}[\\s_./:-]{0,2}${second}`, "i"), Math.min(weightOf(first), weightOf(second)));
	});
	const phrase = plain(query).toLowerCase();
	return [...singles, ...pairs, { isIn: (text) => text.toLowerCase().includes(phrase), weight: 1 }];
}

function scoreOf(terms: readonly Term[], text: string): number {
	return sumOf(terms, ({ isIn, weight }) => (isIn(text) ? weight : 0));
}

/** A term counts more the fewer texts hold it. A long text holds many words by chance, so its best line counts too. */
export function relevanceOf(query: string, texts: readonly string[]): Relevance {
	const plainTexts = texts.map(plain);
	const terms = termsOf(query).map(({ isIn, weight }) => {
		const held = plainTexts.map(isIn);
		const holders = sumOf(held, Number);
		const rarity = Math.log(1 + (texts.length - holders + 0.5) / (holders + 0.5));
		return { isIn, held, weight: weight * rarity };
	});
	const scores = plainTexts.map((text, at) => {
		const found = terms.filter(({ held }) => held[at]);
		if (found.length === 0) return 0;
		const inAll = sumOf(found, ({ weight }) => weight);
		const inBestLine = (text.match(LINE) ?? []).reduce((best, line) => Math.max(best, scoreOf(found, line)), 0);
		return inAll / 2 + inBestLine;
	});
	const bestLine = (text: string): string => {
		const lines = (text.match(LINE) ?? []).map((line) => ({ line, score: scoreOf(terms, plain(line)) }));
		return lines.sort((a, b) => b.score - a.score)[0]?.line ?? "";
	};
	return { scores, bestLine };
}
