import { isDeepStrictEqual } from "node:util";
import { oneLine } from "../base/text.ts";

const MOST_DEPTH = 32;
const SKIPPED = /(?:\s+|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/)/y;
const TOKEN = /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"|[\w.+-]+|[\s\S]|$/y;

export const NOT_UTF8 = "its encoding is not UTF-8; save it as UTF-8";

/** Read as UTF-8, another encoding gives replacement characters, and UTF-16 also gives NULs. */
export function isGarbled(text: string): boolean {
	return text.includes("\ufffd") || text.includes("\0");
}

export type Span = [start: number, end: number];

/** A key that is given again in the same object. The later value wins. */
export interface Repeat {
	readonly path: readonly string[];
	readonly line: number;
	readonly isSameValue: boolean;
}

export interface Parsed {
	readonly value: unknown;
	readonly repeated: Repeat[];
	/** Where each value stands in the text, by its keys as JSON. */
	readonly spans: Map<string, Span>;
	/** Where everything but white space and comments stands. */
	readonly tokens: Span[];
}

/**
 * JSON with comments and trailing commas. A text with no value is an empty object. Throws an error that names the
 * line, which `JSON.parse` does not do for most mistakes.
 */
export function parseJsonc(text: string): Parsed {
	const repeated: Repeat[] = [];
	const spans: Parsed["spans"] = new Map();
	const tokens: Span[] = [];
	let at = 0;
	let line = 1;
	let token = "";
	const match = (pattern: RegExp): string | undefined => {
		pattern.lastIndex = at;
		return pattern.exec(text)?.[0];
	};
	const fail = (expected: string): never => {
		const found = token ? oneLine(token, 40) : "the end of the file";
		throw new Error(`line ${line}: expected ${expected}, found ${found}`);
	};
	const advance = (): void => {
		if (token) tokens.push([at, at + token.length]);
		at += token.length;
		for (let skipped = match(SKIPPED); skipped; skipped = match(SKIPPED)) {
			at += skipped.length;
			line += skipped.match(/\r\n?|\n/g)?.length ?? 0;
		}
		token = match(TOKEN) ?? "";
		// In a comment such characters do no harm. In a pattern they would keep it from ever matching.
		if (isGarbled(token)) throw new Error(`line ${line}: ${NOT_UTF8}`);
	};
	const accept = (mark: string): boolean => {
		if (token !== mark) return false;
		advance();
		return true;
	};
	const scalar = (expected: string): unknown => {
		let read: unknown;
		try {
			read = JSON.parse(token);
		} catch {
			fail(token.length > 1 && token.startsWith('"') ? "a string with each backslash doubled" : expected);
		}
		advance();
		return read;
	};
	const items = (close: string, item: () => void): void => {
		while (!accept(close)) {
			item();
			if (!accept(",") && token !== close) fail(`a comma or ${close}`);
		}
	};
	const value = (path: string[]): unknown => {
		const start = at;
		const read = bareValue(path);
		spans.set(JSON.stringify(path), [start, tokens.at(-1)?.[1] ?? start]);
		return read;
	};
	const bareValue = (path: string[]): unknown => {
		if ((token === "[" || token === "{") && path.length >= MOST_DEPTH) {
			throw new Error(`line ${line}: nested deeper than the limit of ${MOST_DEPTH}`);
		}
		if (accept("[")) {
			const list: unknown[] = [];
			items("]", () => list.push(bareValue([...path, ""])));
			return list;
		}
		if (!accept("{")) return scalar("a value");
		const members = new Map<string, unknown>();
		items("}", () => {
			if (!token.startsWith('"')) fail("a key in double quotes");
			const keyLine = line;
			const key = String(scalar("a key in double quotes"));
			if (!accept(":")) fail("a colon");
			const member = value([...path, key]);
			if (members.has(key)) {
				const isSameValue = isDeepStrictEqual(members.get(key), member);
				repeated.push({ path: [...path, key], line: keyLine, isSameValue });
			}
			members.set(key, member);
		});
		return Object.fromEntries(members);
	};
	if (text.includes("\0")) throw new Error(NOT_UTF8);
	advance();
	const parsed = token ? value([]) : {};
	if (token) fail("nothing more");
	return { value: parsed, repeated, spans, tokens };
}
