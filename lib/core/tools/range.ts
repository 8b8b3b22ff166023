// `recall` of a range: all that lies in it, shortened evenly to fit one reply.
import { sumOf, textPart } from "../base/messages.ts";
import { evenShare } from "../base/shorten.ts";
import { counted } from "../base/text.ts";
import type { Original } from "./originals.ts";
import { MOST_BYTES, MOST_LINES, type Recalled } from "./reply.ts";

/** A text that is cut to less than this size says too little. What does not fit then waits for the next reply. */
const LEAST_SHARE = 300;

interface Entry {
	readonly label: string;
	readonly heading: string;
	/** The words of a message, or a call's arguments and its output. Each gets a share of its own. */
	readonly texts: readonly string[];
}

/** In bytes, with a line's ending. Short lines count as more, so that the limit on bytes keeps that on lines too. */
function sizeOf(text: string): number {
	return Math.max(Buffer.byteLength(text) + 1, (text.split("\n").length * MOST_BYTES) / MOST_LINES);
}

function entryOf({ label, title, text, images, call }: Original): Entry {
	const facts = [title, call?.failed && "failed", images.length > 0 && `with ${counted(images.length, "image")}`];
	const texts = [call ? JSON.stringify(call.args) : "", text.trimEnd()].filter(Boolean);
	return { label, heading: `--- ${label} ${facts.filter(Boolean).join(", ")}`, texts };
}

/** Keeps both ends, since a command's verdict mostly comes last. */
function shortened(text: string, share: number, label: string): string {
	let shown = text;
	for (let kept = Math.min(share, text.length); sizeOf(shown) > share; kept *= 0.95) {
		const half = Math.floor(kept / 2);
		const mark = `[cut by pi-dcp: ${text.length - 2 * half} characters; recall ${label}]`;
		shown = `${text.slice(0, half)}${mark}${text.slice(text.length - half)}`.toWellFormed();
	}
	return shown;
}

/** `offset` and `limit` count messages and calls. */
export function readRange(originals: readonly Original[], offset = 1, limit = Infinity): Recalled {
	const range = `${originals[0]?.label}-${originals.at(-1)?.label}`;
	if (offset > originals.length) throw new Error(`${range} has only ${counted(originals.length, "part")}.`);
	const entries: Entry[] = [];
	let left = MOST_BYTES;
	for (const original of originals.slice(offset - 1, offset - 1 + limit)) {
		const entry = entryOf(original);
		left -= sizeOf(entry.heading) + sumOf(entry.texts, (text) => Math.min(sizeOf(text), LEAST_SHARE));
		if (left < 0) break;
		entries.push(entry);
	}
	const roomForTexts = MOST_BYTES - sumOf(entries, ({ heading }) => sizeOf(heading));
	const share = evenShare(entries.flatMap(({ texts }) => texts).map(sizeOf), roomForTexts);
	const lines = entries.flatMap(({ label, heading, texts }) => [
		heading,
		...texts.map((text) => shortened(text, share, label)),
	]);
	const content = [textPart(lines.join("\n"))];
	const next = offset + entries.length;
	const unseen = originals[next - 1];
	if (unseen) content.push(textPart(`[The range goes on at ${unseen.label}. Use offset=${next} to continue.]`));
	return { content, headline: `${range}, ${entries.length} of ${counted(originals.length, "part")}` };
}
