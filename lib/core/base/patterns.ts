// Wildcards. A regular expression would try one way of matching after another, which can take hours. Here all ways
// advance together, so a match takes at most the pattern's length times the text's.

/** One part of a pattern. From the places where it may start, it gives those where it can end. Both ascend. */
export type Part = (text: string, starts: number[]) => number[];

export function endsOf(parts: readonly Part[], text: string, starts = [0]): number[] {
	let places = starts;
	for (const part of parts) {
		if (places.length === 0) break;
		places = part(text, places);
	}
	return places;
}

export function literal(word: string): Part {
	return (text, starts) => starts.filter((at) => text.startsWith(word, at)).map((at) => at + word.length);
}

/** Any text, or any that does not hold the character `stop`. */
export function anyText(stop?: string): Part {
	return (text, starts) => {
		const ends: number[] = [];
		for (const start of starts) {
			if (start <= (ends.at(-1) ?? -1)) continue;
			ends.push(start);
			for (let at = start; at < text.length && text[at] !== stop; at++) ends.push(at + 1);
		}
		return ends;
	};
}

/** The same few names and paths are asked about for every call in a request. */
export function remembering(matches: (text: string) => boolean): (text: string) => boolean {
	const known = new Map<string, boolean>();
	return (text) => {
		const answer = known.get(text) ?? matches(text);
		known.set(text, answer);
		return answer;
	};
}

/** Tool and model names: `*` stands for any text, and case is ignored. */
export function nameMatcher(patterns: readonly string[]): (name: string) => boolean {
	const partOf = (token: string): Part => (token.startsWith("*") ? anyText() : literal(token));
	const choices = patterns.map((pattern) => pattern.toLowerCase().split(/(\*+)/).map(partOf));
	return remembering((given) => {
		const name = given.toLowerCase();
		return choices.some((parts) => endsOf(parts, name).includes(name.length));
	});
}
