// Changes to the text of a JSONC file that leave its comments and layout as they are.

import { type Parsed, parseJsonc, type Span } from "./jsonc.ts";

type Path = readonly string[];

function nested(path: Path, value: unknown): unknown {
	return path.reduceRight((inner, name) => ({ [name]: inner }), value);
}

/** The path of each key in a text. */
export function pathsIn(text: string): string[][] {
	return [...parseJsonc(text).spans.keys()].map((path) => JSON.parse(path)).filter((path) => path.length > 0);
}

function spanAt({ spans }: Parsed, path: Path): Span | undefined {
	return spans.get(JSON.stringify(path));
}

/** How many of the path's keys the file has. What stands in a section that is given again later does not count. */
function depthOf(parsed: Parsed, path: Path): number {
	const startAt = (depth: number): number => spanAt(parsed, path.slice(0, depth))?.[0] ?? -1;
	let depth = 0;
	while (depth < path.length && startAt(depth + 1) > startAt(depth)) depth++;
	return depth;
}

export function withValue(text: string, path: Path, value: unknown): string {
	const parsed = parseJsonc(text);
	const newline = text.includes("\r\n") ? "\r\n" : "\n";
	const depth = depthOf(parsed, path);
	const [start, end] = spanAt(parsed, path.slice(0, depth)) ?? [];
	const json = (from: number): string =>
		JSON.stringify(nested(path.slice(from), value), null, " ").replace(/\n\s*/g, " ");
	if (start === undefined) return `${text}${text.trim() ? newline : ""}${json(0)}${newline}`;
	if (depth === path.length || text[start] !== "{") return text.slice(0, start) + json(depth) + text.slice(end);
	// A new key goes first, on a line of its own after any comment that belongs to the brace.
	const [opening = "{", indent] = /^\{(?:[ \t]*(?:\/\/.*)?(?=(?:\r?\n)+([ \t]*)))?/.exec(text.slice(start)) ?? [];
	const isEmpty = Object.keys(parseJsonc(text.slice(start, end)).value as object).length === 0;
	const member = `${JSON.stringify(path[depth])}: ${json(depth + 1)}${isEmpty ? "" : ","}`;
	const at = start + opening.length;
	return text.slice(0, at) + (indent === undefined ? ` ${member}` : `${newline}${indent}${member}`) + text.slice(at);
}

/** Takes tokens out, each with the spaces on one side of it, and then the lines that held nothing else. */
function withoutTokens(text: string, tokens: readonly Span[], side: "before" | "after"): string {
	const kept = [0, ...tokens.map(([, end]) => end)].map((from, at) => text.slice(from, tokens[at]?.[0]));
	// A text that parses holds no NUL, so that can mark the gaps.
	return kept
		.join("\0")
		.replace(/^[ \t]*\0[\0 \t]*(?:\r\n?|\n)/gm, "")
		.replace(/^([ \t]*)\0[\0 \t]*/gm, "$1")
		.replace(side === "before" ? /[ \t]?\0/g : /\0[ \t]*/g, "");
}

/** Takes a key out, as often as it is given. Comments stay, also those inside its value. */
export function withoutKey(text: string, path: Path): string {
	const parsed = parseJsonc(text);
	const [start, end] = spanAt(parsed, path) ?? [];
	if (start === undefined) return text;
	const { tokens } = parsed;
	const isComma = (index: number): boolean => text[tokens[index]?.[0] ?? -1] === ",";
	// The key and its colon are the two tokens before the value.
	const key = tokens.findIndex((token) => token[0] === start) - 2;
	const next = tokens.findIndex((token) => token[1] === end) + 1;
	// The last key of an object takes the comma before it, so that plain JSON stays plain.
	const rest = isComma(next)
		? withoutTokens(text, tokens.slice(key, next + 1), "after")
		: withoutTokens(text, tokens.slice(isComma(key - 1) ? key - 1 : key, next), "before");
	return withoutKey(rest, path);
}
