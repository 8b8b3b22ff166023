import { relative } from "node:path";

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const slashed = (path: string): string => path.replaceAll("\\", "/");

/** Tool and model names: `*` stands for any text, and case is ignored. */
export function nameMatcher(patterns: readonly string[]): (name: string) => boolean {
	const choices = patterns.map((pattern) => pattern.split(/\*+/).map(literal).join(".*"));
	const expression = new RegExp(`^(?:${choices.join("|")})$`, "is");
	return (name) => expression.test(name);
}

function globSource(glob: string): string {
	return glob.replace(/(?:\*\*\/)+|\*+|\{[^{}]*\}|\[[!^]?[\w-]+\]|./gs, (token) => {
		if (token.startsWith("**")) return token.endsWith("/") ? "(?:.*/)?" : ".*";
		if (token === "*") return "[^/]*";
		if (token === "?") return "[^/]";
		if (token.length === 1) return literal(token);
		if (token.startsWith("{")) return `(?:${token.slice(1, -1).split(",").map(globSource).join("|")})`;
		return token.replace("!", "^").replace(/(\w)-(\w)/g, (range, from, to) => (from <= to ? range : `${to}-${from}`));
	});
}

/**
 * A glob may match a file or a folder that it is in: by name, by its path in the project or by its absolute path.
 * Node's `matchesGlob` is not used because its wildcards skip names such as `.env`, the very files that people protect.
 */
export function fileMatcher(globs: readonly string[], cwd: string, home: string): (path: string) => boolean {
	const choices = globs.map((glob) =>
		globSource(slashed(glob.replace(/^~(?=[\\/])/, () => home)).replace(/^\.\/|\/$/g, "")),
	);
	const expression = new RegExp(`^(?:${choices.join("|")})(?:/.*)?$`, "s");
	return (path) => {
		const inProject = slashed(relative(cwd, path));
		return [...inProject.split("/"), inProject, `/${inProject}`, slashed(path)].some((form) => expression.test(form));
	};
}
