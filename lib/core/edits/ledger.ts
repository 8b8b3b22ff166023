import { type Call, showsAny } from "../conversation/call.ts";
import type { StepAndTurn } from "../conversation/conversation.ts";
import type { Item, StoredMessage } from "../conversation/item.ts";
import type { Folders } from "../conversation/paths.ts";
import type { Carry, Compression, Decision, Nudge, Setup } from "./decision.ts";
import { type Edit, type EditsById, editsOf, indexEdits, type Part } from "./edit.ts";

function toggle<Member>(set: Set<Member>, member: Member, isIn: boolean): void {
	if (isIn) set.add(member);
	else set.delete(member);
}

/** All decisions on a branch, taken together. Keys are session entry ids. */
export class Ledger {
	setup?: Setup;
	/** What `/dcp manual` and `/dcp on|off` last said. Until then the config decides. */
	manual?: boolean;
	switchedOn?: boolean;
	readonly edits: EditsById = new Map();
	readonly pinned = new Set<string>();
	/** Those of them that the user named one by one. No newer version of their file takes their place. */
	readonly pinnedByLabel = new Set<string>();
	/** The texts that stand for pinned results once those are compacted away. */
	readonly carried = new Map<string, Carry["results"][number]>();
	readonly pinnedPaths = new Set<string>();
	readonly compressions = new Map<number, Compression>();
	readonly undone = new Set<number>();
	/** The message that ends the settled history, and carries our cache breakpoint. */
	breakpoint?: string;
	readonly nudges: (StepAndTurn & Nudge)[] = [];
	lastCompression?: StepAndTurn;
	lastNudgeOrCompression?: StepAndTurn;
	/** The last step before text that the model had seen was changed. */
	lastRewrite = 0;
	hasPruned = false;
	/** The scripts and adapter calls that a path has pinned. */
	readonly #pinnedScripts: Call[] = [];

	/** The newest call that a path has pinned, for each signature. */
	readonly #newestByPath = new Map<string, Call>();

	/** Whether the edits are applied to requests. */
	get isActive(): boolean {
		return this.setup?.active ?? false;
	}

	/** Takes one decision in. Returns the messages whose edits it changes. */
	add(decision: Decision, { step, turn }: StepAndTurn): string[] | "all" {
		const edits = editsOf(decision);
		indexEdits(edits, this.edits);
		this.#unpinScriptsIn(edits);
		this.hasPruned ||= edits.some(({ cause }) => cause !== undefined);
		switch (decision.kind) {
			case "setup":
				this.setup = decision;
				return "all";
			case "batch":
				this.breakpoint = decision.mark;
				break;
			case "compression":
				this.compressions.set(decision.number, decision);
				this.lastCompression = { step, turn };
				this.lastNudgeOrCompression = { step, turn };
				break;
			case "decompress":
			case "recompress":
				toggle(this.undone, decision.number, decision.kind === "decompress");
				return this.compressions.get(decision.number)?.stubs.map(({ id }) => id) ?? [];
			case "nudge":
				this.nudges.push({ step, turn, ...decision });
				this.lastNudgeOrCompression = { step, turn };
				break;
			case "carry":
				for (const result of decision.results) this.carried.set(result.id, result);
				return decision.results.map(({ id }) => id);
			case "manual":
				this.manual = decision.on;
				break;
			case "power":
				this.switchedOn = decision.on;
				break;
			case "pin":
			case "unpin":
			case "pin-all":
			case "unpin-all": {
				const { ids, path } = "id" in decision ? { ids: [decision.id] } : decision;
				if (path) toggle(this.pinnedPaths, path, decision.kind === "pin-all");
				const isPinned = decision.kind.startsWith("pin");
				for (const id of ids) toggle(this.pinned, id, isPinned);
				if (!path) for (const id of ids) toggle(this.pinnedByLabel, id, isPinned);
				return ids;
			}
		}
		return edits.flatMap(({ ids }) => ids);
	}

	/**
	 * The newest edit in force on one part of a message. `proposed` are edits that are only being tried out. A pin lifts
	 * neither a nudge nor the provider's limit on images.
	 */
	editOn<Covered extends Part>(id: string, part: Covered, proposed?: EditsById): Edit<Covered> | undefined {
		if (part !== "ending" && part !== "images" && this.pinned.has(id)) return undefined;
		const holds = (edit: Edit): edit is Edit<Covered> =>
			edit.part === part && !(edit.dependsOn && this.undone.has(edit.dependsOn.number));
		return proposed?.get(id)?.findLast(holds) ?? this.edits.get(id)?.findLast(holds);
	}

	/** Text that the model has seen is changing, after this step. */
	noteRewrite(step: number): void {
		this.lastRewrite = step;
	}

	/** A pin by path also covers the calls that come after it. */
	noteCall(call: Call, folders: Folders): void {
		if (!showsAny(folders, [...this.pinnedPaths])(call)) return;
		this.pinned.add(call.id);
		if (call.inner.length > 0) this.#pinnedScripts.push(call);
		else if (!call.failed) this.#passPinOn(call);
	}

	/** A read that is made again takes the pin from the one before, where that changes nothing in the request by itself. */
	#passPinOn(call: Call): void {
		const { id, replyId } = this.#newestByPath.get(call.signature) ?? call;
		this.#newestByPath.set(call.signature, call);
		const isCovered = this.edits.has(id) || this.carried.has(id) || (replyId !== undefined && this.edits.has(replyId));
		if (id !== call.id && !isCovered && !this.pinnedByLabel.has(id)) this.pinned.delete(id);
	}

	/** Releases that could not see into scripts pruned them despite such a pin. Their sessions are sent as they were. */
	#unpinScriptsIn(edits: readonly Edit[]): void {
		for (const { id, replyId = "" } of this.#pinnedScripts) {
			const covers = ({ part, ids }: Edit): boolean =>
				part === "steps" ? ids.includes(replyId) : (part === "output" || part === "input") && ids.includes(id);
			if (edits.some(covers)) this.pinned.delete(id);
		}
	}

	/** What stands in for a call's output. */
	stubOf(id: string): Edit<"output"> | undefined {
		return this.editOn(id, "output");
	}

	/** Whether a compression covers the call, or did until the user undid it. */
	wasCompressed(id: string): boolean {
		return this.edits.get(id)?.some(({ dependsOn }) => dependsOn) ?? false;
	}

	activeCompressions(): Compression[] {
		return [...this.compressions.values()].filter(({ number }) => !this.undone.has(number));
	}

	/** Drops the edits that may quote a message of this step, whose text another extension has taken back. */
	forget({ first: reply, results }: Item, redacted: StoredMessage): void {
		const keepOnly = (id: string, stays: (edit: Edit) => boolean): void => {
			this.edits.set(id, this.edits.get(id)?.filter(stays) ?? []);
		};
		for (const { id } of results) this.carried.delete(id);
		const fold = this.editOn(reply.id, "steps");
		for (const id of fold?.ids ?? []) keepOnly(id, (edit) => edit !== fold);
		if (redacted !== reply) return;
		for (const { id } of results) keepOnly(id, ({ part }) => part === "ending");
		for (const { number, replyId } of this.compressions.values()) if (replyId === reply.id) this.undone.add(number);
	}
}
