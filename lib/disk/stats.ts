import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Type } from "typebox";
import { Value } from "typebox/value";
import { added, emptyTally, type Stats, type Tally } from "../core/cost/stats.ts";
import { withLock } from "./lock.ts";
import { writeWhole } from "./whole-file.ts";

const VERSION = 1;
const Saving = Type.Object({ tokens: Type.Number(), dollars: Type.Optional(Type.Number()) });
const Savings = Type.Record(Type.String(), Saving);

/** What can be trusted in the file. Keys that we do not know are kept as they are. */
function salvage(text: string): { stats: Stats; damaged: boolean } {
	let stored: Record<string, unknown>;
	let damaged = false;
	try {
		stored = JSON.parse(text);
		if (stored.constructor !== Object) throw new Error("not an object");
	} catch {
		// The counters come first in the file, so those of a torn one are usually whole.
		const counters = [...text.matchAll(/"(\w+)":\s*(\d+),/g)].filter(([, key = ""]) => key in emptyTally());
		stored = Object.fromEntries(counters.map(([, key, value]) => [key, Number(value)]));
		damaged = true;
	}
	for (const [key, empty] of Object.entries(emptyTally())) {
		const value = stored[key];
		const shape = typeof empty === "number" ? Type.Number() : key === "net" ? Saving : Savings;
		if (Value.Check(shape, value)) continue;
		damaged ||= value !== undefined;
		stored[key] = typeof empty === "number" && typeof value === "string" && /^\d+$/.test(value) ? Number(value) : empty;
	}
	return { stats: stored as unknown as Stats, damaged };
}

export function readStats(dir: string): { stats: Stats; damaged: boolean } {
	const path = join(dir, "stats.json");
	return salvage(existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : "{}");
}

/** Adds to the lifetime totals, unless another process is doing so just now. Says whether it did. */
export function addStats(dir: string, amount: Tally, onSetAside: (path: string) => void): boolean {
	const path = join(dir, "stats.json");
	return withLock(join(dir, "stats.lock"), () => {
		const { stats, damaged } = readStats(dir);
		const now = Date.now();
		if (damaged) {
			const aside = `${path}.damaged-${now}-${process.pid}`;
			writeWhole(aside, readFileSync(path));
			onSetAside(aside);
		}
		const dates = { firstSeen: stats.firstSeen ?? now, lastUpdated: now };
		const next = { version: VERSION, ...added<Stats>(stats, amount), ...dates };
		writeWhole(path, `${JSON.stringify(next, null, 2)}\n`);
	});
}
