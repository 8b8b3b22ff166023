import type { Call } from "../conversation/call.ts";
import { holdsAllOf } from "../conversation/overlap.ts";
import type { RenderInput } from "../edits/render.ts";

/** A new result is compared with this many earlier ones, which keeps the work linear. */
const COMPARED = 8;

/** The calls with which the model got back text that we had taken out. */
export class Refetches {
	/** By the call's id, oldest first. A repeat is of text that had been fetched back before. */
	readonly byId = new Map<string, { readonly call: Call; readonly isRepeat: boolean }>();
	/** The latest calls with each signature, and the latest that showed each file. */
	readonly #latest = new Map<string, Call[]>();
	/** The last step in which a file was changed. */
	#lastChange = 0;

	/** Pi alone shows the steps from `firstStep` on. What is older, it would have had to fetch again as well. */
	note({ conversation, ledger }: RenderInput, call: Call, firstStep: number): void {
		const keys = [call.signature, ...call.shows];
		if (call.tool === "recall" && !call.failed) {
			const isRepeat = this.#latest.has(call.signature);
			if (conversation.find(String(call.args.id ?? "")).length > 0) this.byId.set(call.id, { call, isRepeat });
		} else if (ledger.hasPruned && !call.isEdit) {
			// A command that is run again after a change is a new question.
			const holders = [...new Set(keys.flatMap((key) => this.#latest.get(key) ?? []))].filter(
				(one) => (call.shows.length > 0 || one.step > this.#lastChange) && holdsAllOf(one, call),
			);
			const areHidden = holders.every(({ id }) => !conversation.live.has(id) || (ledger.isActive && ledger.stubOf(id)));
			const isRepeat = holders.some(({ id }) => this.byId.has(id));
			if (areHidden && holders.some(({ step }) => step >= firstStep)) this.byId.set(call.id, { call, isRepeat });
		}
		for (const key of keys) this.#latest.set(key, [...(this.#latest.get(key) ?? []).slice(1 - COMPARED), call]);
		if (call.changes.length > 0) this.#lastChange = call.step;
	}
}
