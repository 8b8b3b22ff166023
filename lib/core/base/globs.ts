// Globs for files, made of the parts of a pattern.
import { relative } from "node:path";
import { anyText, endsOf, literal, type Part, remembering } from "./patterns.ts";

const GLOB_TOKEN = /(?:\*\*\/)+|\*+|\{[^{}]*\}|\[[!^]?[\w-]+\]|[^*?{[]+|./gs;

const slashed = (path: string): string => path.replaceAll("\\", "/");

function oneCharacter(allows: (character: string) => boolean): Part {
	return (text, starts) => starts.filter((at) => at < text.length && allows(text.charAt(at))).map((at) => at + 1);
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
