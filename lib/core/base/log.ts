// Which lines of a program's output tell something. It goes by their form alone, so the language does not matter.
import { stripVTControlCharacters } from "node:util";
import { hasWord } from "./prose.ts";
import { oneLine, printable } from "./text.ts";

export interface LogLine {
	readonly text: string;
	/** 1 for a plain line that is unlike the others. */
	readonly telling: number;
}

const LINE_CHARS = 240;
/** Up to so many lines can be alike and still each be news, as the tests that failed are. */
const FEW = 3;
/** A line that tells less is the log's routine. */
const LEAST_TELLING = 0.3;
/** A path or an identifier. */
const NAME = /(?<!\S)\S*?\w(?:[/\\._]|::)\w\S*/g;
/** A label or a word in capitals, such as "error:" and "FAIL", is never a name. */
const KEYWORD = /[:：]$|^\W?[A-Z]{4,}\W?$/;
/** "# fail 9", "ℹ fail 9", "1 failing", "41 passing (52ms)" */
const TALLY = /^(?:\S )?(?:[\p{L}\p{M}]+[:：]? *[1-9]\d*|[1-9]\d* [\p{L}\p{M}]+(?: \(.*\))?)$/u;
/** "Fehler: x ist nicht deklariert" */
export const LABELLED = /\S(?:: \S+ \S+ \S|：\S{4})/;
/** A message about a place in a file, with the word that says its kind: "a.c:12:3: warning: …", "a.ts(12,3): error …". */
const LOCATED = /\.\w+[:(]\d+[\d:,)]*(?::| -) (\S+)/;
/** For such a message after another of its kind. */
const SAME_KIND = 0.25;
/** The forms in which programs report, and which prose seldom has. */
const REPORTS: [form: RegExp, factor: number][] = [
	[TALLY, 10],
	// A count that ends its clause: "3 failed, 39 passed".
	[/(?:^|\s)[1-9]\d{0,4} [\p{L}\p{M}]+(?:[,;，]| [(|]|$)/u, 3],
	// Counts after their labels: "Tests: 42, Failures: 9".
	[/\p{L}[:：] *\d+[,，] *[\p{L}\p{M}]+[:：] *\d/u, 3],
	// A verdict in capitals: "FAILURES!", "--- FAIL: TestRefund".
	[/(?:^|\s)[A-Z]{4,}[:!.](?:\s|$)/, 1.5],
	[LOCATED, 4],
	[/^[✖✗✘✕×❌]/, 3],
];

export function isReport(line: string): boolean {
	return REPORTS.some(([form]) => form.test(line));
}

function byForm(line: string): number {
	const factors = REPORTS.filter(([form]) => form.test(line)).map(([, factor]) => factor);
	return Math.max(1, ...factors) * (LABELLED.test(line) ? 2 : 1);
}

/** Printable, without colours, and only those that hold a letter or a digit. */
export function plainLines(output: string): string[] {
	const text = stripVTControlCharacters(output).replaceAll("\r", "\n");
	const lines = printable(text.replace(/[^\S\n]{2,}|[^\S\n ]/g, " ")).split("\n");
	const shortened = (line: string): string => (line.length > LINE_CHARS ? oneLine(line, LINE_CHARS) : line.trim());
	return lines.filter(hasWord).map(shortened);
}

/**
 * What is left of each line once numbers and names are set aside. Among lines that begin alike, a name is any word
 * that most of them lack.
 */
function shapesOf(lines: readonly string[]): string[] {
	const wordLists = lines.map((line) => line.replace(NAME, "_").replace(/\d+/g, "0").split(" "));
	const usual = new Map<string | undefined, Set<string>>();
	for (const [start, alike] of Map.groupBy(wordLists, ([first]) => first)) {
		const counts = countsOf(alike.flatMap((words) => [...new Set(words)]));
		usual.set(start, new Set(counts.keys().filter((word) => (counts.get(word) ?? 0) > alike.length / 2)));
	}
	return wordLists.map((words, at) => {
		if (TALLY.test(lines[at] as string)) return words.join(" ");
		return [...new Set(words.filter((word) => KEYWORD.test(word) || usual.get(words[0])?.has(word)))].join(" ");
	});
}

export function countsOf(texts: readonly string[]): Map<string, number> {
	const counts = new Map<string, number>();
	for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
	return counts;
}

function firstPlaces<Value>(values: readonly Value[]): Map<Value, number> {
	return new Map(values.map((value, at) => [value, at] as const).reverse());
}

/** For each line, how many are like it, itself included. */
export function timesAlike(lines: readonly string[]): number[] {
	const shapes = shapesOf(lines);
	const counts = countsOf(shapes);
	return shapes.map((shape) => counts.get(shape) as number);
}

/** The lines that are unlike the others, the first of those that are alike unless it is routine, and the last. */
export function tellingLines(output: string): LogLine[] {
	const lines = plainLines(output);
	const shapes = shapesOf(lines);
	const counts = countsOf(shapes);
	const firstOf = firstPlaces(shapes);
	const lastOf = new Map(lines.map((line, at) => [line, at]));
	const kinds = lines.map((line) => LOCATED.exec(line)?.[1]);
	const firstOfKind = firstPlaces(kinds);
	return lines.flatMap((text, at) => {
		const shape = shapes[at] as string;
		const alike = counts.get(shape) ?? 1;
		const fromEnd = lines.length - 1 - at;
		const stands = alike <= FEW || firstOf.get(shape) === at || fromEnd === 0;
		if (!stands || (alike <= FEW && lastOf.get(text) !== at)) return [];
		// A log mostly ends with its verdict, but a compiler's first message is the cause of the others.
		const byKind = firstOfKind.get(kinds[at]) === at ? 1 : SAME_KIND;
		const byPlace = kinds[at] ? byKind : 1 + 1 / (1 + fromEnd);
		const telling = (byForm(text) * byPlace) / Math.sqrt(alike);
		return telling >= LEAST_TELLING || fromEnd === 0 ? { text, telling } : [];
	});
}

/** The most telling of these lines that fit into about `length` characters, in their order. At least one. */
export function mostTelling(lines: readonly LogLine[], length: number): LogLine[] {
	const taken = new Set<LogLine>();
	let left = length;
	for (const line of lines.toSorted((a, b) => b.telling - a.telling)) {
		if (taken.size > 0 && line.text.length > left) break;
		taken.add(line);
		left -= line.text.length + 1;
	}
	return lines.filter((line) => taken.has(line));
}
