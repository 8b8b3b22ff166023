import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { Branch, type BranchHost } from "../../core/branch.ts";
import { detourBetween } from "../../core/cost/detour.ts";
import type { Receipt } from "../../core/cost/receipt.ts";
import type { Detour } from "../../core/edits/decision.ts";

type Manager = ExtensionContext["sessionManager"];
type Listener = (receipts: Receipt[]) => void;

/** Follows the session's current branch. It takes in only what is new while that just grows, and starts over after `/tree`. */
export class BranchFollower {
	readonly #host: BranchHost;
	readonly #known: Set<string>;
	readonly #onNew: Listener;
	#branch: Branch;
	#last: SessionEntry | undefined;
	/** It is in force at once, and stored with the next request: an entry would move the place at which Pi resumes. */
	#detour: Detour | undefined;

	/** `onNew` hears once of what each entry has cost, but for those whose ids are `known`. */
	constructor(host: BranchHost, known: Iterable<string>, onNew: Listener) {
		this.#host = host;
		this.#known = new Set(known);
		this.#onNew = onNew;
		this.#branch = new Branch(host);
	}

	catchUp(manager: Manager): Branch {
		const added: SessionEntry[] = [];
		let at = manager.getLeafEntry();
		while (at && at !== this.#last) {
			added.push(at);
			at = at.parentId ? manager.getEntry(at.parentId) : undefined;
		}
		const hasJumped = at !== this.#last || (at !== undefined && added.some(({ id }) => this.#known.has(id)));
		if (!hasJumped) {
			this.#takeIn(added.reverse());
			return this.#branch;
		}

		const left = this.#branch;
		this.#branch = new Branch(this.#host);
		this.#last = undefined;
		this.#takeIn(manager.getBranch());
		this.#detour = detourBetween(left, this.#branch);
		this.#branch.applyDecision(this.#detour);
		return this.#branch;
	}

	/** The detour that is still to be stored, if there is one. It is given once. */
	takeDetour(): Detour | undefined {
		const detour = this.#detour;
		this.#detour = undefined;
		return detour && { ...detour, totals: this.#branch.savings.totals };
	}

	#takeIn(entries: readonly SessionEntry[]): void {
		const { receipts } = this.#branch.savings;
		for (const entry of entries) {
			const counted = receipts.length;
			this.#branch.applyEntry(entry);
			this.#last = entry;
			if (this.#known.has(entry.id)) continue;
			this.#known.add(entry.id);
			this.#onNew(receipts.slice(counted));
		}
	}
}
