import type { Moment, Step, StoredMessage } from "../conversation/conversation.ts";
import type { Compression, Decision, Nudge, Setup } from "./decision.ts";
import { type Edit, editsOf, type Part } from "./edit.ts";

/** All decisions on a branch, folded. Keys are session entry ids. */
export interface Ledger {
	setup: Setup | undefined;
	/** What `/dcp manual` and `/dcp on|off` last said. Until then the config decides. */
	manual: boolean | undefined;
	power: boolean | undefined;
	/** The edits that cover each message, oldest first. */
	readonly edits: Map<string, Edit[]>;
	/** Edits that are only being tried out. */
	readonly proposed?: Map<string, Edit[]>;
	readonly pinned: Set<string>;
	readonly pinnedPaths: Set<string>;
	readonly compressions: Map<number, Compression>;
	readonly undone: Set<number>;
	/** The message that ends the settled history, and carries our cache breakpoint. */
	breakpoint: string | undefined;
	/** Nudges since the last compression. */
	unheeded: (Moment & Pick<Nudge, "level">)[];
	lastCompression: Moment | undefined;
	/** The last step before text that the model had seen was changed. */
	lastRewrite: number;
	hasPruned: boolean;
}

export function emptyLedger(): Ledger {
	return {
		setup: undefined,
		manual: undefined,
		power: undefined,
		edits: new Map(),
		pinned: new Set(),
		pinnedPaths: new Set(),
		compressions: new Map(),
		undone: new Set(),
		breakpoint: undefined,
		unheeded: [],
		lastCompression: undefined,
		lastRewrite: 0,
		hasPruned: false,
	};
}

function index(byId: Map<string, Edit[]>, edits: readonly Edit[]): Map<string, Edit[]> {
	for (const edit of edits) for (const id of edit.covers.ids) byId.set(id, [...(byId.get(id) ?? []), edit]);
	return byId;
}

/** The ledger as it would be with more edits. */
export function withEdits(ledger: Ledger, edits: readonly Edit[]): Ledger {
	return { ...ledger, proposed: index(new Map(), edits) };
}

/** Takes one decision in. Returns the messages whose edits it changes. */
export function addDecision(ledger: Ledger, decision: Decision, now: Moment): string[] | "all" {
	const edits = editsOf(decision);
	index(ledger.edits, edits);
	ledger.hasPruned ||= edits.some(({ cause }) => cause !== "nudge");
	switch (decision.kind) {
		case "setup":
			ledger.setup = decision;
			return "all";
		case "batch":
			ledger.breakpoint = decision.mark;
			break;
		case "compression":
			ledger.compressions.set(decision.number, decision);
			ledger.unheeded = [];
			ledger.lastCompression = now;
			break;
		case "decompress":
		case "recompress":
			ledger.undone[decision.kind === "decompress" ? "add" : "delete"](decision.number);
			return ledger.compressions.get(decision.number)?.stubs.map(({ id }) => id) ?? [];
		case "nudge":
			ledger.unheeded.push({ ...now, level: decision.level });
			break;
		case "pin":
		case "unpin":
			ledger.pinned[decision.kind === "pin" ? "add" : "delete"](decision.id);
			return [decision.id];
		case "pin-all":
		case "unpin-all": {
			const change = decision.kind === "pin-all" ? "add" : "delete";
			if (decision.path) ledger.pinnedPaths[change](decision.path);
			for (const id of decision.ids) ledger.pinned[change](id);
			return decision.ids;
		}
		case "manual":
		case "power":
			ledger[decision.kind] = decision.on;
	}
	return edits.flatMap(({ covers }) => covers.ids);
}

function newestIn(ledger: Ledger, edits: readonly Edit[] | undefined, id: string, part: Part): Edit | undefined {
	return edits?.findLast(
		({ covers, dependsOn, cause }) =>
			covers.part === part &&
			!(dependsOn && ledger.undone.has(dependsOn.number)) &&
			(cause === "nudge" || part === "images" || !ledger.pinned.has(id)),
	);
}

/** The newest edit in force on one part of a message. A pin lifts neither a nudge nor the provider's limit on images. */
export function editOn<Covered extends Part>(ledger: Ledger, id: string, part: Covered): Edit<Covered> | undefined {
	const edit = newestIn(ledger, ledger.proposed?.get(id), id, part) ?? newestIn(ledger, ledger.edits.get(id), id, part);
	return edit as Edit<Covered> | undefined;
}

/** What stands in for a call's output. */
export function stubOf(ledger: Ledger, id: string): Edit<"output"> | undefined {
	return editOn(ledger, id, "output");
}

/** Drops the edits that may quote a message of this step, whose text another extension has taken back. */
export function forgetStep(ledger: Ledger, { reply, results }: Step, redacted: StoredMessage): void {
	const drop = (ids: readonly string[], quotes: (edit: Edit) => boolean): void => {
		for (const id of ids) ledger.edits.set(id, ledger.edits.get(id)?.filter((edit) => !quotes(edit)) ?? []);
	};
	const fold = editOn(ledger, reply.id, "steps");
	drop(fold?.covers.ids ?? [], (edit) => edit === fold);
	if (redacted !== reply) return;
	drop(
		results.map(({ id }) => id),
		({ cause }) => cause !== "nudge",
	);
	for (const { number, replyId } of ledger.compressions.values()) if (replyId === reply.id) ledger.undone.add(number);
}

/** Whether a compression covers the call, or did until the user undid it. */
export function wasCompressed(ledger: Ledger, id: string): boolean {
	return ledger.edits.get(id)?.some(({ dependsOn }) => dependsOn) ?? false;
}

export function activeCompressions(ledger: Ledger): Compression[] {
	return [...ledger.compressions.values()].filter(({ number }) => !ledger.undone.has(number));
}
