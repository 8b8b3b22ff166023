import { sumOf } from "../base/messages.ts";
import { summariserTokens } from "../base/tokens.ts";
import { cutKeeping, type StoredMessage } from "../conversation/conversation.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";

/** The session as it would stand without pi-dcp. Sizes are in the provider's tokens. */
export interface PiAlone {
	context: { stored: StoredMessage; tokens: number }[];
	/** The system prompt and Pi's own tools. */
	fixed: number;
	summary: number;
	size: number;
	/** How much of the next request a warm cache would serve. */
	cached: number;
	/** Compactions that it needed at times when the real session had none. */
	compactions: number;
}

/** Pi's summaries are taken to be this share of what they summarise, up to this size. */
const SUMMARY_SHARE = 0.1;
const SUMMARY_TOKENS = 3000;

export function emptyPiAlone(): PiAlone {
	return { context: [], fixed: 0, summary: 0, size: 0, cached: 0, compactions: 0 };
}

export function carry(alone: PiAlone, stored: StoredMessage, tokens: number): void {
	alone.context.push({ stored, tokens });
	alone.size += tokens;
}

export function resize(alone: PiAlone, stored: StoredMessage, change: number): void {
	const carried = alone.context.find((one) => one.stored === stored);
	if (!carried) return;
	carried.tokens += change;
	alone.size += change;
}

/** Keeps the messages that pass `stays`, behind a summary of this size. */
export function cutContext(alone: PiAlone, stays: (stored: StoredMessage) => boolean, summary: number): void {
	alone.context = alone.context.filter(({ stored }) => stays(stored));
	alone.summary = summary;
	alone.size = alone.fixed + summary + sumOf(alone.context, ({ tokens }) => tokens);
	alone.cached = alone.fixed;
}

/** The size and the price of a summary by Pi. Its request is never cached. */
export function summaryOf(profile: ModelProfile, read: number): { tokens: number; dollars: number } {
	const tokens = Math.min(SUMMARY_SHARE * read, SUMMARY_TOKENS);
	const { input, output } = ratesAt(profile, read);
	return { tokens, dollars: read * input + tokens * output };
}

/** Compacts as Pi would, and returns what its summariser costs. */
export function compactAlone(alone: PiAlone, profile: ModelProfile, scale: number): number {
	const messages = alone.context.map(({ stored }) => stored);
	const cut = cutKeeping(messages, profile.compaction.kept);
	if (cut <= 0) return 0;
	// Where the cut splits a turn, Pi summarises the turn's beginning by itself.
	const turn = Math.max(
		0,
		messages.slice(0, cut + 1).findLastIndex(({ message }) => message.role === "user"),
	);
	const read = (from: number, to: number): number =>
		scale * sumOf(messages.slice(from, to), ({ message, tokens }) => summariserTokens(message, tokens));
	const older = turn > 0 ? summaryOf(profile, alone.summary + read(0, turn)) : { tokens: alone.summary, dollars: 0 };
	const recent = summaryOf(profile, read(turn, cut));
	const kept = new Set(messages.slice(cut));
	cutContext(alone, (stored) => kept.has(stored), older.tokens + recent.tokens);
	alone.compactions++;
	return older.dollars + recent.dollars;
}
