// Words and sentences in any language. Intl.Segmenter would need several seconds for a long session.

/** Scripts that put no space between words. */
const UNSPACED = "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3040-\\u30ff\\u3400-\\u9fff";
const UNSPACED_RUN = new RegExp(`[${UNSPACED}]+`, "g");
/** A version or an address, such as 1.2.3, is one word. */
const WORD = /[\p{L}\p{N}\p{M}_]+(?:\.\d+)*/gu;
/** A very short sentence goes with the next, and one that does not end is cut after a word. */
const SENTENCE = /.{16,400}?(?:[.!?]\s+(?!\p{Ll})|[。！？؟।]\s*)|.{1,400}(?:\s+|$)|.{1,400}/gsu;
/** With the lines after it that hold no word, such as blank ones and closing brackets. */
const LINE = /[^\n]+(?:\n[\s`}\]);,]*\n|\n|$)/g;

export function hasWord(text: string): boolean {
	return /[\p{L}\p{N}]/u.test(text);
}

/** In lower case. Where a script has no spaces, each two neighbouring characters stand for a word. */
export function wordsOf(text: string): string[] {
	const pairs: string[] = [];
	const spaced = text.toLowerCase().replace(UNSPACED_RUN, (run) => {
		for (let at = 0; at < Math.max(1, run.length - 1); at++) pairs.push(run.slice(at, at + 2));
		return " ";
	});
	return pairs.concat(spaced.match(WORD) ?? []);
}

/** Joined, they give the text again, but for the newlines at its start. */
export function linesOf(text: string): string[] {
	return text.match(LINE) ?? [];
}

/** Joined, they give the line again. */
export function sentencesOf(line: string): string[] {
	return line.match(SENTENCE) ?? [];
}
