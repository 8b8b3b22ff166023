import { type Content, imagesIn, textOf, textPart, wordsIn } from "../base/messages.ts";
import { counted, head, oneLine, quoted } from "../base/text.ts";
import type { Branch } from "../branch.ts";
import type { Call } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { callsIn, type Item, messageLabel } from "../conversation/item.ts";
import { causeOf } from "../edits/render.ts";
import { titleOf, whyNotOne } from "../edits/stubs.ts";

export interface RecallArgs {
	readonly id?: string;
	readonly query?: string;
	readonly pattern?: string;
	readonly offset?: number;
	readonly limit?: number;
}

export interface Recalled {
	readonly content: Content;
	readonly headline: string;
}

export interface RecallHost {
	/** Which lines match. Throws where that takes too long. */
	readonly grep: (pattern: string, lines: readonly string[]) => boolean[];
	/** Whether the file that a read returned has changed by means that the session does not show. */
	readonly changedOnDisk: (call: Call) => boolean;
}

/** Pi's limits for a tool's output are 2,000 lines and 50 KB. Some of each is left for our notices. */
const MOST_LINES = 1990;
const MOST_BYTES = 49_000;
/** Fits a page however it is encoded. */
const LONGEST_LINE = 16_000;
const MOST_MATCHES = 30;

/** Lines with their endings, so that pages join to the exact original. A very long line counts as several. */
function linesOf(text: string): string[] {
	const lines: string[] = [];
	for (let at = 0; at < text.length; at += lines.at(-1)?.length ?? 1) {
		const piece = text.length - at > LONGEST_LINE ? head(text.slice(at), LONGEST_LINE) : text.slice(at);
		lines.push(piece.slice(0, piece.indexOf("\n") + 1 || undefined));
	}
	return lines;
}

/** What the request no longer shows of a call: its output, its arguments, both, or the summary that it gave. */
export function originalOf(branch: Branch, call: Call): string {
	const { ledger, conversation } = branch;
	const output = textOf(call.output);
	if (call.tool === "compress") return `${output}\n\n${call.args.summary ?? ""}`.trim();
	const input = Object.entries(call.args)
		.map(([key, value]) => `${key}:\n${typeof value === "string" ? value : JSON.stringify(value, null, 1)}`)
		.join("\n\n");
	const cause = causeOf(branch, call);
	const isLive = conversation.live.has(call.id);
	if (isLive && cause === "failed") return input;
	if (ledger.editOn(call.id, "input")) return `${input}\n\nIt failed with:\n${output}`;
	// The arguments come last, so that lines count as they do in the output. A bare path is told by the call's line.
	const isBare = Object.keys(call.args).length === (call.path ? 1 : 0);
	return cause === "fold" || (!isLive && !isBare) ? `${output}\n\n[The arguments of ${call.label}]\n${input}` : output;
}

/** Something that `recall` can return: a call, or the words of a message. */
interface Original {
	readonly label: string;
	readonly title: string;
	readonly text: string;
	readonly images: Content;
	readonly call?: Call;
}

function ofCall(branch: Branch, call: Call): Original {
	const images = call.output.filter(({ type }) => type === "image");
	return { label: call.label, title: titleOf(call), text: originalOf(branch, call), images, call };
}

function ofWords({ first }: Item): Original {
	const title = first.message.role === "assistant" ? "your words" : "a message to you";
	return { label: messageLabel(first), title, text: wordsIn(first.message), images: imagesIn(first.message) };
}

/** All that the request no longer shows, oldest first. */
function hidden(branch: Branch): Original[] {
	const { items, live } = branch.conversation;
	return items.flatMap((item) => {
		const { id, message } = item.first;
		const calls = callsIn(item).filter((call) => !live.has(call.id) || causeOf(branch, call));
		const words = live.has(id) || message.role === "compactionSummary" || !wordsIn(message) ? [] : [ofWords(item)];
		return [...words, ...calls.map((call) => ofCall(branch, call))];
	});
}

/** As many of `rows` as the limits allow. */
function page<Row extends { text: string }>(rows: readonly Row[], limit: number): Row[] {
	let bytes = 0;
	return rows.slice(0, Math.min(limit, MOST_LINES)).filter(({ text }) => {
		bytes += Buffer.byteLength(text);
		return bytes <= MOST_BYTES;
	});
}

