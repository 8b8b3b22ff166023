// What a shell line does, as far as its words tell. Nothing is expanded or run.

import { stringIn } from "../base/messages.ts";
import { type Folders, resolvePath } from "./paths.ts";

/** What programs do. Any other may do anything, as an interpreter or a build does. */
const PROGRAMS = {
	/** Prints the files that it is given. */
	shows: "cat, head, tail, nl, bat, less, more, sed, get-content, gc",
	/** Prints what matches, and fails without a word where nothing does. */
	searches: "grep, egrep, fgrep, zgrep, rg, ag, ack, findstr, select-string, git grep",
	/** Answers by its exit status. */
	tests: "test, [, [[, which, type, command -v, true, false",
	/** Prints something else, and changes nothing. */
	prints:
		"cd, pwd, echo, printf, ls, find, fd, tree, wc, sort, uniq, cut, tr, jq, diff, sleep, get-childitem, select-object, " +
		"git diff, git show, git log, git status",
	/** Writes the files that it is given. */
	writes: "tee, sed -i, set-content, add-content, out-file",
	/** Changes the repository or the tracker, which no file shows. */
	records:
		"git commit, git tag, git push, git checkout, git switch, git branch, git worktree, git merge, git rebase, " +
		"git reset, git revert, git cherry-pick, git stash, jj describe, jj commit, jj bookmark, hg commit, hg branch, " +
		"gh pr create, gh pr merge, gh pr comment, gh pr review, gh issue create, gh issue comment, gh issue close, " +
		"gh release create, glab mr create, glab issue create, npm publish, npm version, cargo publish",
	/** Runs the line that follows `-c`. */
	interprets: "sh -c, bash -c, bash -lc, zsh -c, pwsh -Command, powershell -Command",
	/** Runs the command that follows its options. */
	wraps: "sudo, env, time, timeout, xargs, do, then, else, if, !, {",
};

type Effect = keyof typeof PROGRAMS;

const EFFECTS = new Map(
	Object.entries(PROGRAMS).flatMap(([effect, names]) => names.split(", ").map((name) => [name, effect as Effect])),
);

/** One simple command of a line. */
export interface Command {
	/** In lower case, without its folder. */
	readonly program: string;
	readonly effect: Effect | undefined;
	/** Those after the program, with the quotes taken off. */
	readonly words: readonly string[];
	/** Where it sends its output, and its errors. */
	readonly redirects: readonly { readonly path: string; readonly isOfErrors: boolean }[];
	/** The operator that follows it, such as `&&` or `|`. Empty at the end of the line. */
	readonly operator: string;
}

