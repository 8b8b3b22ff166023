// What a shell command does to files, as far as its words tell. Nothing is expanded or run.

import { basename } from "node:path";
import { type Folders, resolvePath } from "./paths.ts";

const VIEWERS = ["cat", "head", "tail", "nl", "bat", "less", "more", "sed", "get-content"];
const HEREDOC = /<<-?\s*(["']?)(\w+)\b\1([^\n]{0,1000})\n[\s\S]*?(?:\n[ \t]*\2(?=\n|$)|$)/g;
const TOKEN = /\d?>&\d|\d?>>?|[;&|\n()<]|(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>])+/g;

export function withoutHeredocs(line: string): string {
	return line.replace(HEREDOC, "$3");
}

/** The simple commands of a line, each as its words with the quotes taken off. */
export function commandsIn(line: string): string[][] {
	const commands: string[][] = [[]];
	for (const token of withoutHeredocs(line).match(TOKEN) ?? []) {
		if (/^[;&|\n()]$/.test(token)) commands.push([]);
		else commands.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, "$1$2$3"));
	}
	return commands;
}

export function filesOfShell(line: string, start: Folders): { shows: string[]; changes: string[] } {
	const [shows, changes]: [string[], string[]] = [[], []];
	let folders = start;
	for (const [program = "", ...words] of commandsIn(line)) {
		const name = basename(program).toLowerCase();
		const isTarget = (at: number): boolean => /^\d?>>?$/.test(words[at - 1] ?? "");
		const operands = words.filter((word, at) => !isTarget(at) && !/^(?:[-<]|\+?\d*$|\d?>)/.test(word));
		const files = (name === "sed" ? operands.slice(1) : operands).map((word) => resolvePath(word, folders));
		const targets = words.filter((word, at) => isTarget(at) && !word.startsWith("/dev/"));
		changes.push(...targets.map((word) => resolvePath(word, folders)));
		const isInPlace = name === "sed" && words.some((word) => /^-[a-zA-Z]*i/.test(word));
		if (name === "cd") folders = { ...folders, cwd: files[0] ?? folders.home };
		else if (name === "tee" || isInPlace) changes.push(...files);
		else if (VIEWERS.includes(name) && !words.some((word) => /^>>?$/.test(word))) shows.push(...files);
	}
	return { shows, changes };
}
