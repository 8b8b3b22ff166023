// Wildcards. A regular expression would try one way of matching after another, which can take hours. Here all ways
// advance together, so a match takes at most the pattern's length times the text's.
import { relative } from "node:path";

/** One part of a pattern. From the places where it may start, it gives those where it can end. Both ascend. */
type Part = (text: string, starts: number[]) => number[];

const GLOB_TOKEN = /(?:\*\*\/)+|\*+|\{[^{}]*\}|\[[!^]?[\w-]+\]|[^*?{[]+|./gs;

const slashed = (path: string): string => path.replaceAll("\\", "/");

function endsOf(parts: readonly Part[], text: string, starts = [0]): number[] {
	let places = starts;
	for (const part of parts) {
		if (places.length === 0) break;
		places = part(text, places);
	}
	return places;
}

function literal(word: string): Part {
	return (text, starts) => starts.filter((at) => text.startsWith(word, at)).map((at) => at + word.length);
}

function oneCharacter(allows: (character: string) => boolean): Part {
	return (text, starts) => starts.filter((at) => at < text.length && allows(text.charAt(at))).map((at) => at + 1);
}

/** Any text, or any that does not hold the character `stop`. */
function anyText(stop?: string): Part {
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

function anyOf(choices: readonly Part[][]): Part {
	return (text, starts) => [...new Set(choices.flatMap((parts) => endsOf(parts, text, starts)))].sort((a, b) => a - b);
}

/** `[a-z_]`, or with `!` or `^` any other character. A range may be written backwards. */
function characterClass(token: string): Part {
	const isNegated = /^\[[!^]/.test(token);
	const members = token.slice(isNegated ? 2 : 1, -1).match(/\w-\w|./g) ?? [];
	const ranges = members.map((member) => [member.charAt(0), member.slice(-1)].sort());
	return oneCharacter((one) => ranges.some(([from = "", to = ""]) => from <= one && one <= to) !== isNegated);
}

function globPart(token: string): Part {
	if (token.startsWith("**/")) return anyOf([[], [anyText(), literal("/")]]);
	if (token.startsWith("*")) return anyText(token === "*" ? "/" : undefined);
	if (token === "?") return oneCharacter((one) => one !== "/");
	if (/^\{.*\}$/s.test(token)) return anyOf(token.slice(1, -1).split(",").map(globParts));
	return /^\[.*\]$/.test(token) ? characterClass(token) : literal(token);
}

function globParts(glob: string): Part[] {
	return (glob.match(GLOB_TOKEN) ?? []).map(globPart);
}

/** The same few names and paths are asked about for every call in a request. */
function remembering(matches: (text: string) => boolean): (text: string) => boolean {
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

/** Whether a glob matches a path, or a folder that the path begins with. */
function globMatcher(glob: string): (path: string) => boolean {
	const parts = globParts(glob);
	// Most paths lack one of the glob's plain words, which is much quicker to see.
	const words = (glob.match(GLOB_TOKEN) ?? []).filter((token) => !/^[*?{[]/.test(token));
	return (path) =>
		words.every((word) => path.includes(word)) &&
		endsOf(parts, path).some((end) => end === path.length || path[end] === "/");
}

/**
 * A glob may match a file or a folder that it is in: by name, by its path in the project or by its absolute path.
 * Node's `matchesGlob` is not used because its wildcards skip names such as `.env`, the very files that people protect.
 */
export function fileMatcher(globs: readonly string[], cwd: string, home: string): (path: string) => boolean {
	const matchers = globs.map((glob) =>
		globMatcher(slashed(glob.replace(/^~(?=[\\/])/, () => home)).replace(/^\.\/|\/$/g, "")),
	);
	return remembering((path) => {
		const inProject = slashed(relative(cwd, path));
		const forms = [...inProject.split("/"), inProject, `/${inProject}`, slashed(path)];
		return matchers.some((matches) => forms.some(matches));
	});
}
