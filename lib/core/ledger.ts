import type { Cause, Compression, Decision, Nudge, Setup } from "./decision.ts";
import type { Moment } from "./history.ts";
import type { Args } from "./messages.ts";

export interface Stub {
	readonly by: Cause;
	readonly text: string;
}

/** All decisions on a branch, folded. Keys are session entry ids. */
export interface Ledger {
	setup: Setup | undefined;
	/** What `/dcp manual` and `/dcp on|off` last said. Until then the config decides. */
	manual: boolean | undefined;
	power: boolean | undefined;
	readonly stubs: Map<string, Stub>;
	readonly inputs: Map<string, Args>;
	readonly notes: Map<string, string>;
	readonly pinned: Set<string>;
	readonly compressions: Map<number, Compression>;
	readonly undone: Set<number>;
	/** For each call, the compressions that cover it, oldest first. */
	readonly covers: Map<string, { number: number; stub: Stub }[]>;
	/** The result that ends the settled history, and carries our cache mark. */
	mark: string | undefined;
	/** Nudges since the last compression. */
	unheeded: (Moment & Pick<Nudge, "level">)[];
	lastCompression: Moment | undefined;
}

export function emptyLedger(): Ledger {
	return {
		setup: undefined,
		manual: undefined,
		power: undefined,
		stubs: new Map(),
		inputs: new Map(),
		notes: new Map(),
		pinned: new Set(),
		compressions: new Map(),
		undone: new Set(),
		covers: new Map(),
		mark: undefined,
		unheeded: [],
		lastCompression: undefined,
	};
}

/** Folds one decision in. Returns the calls whose text, already sent, it changes. */
export function fold(ledger: Ledger, decision: Decision, now: Moment): string[] | "all" {
	switch (decision.kind) {
		case "setup":
			ledger.setup = decision;
			return "all";
		case "batch":
			for (const prune of decision.prunes) {
				if (prune.by === "failed") ledger.inputs.set(prune.id, prune.args as Args);
				else ledger.stubs.set(prune.id, prune);
			}
			ledger.mark = decision.mark;
			return decision.prunes.map(({ id }) => id);
		case "compression":
			ledger.compressions.set(decision.number, decision);
			for (const { id, text } of decision.stubs) {
				const cover = { number: decision.number, stub: { by: "compression" as const, text } };
				ledger.covers.set(id, [...(ledger.covers.get(id) ?? []), cover]);
			}
			ledger.unheeded = [];
			ledger.lastCompression = now;
			return decision.stubs.map(({ id }) => id);
		case "decompress":
		case "recompress":
			ledger.undone[decision.kind === "decompress" ? "add" : "delete"](decision.number);
			return ledger.compressions.get(decision.number)?.stubs.map(({ id }) => id) ?? [];
		case "nudge":
			ledger.notes.set(decision.id, decision.text);
			ledger.unheeded.push({ ...now, level: decision.level });
			return [];
		case "pin":
		case "unpin": {
			const wasPruned = isPruned(ledger, decision.id);
			ledger.pinned[decision.kind === "pin" ? "add" : "delete"](decision.id);
			return wasPruned === isPruned(ledger, decision.id) ? [] : [decision.id];
		}
		case "manual":
		case "power":
			ledger[decision.kind] = decision.on;
			return [];
	}
}

/** What stands in for a call's output: the newest compression in force, or else a strategy's stub. */
export function stubOf(ledger: Ledger, id: string): Stub | undefined {
	if (ledger.pinned.has(id)) return undefined;
	return ledger.covers.get(id)?.findLast(({ number }) => !ledger.undone.has(number))?.stub ?? ledger.stubs.get(id);
}

export function cutInputOf(ledger: Ledger, id: string): Args | undefined {
	return ledger.pinned.has(id) ? undefined : ledger.inputs.get(id);
}

export function isPruned(ledger: Ledger, id: string): boolean {
	return stubOf(ledger, id) !== undefined || cutInputOf(ledger, id) !== undefined;
}

export function activeCompressions(ledger: Ledger): Compression[] {
	return [...ledger.compressions.values()].filter(({ number }) => !ledger.undone.has(number));
}

export function hasEverPruned(ledger: Ledger): boolean {
	return ledger.stubs.size + ledger.inputs.size + ledger.compressions.size > 0;
}
