import { sumOf } from "../base/messages.ts";
import { summariserTokens } from "../base/tokens.ts";
import { cutKeeping, type StoredMessage } from "../conversation/item.ts";
import { type ModelProfile, ratesAt } from "../model/profile.ts";

/** Pi's summaries are taken to be this share of what they summarise, up to this size. */
const SUMMARY_SHARE = 0.1;
const SUMMARY_TOKENS = 3000;

/** The size and the price of a summary by Pi. Its request is never cached. */
export function summaryOf(profile: ModelProfile, read: number): { tokens: number; dollars: number } {
	const tokens = Math.min(SUMMARY_SHARE * read, SUMMARY_TOKENS);
	const { input, output } = ratesAt(profile, read);
	return { tokens, dollars: read * input + tokens * output };
}

/** The session as it would stand without pi-dcp. Sizes are in the provider's tokens. */
export class PiAlone {
	readonly #context = new Map<StoredMessage, number>();
	#summary = 0;
	/** The system prompt and Pi's own tools. */
	fixed = 0;
	size = 0;
	/** How much of the next request a warm cache would serve. */
	cached = 0;
	/** Compactions that it needed at times when the real session had none. */
	compactions = 0;

	/** The step with which its context begins. */
	get firstStep(): number {
		return this.#context.keys().next().value?.step ?? 0;
	}

	carry(stored: StoredMessage, tokens: number): void {
		this.#context.set(stored, (this.#context.get(stored) ?? 0) + tokens);
		this.size += tokens;
	}

	resize(stored: StoredMessage, change: number): void {
		if (this.#context.has(stored)) this.carry(stored, change);
	}

	/** Keeps the messages that pass `stays`, behind a summary of this size. */
	cut(stays: (stored: StoredMessage) => boolean, summary: number): void {
		for (const stored of this.#context.keys()) if (!stays(stored)) this.#context.delete(stored);
		this.#summary = summary;
		this.size = this.fixed + summary + sumOf([...this.#context.values()], Number);
		this.cached = this.fixed;
	}

	/** Compacts as Pi would, and returns what its summariser costs. */
	compact(profile: ModelProfile, scale: number): number {
		const messages = [...this.#context.keys()];
		const cut = cutKeeping(messages, profile.compaction.kept);
		if (cut <= 0) return 0;
		// Where the cut splits a turn, Pi summarises the turn's beginning by itself.
		const lastUser = messages.slice(0, cut + 1).findLastIndex(({ message }) => message.role === "user");
		const turn = Math.max(0, lastUser);
		const read = (from: number, to: number): number =>
			scale * sumOf(messages.slice(from, to), ({ message, tokens }) => summariserTokens(message, tokens));
		const older = turn > 0 ? summaryOf(profile, this.#summary + read(0, turn)) : { tokens: this.#summary, dollars: 0 };
		const recent = summaryOf(profile, read(turn, cut));
		const kept = new Set(messages.slice(cut));
		this.cut((stored) => kept.has(stored), older.tokens + recent.tokens);
		this.compactions++;
		return older.dollars + recent.dollars;
	}
}
