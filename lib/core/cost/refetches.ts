import type { Call } from "../conversation/call.ts";
import { holdsAllOf } from "../conversation/overlap.ts";
import type { RenderInput } from "../edits/render.ts";

/** A new result is compared with this many earlier ones, which keeps the work linear. */
const COMPARED = 8;
/** A second glance at less shows no habit. */
const LEAST_READ_TOKENS = 200;

/**
 * The calls with which the model got back text that we had taken out. Some models read again even what they can still
 * see, and would mostly have made such reads with Pi alone too. Of theirs, only a repeated one counts.
 */
export class Refetches {
	/** By the call's id, oldest first. A repeat is of text that had been fetched back before. */
	readonly byId = new Map<string, { readonly call: Call; readonly isRepeat: boolean }>();
	/** The latest calls with each signature, and the latest that showed each file. */
	readonly #latest = new Map<string, Call[]>();
	/** The last step in which a file was changed. */
	#lastChange = 0;
	#hasHabit = false;
	/** The reads that are put down to that habit. */
	readonly #habitual = new Set<string>();

	/**
	 * Pi alone shows the steps from `firstStep` on. What is older, it would have had to fetch again as well. Returns the
	 * earlier calls that no longer count.
	 */
	note({ conversation, ledger }: RenderInput, call: Call, firstStep: number): Call[] {
		const keys = [call.signature, ...call.shows];
		const earlier = new Set(keys.flatMap((key) => this.#latest.get(key) ?? []));
		for (const key of keys) this.#latest.set(key, [...(this.#latest.get(key) ?? []).slice(1 - COMPARED), call]);
		const lastChange = this.#lastChange;
		if (call.changes.length > 0) this.#lastChange = call.step;
		if (call.isEdit) return [];
		if (call.tool === "recall" && !call.failed) {
			const { id } = call.args;
			const isOfOneResult = typeof id !== "object" && conversation.find(String(id ?? "")).length > 0;
			if (isOfOneResult) this.byId.set(call.id, { call, isRepeat: earlier.size > 0 });
			return [];
		}

		const isRead = call.shows.length > 0;
		// A command that is run again after a change is a new question.
		const holders = [...earlier].filter((one) => (isRead || one.step > lastChange) && holdsAllOf(one, call));
		const areHidden = holders.every(({ id }) => !conversation.live.has(id) || (ledger.isActive && ledger.stubOf(id)));
		if (!areHidden) return isRead && call.tokens >= LEAST_READ_TOKENS ? this.#noteHabit() : [];
		if (!ledger.hasPruned || holders.every(({ step }) => step < firstStep)) return [];
		const isRepeat = holders.some(({ id }) => this.byId.has(id) || this.#habitual.has(id));
		if (isRead && this.#hasHabit && !isRepeat) this.#habitual.add(call.id);
		else this.byId.set(call.id, { call, isRepeat });
		return [];
	}

	#noteHabit(): Call[] {
		if (this.#hasHabit) return [];
		this.#hasHabit = true;
		const habitual = [...this.byId.values()].filter(({ call, isRepeat }) => call.shows.length > 0 && !isRepeat);
		for (const { call } of habitual) {
			this.byId.delete(call.id);
			this.#habitual.add(call.id);
		}
		return habitual.map(({ call }) => call);
	}
}