function fetchOriginal(branch: Branch, host: RecallHost, original: Original, args: RecallArgs): Recalled {
	const { label, title, call } = original;
	const { pattern, offset = 1, limit = Infinity } = args;
	const lines = linesOf(original.text);
	if (offset > Math.max(1, lines.length)) throw new Error(`${label} has only ${counted(lines.length, "line")}.`);
	const withoutEnding = (line: string): string => line.replace(/\r?\n$/, "");
	const matches = pattern ? host.grep(pattern, lines.map(withoutEnding)) : undefined;
	const rows = lines
		.map((line, index) => ({ number: index + 1, text: matches ? `${index + 1}: ${line.replace(/\n?$/, "\n")}` : line }))
		.filter(({ number }) => number >= offset && (matches?.[number - 1] ?? true));
	const shown = page(rows, limit);
	const next = rows[shown.length]?.number;

	const { calls } = branch.conversation;
	const isChanged = (later: Call): boolean => later.changes.some((path) => call?.shows.includes(path));
	const edited = call && (calls.slice(calls.indexOf(call) + 1).some(isChanged) || host.changedOnDisk(call));
	const text = shown.map((row) => row.text).join("");
	const images = offset === 1 && !pattern ? original.images : [];
	const notices = [
		pattern && rows.length === 0 && `[No line of ${label} matches. It has ${counted(lines.length, "line")}.]`,
		!pattern && !text.trim() && images.length === 0 && `[That part of ${label} is blank.]`,
		next && `[${label} has ${lines.length} lines. Use offset=${next} to continue.]`,
		edited && "[Warning: the file has been edited since this read. Read it again before you change it.]",
	].flatMap((notice) => (notice ? textPart(notice) : []));
	const content = [...(text.trim() ? [textPart(text)] : []), ...images, ...notices];
	return { content, headline: `${label} ${title}, ${counted(shown.length, "line")}` };
}

/** Where all the words of a query stand in a text, or else -1. */
function findWords(query: string, text: string): number {
	const [words, lower] = [query.toLowerCase().split(/\s+/), text.toLowerCase()];
	if (!words.every((word) => lower.includes(word))) return -1;
	const phrase = lower.indexOf(words.join(" "));
	return phrase < 0 ? lower.indexOf(words[0] ?? "") : phrase;
}

/** Where the first line that matches a pattern begins in each text, or else -1. */
function findPattern(host: RecallHost, pattern: string, texts: readonly string[]): number[] {
	const lines = texts.map((text) => text.split("\n"));
	const matches = host.grep(pattern, lines.flat());
	let done = 0;
	return lines.map((own) => {
		const first = own.findIndex((_, at) => matches[done + at]);
		done += own.length;
		return first < 0 ? -1 : own.slice(0, first).reduce((length, line) => length + line.length + 1, 0);
	});
}

function search(branch: Branch, host: RecallHost, args: RecallArgs): Recalled {
	const { query: words, pattern = "", offset = 1, limit = MOST_MATCHES } = args;
	const originals = hidden(branch).reverse();
	const texts = originals.map(({ text, call }) => (call ? `${text}\n${JSON.stringify(call.args)}` : text));
	const places = words ? texts.map((text) => findWords(words, text)) : findPattern(host, pattern, texts);
	const rows = originals.flatMap(({ label, title }, index) => {
		const text = texts[index] ?? "";
		const at = places[index] ?? -1;
		if (at < 0) return [];
		const [line = ""] = text.slice(Math.max(text.lastIndexOf("\n", at) + 1, at - 60), at + 200).split("\n");
		return { text: `${label} ${title}: ${oneLine(line, 160)}` };
	});
	const shown = page(rows.slice(offset - 1), limit);
	const next = offset + shown.length;
	const headline = `${counted(rows.length, "pruned result")} with ${quoted(words || pattern)}`;
	const ending = next <= rows.length ? `[Use offset=${next} for more.]` : "[Give a label as id to fetch it.]";
	const listed = [`${headline}, newest first:`, ...shown.map(({ text }) => text), ending].join("\n");
	return { content: [textPart(rows.length > 0 ? listed : `${headline}.`)], headline };
}

/** The one call that a label or id means. Throws a message that says what to give instead, followed by `hint`. */
export function callNamed(conversation: Conversation, reference: string, hint = ""): Call {
	const calls = conversation.find(reference);
	const count = conversation.calls.length;
	if (calls[0] && calls.length === 1) return calls[0];
	const range = count > 0 ? ` Labels run from r1 to r${count}.` : " There are no results yet.";
	throw new Error(whyNotOne(reference, calls) + (calls.length > 0 ? "" : range) + hint);
}

/** Answers a `recall` call from the stored session. Throws a message for the model where it cannot. */
export function recall(branch: Branch, host: RecallHost, args: RecallArgs): Recalled {
	const whole = (value = 0): number | undefined => (value >= 1 ? Math.floor(value) : undefined);
	const paging = { offset: whole(args.offset), limit: whole(args.limit) };
	const id = args.id?.trim();
	if (id) {
		const item = branch.conversation.items[Number(/^m(\d+)$/.exec(id)?.[1]) - 1];
		const original = item ? ofWords(item) : ofCall(branch, callNamed(branch.conversation, id));
		return fetchOriginal(branch, host, original, { ...paging, pattern: args.pattern || args.query });
	}
	const [query, pattern] = [args.query?.trim(), args.pattern?.trim()];
	if (query || pattern) return search(branch, host, { ...paging, query, pattern });
	throw new Error('Give id to fetch one result, as in {"id":"r12"}, or query to search all that was pruned.');
}
