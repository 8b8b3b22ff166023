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

export interface Parsed {
	readonly value: unknown;
	/** Keys given twice in one object, with the line of the later one, which wins. */
	readonly repeated: { key: string; line: number }[];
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
	const repeated: Parsed["repeated"] = [];
	const spans: Parsed["spans"] = new Map();
	const tokens: Span[] = [];
	let at = 0;
	let end = 0;
	let token = "";
	const match = (pattern: RegExp): string | undefined => {
		pattern.lastIndex = at;
		return pattern.exec(text)?.[0];
	};
	const line = (): number => text.slice(0, at).split(/\r\n?|\n/).length;
	const fail = (expected: string): never => {
		const found = token ? oneLine(token, 40) : "the end of the file";
		throw new Error(`line ${line()}: expected ${expected}, found ${found}`);
	};
	const advance = (): void => {
		if (token) tokens.push([at, at + token.length]);
		at += token.length;
		end = at;
		for (let skipped = match(SKIPPED); skipped; skipped = match(SKIPPED)) at += skipped.length;
		token = match(TOKEN) ?? "";
		// In a comment such characters do no harm. In a pattern they would keep it from ever matching.
		if (isGarbled(token)) throw new Error(`line ${line()}: ${NOT_UTF8}`);
	};
	const accept = (mark: string): boolean => {
		if (token !== mark) return false;
		advance();
		return true;
	};
	const scalar = (expected: string): unknown => {
		try {
			const value: unknown = JSON.parse(token);
			advance();
			return value;
		} catch {
			return fail(token.length > 1 && token.startsWith('"') ? "a string with each backslash doubled" : expected);
		}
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
		spans.set(JSON.stringify(path), [start, end]);
		return read;
	};
	const bareValue = (path: string[]): unknown => {
		if ((token === "[" || token === "{") && path.length >= MOST_DEPTH) {
			throw new Error(`line ${line()}: nested deeper than the limit of ${MOST_DEPTH}`);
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
			const key = String(scalar("a key in double quotes"));
			if (members.has(key) && repeated.length < 10) repeated.push({ key, line: line() });
			if (!accept(":")) fail("a colon");
			members.set(key, value([...path, key]));
		});
		return Object.fromEntries(members);
	};
	if (text.includes("\0")) throw new Error(NOT_UTF8);
	advance();
	const parsed = token ? value([]) : {};
	if (token) fail("nothing more");
	return { value: parsed, repeated, spans, tokens };
}