const HEREDOC = /<<-?\s*(["']?)(\w+)\b\1([^\n]{0,1000})\n[\s\S]*?(?:\n[ \t]*\2(?=\n|$)|$)/g;
/** A comment, a comparison, an operator, or a word. */
const TOKEN =
	/#.*|\[\[ .{0,200}? \]\]|\(\(.{0,200}?\)\)|\d?>&\d|[\d&]?>>?|&&|\|\||[;&|\n()<]|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\[\s\S]|[^\s;&|()<>])+/g;
const SEPARATOR = /^(?:&&|\|\||[;&|\n()])$/;
const REDIRECT = /^[\d&]?>>?$/;
/** A redirect, a comment, or the backslash that continues a line. */
const NO_WORD = /^(?:[\d&]?>|#|\\\n$)/;
/** A backslash before a letter stays, since it may be that of a Windows path. */
const QUOTING = /"([^"]*)"|'([^']*)'|\\([^\w.])/g;
/** A name that is only a variable could be any file. */
const UNEXPANDED = /^\$\{?\w+\}?$/;
const NO_FILE = /^(?:\/dev\/|\$null$|nul$)/i;

/** From the program on that does the work: past variables and wrappers, and what `find` runs if it runs anything. */
function unwrapped(words: readonly string[]): readonly string[] {
	const isPrelude = (word: string): boolean => /^(?:\w+=|-|\d+\w?$|\{\}$)/.test(word) || EFFECTS.get(word) === "wraps";
	const start = words.findIndex((word) => !isPrelude(word));
	if (start < 0) return [];
	if (words[start] !== "find") return words.slice(start);
	const run = words.findIndex((word) => /^-exec(?:dir)?$/.test(word));
	if (run >= 0) return words.slice(run + 1);
	return words.includes("-delete") ? ["rm"] : words.slice(start);
}

function effectOf(program: string, words: readonly string[]): Effect | undefined {
	if (program === "sed" && words.some((word) => /^-[a-zA-Z]*i|^--in-place/.test(word))) return EFFECTS.get("sed -i");
	const [first, second] = words[0] === "-C" ? words.slice(2) : words;
	return EFFECTS.get(`${program} ${first} ${second}`) ?? EFFECTS.get(`${program} ${first}`) ?? EFFECTS.get(program);
}

function simpleCommand(tokens: readonly string[], operator: string): Command[] {
	const all: string[] = [];
	const redirects: Command["redirects"][number][] = [];
	for (const [at, token] of tokens.entries()) {
		const before = tokens[at - 1] ?? "";
		const word = token.replace(QUOTING, "$1$2$3");
		if (REDIRECT.test(before)) redirects.push({ path: word, isOfErrors: before.startsWith("2") });
		else if (!NO_WORD.test(token)) all.push(word);
	}
	const [path, ...words] = unwrapped(all);
	if (path === undefined && redirects.length === 0) return [];
	const program = (path ?? "true")
		.replace(/^\[\[ .*/, "[[")
		.replace(/^.*[\\/]|\.exe$/g, "")
		.toLowerCase();
	const effect = effectOf(program, words);
	if (effect !== "interprets") return [{ program, effect, words, redirects, operator }];
	const inner = commandsIn(stringIn(words[1]));
	return inner.map((one) => ({
		...one,
		redirects: [...one.redirects, ...redirects],
		operator: one.operator || operator,
	}));
}

export function commandsIn(line: string): Command[] {
	const commands: Command[][] = [];
	const tokens: string[] = [];
	for (const token of line.replace(HEREDOC, "$3").match(TOKEN) ?? []) {
		if (SEPARATOR.test(token)) commands.push(simpleCommand(tokens.splice(0), token));
		else tokens.push(token);
	}
	return [...commands, simpleCommand(tokens, "")].flat();
}

/** Whether it only gives information. */
export function onlyLooks({ effect, redirects }: Command): boolean {
	const looks = effect === "shows" || effect === "searches" || effect === "tests" || effect === "prints";
	return looks && redirects.every(({ path }) => NO_FILE.test(path));
}

function operandsOf({ program, words, effect }: Command): string[] {
	const isOption = (word: string, at: number): boolean =>
		/^(?:-|\+?\d*$)/.test(word) || /^-(?:e|encoding|value)$/i.test(words[at - 1] ?? "");
	const isInput = (at: number): boolean => words[at] === "<" || (words[at - 1] === "<" && effect !== "shows");
	const operands = words.filter((word, at) => !isOption(word, at) && !isInput(at));
	const startsWithScript = program === "sed" && !words.includes("-e");
	return startsWithScript ? operands.slice(1) : operands;
}

/** In every language, a program or a shell that cannot open a file prints its own name and then the file's. */
function complainsOf({ program }: Command, file: string, output: string): boolean {
	const name = file.replace(/^.*[\\/]/, "");
	const complaints = output.matchAll(/^(?:\S*\/)?([\w-]+) ?[:：].*/gm);
	const isItsOwn = (who: string): boolean => who === program || EFFECTS.get(`${who} -c`) === "interprets";
	return complaints.some(([line, who = ""]) => isItsOwn(who.toLowerCase()) && line.includes(name));
}

/** Where the output of the command at this index goes: into the result, perhaps filtered, a program, or a file. */
function destinationOf(commands: readonly Command[], at: number): "result" | "program" | "file" {
	const { redirects, operator, effect } = commands[at] as Command;
	if (effect === undefined) return "program";
	if (!redirects.every(({ isOfErrors }) => isOfErrors)) return "file";
	if (operator !== "|" || at === commands.length - 1) return "result";
	return destinationOf(commands, at + 1) === "result" ? "result" : "program";
}

/** A line that has `failed` may well have done its first part. */
export function filesOfShell(
	line: string,
	start: Folders,
	output: string,
	failed: boolean,
): Record<"shows" | "feeds" | "changes", string[]> {
	const [shows, feeds, changes]: [string[], string[], string[]] = [[], [], []];
	const commands = commandsIn(line);
	let folders = start;
	let mayHaveStopped = false;
	const absolute = (path: string): string => resolvePath(path.replaceAll("\\", "/"), folders);
	for (const [at, command] of commands.entries()) {
		const { program, effect, redirects, operator } = command;
		const isOpened = (file: string): boolean => !complainsOf(command, file, output);
		const operands = operandsOf(command);
		const written = redirects.map(({ path }) => path).filter((path) => !NO_FILE.test(path));
		if (effect === "writes") written.push(...operands);
		if (!mayHaveStopped) changes.push(...written.filter(isOpened).map(absolute));
		const printed = effect === "shows" ? operands.filter((file) => !UNEXPANDED.test(file) && isOpened(file)) : [];
		const destination = destinationOf(commands, at);
		if (destination === "result") shows.push(...printed.map(absolute));
		if (destination === "program") feeds.push(...printed.map(absolute));
		if (program === "cd") folders = { ...folders, cwd: absolute(operands[0] ?? "~") };
		if (operator === ")") folders = start;
		mayHaveStopped ||= failed && effect === undefined && operator === "&&";
	}
	return { shows, feeds, changes };
}
