// The words of `/dcp compact the octal parser`.

import { sumOf } from "../base/messages.ts";
import { wordsOf } from "../base/prose.ts";

/** How well a text matches, from 0 to 1. */
export type Focus = (text: string) => number;

/** A text that holds less of a focus does not match it. */
const LEAST_SHARE = 0.3;
/** The forms of a word mostly share this much of its beginning. */
const STEM_SHARE = 0.75;

/** In every language the words that say least are short. Bytes measure that across scripts. */
const weightOf = (word: string): number => Math.min(6, Buffer.byteLength(word)) ** 2;

function matcherOf(focus: string): Focus {
	const terms = [...new Set(wordsOf(focus))].map((word) => ({
		stem: word.slice(0, Math.max(4, Math.ceil(STEM_SHARE * word.length))),
		weight: weightOf(word),
	}));
	const whole = sumOf(terms, ({ weight }) => weight);
	return (text) => {
		const share = sumOf(terms, ({ stem, weight }) => (text.includes(stem) ? weight / whole : 0));
		return share >= LEAST_SHARE ? share : 0;
	};
}

/** Undefined where there is none. */
export function focusOf(focuses: readonly string[]): Focus | undefined {
	if (focuses.length === 0) return undefined;
	const matchers = focuses.map(matcherOf);
	return (text) => Math.max(...matchers.map((matches) => matches(text.toLowerCase())));
}
