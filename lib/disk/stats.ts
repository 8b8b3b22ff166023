import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type TSchema, Type } from "typebox";
import { Value } from "typebox/value";
import { isSection, type Section } from "../core/config/file.ts";
import { added, emptyTally, type Stats, type Tally } from "../core/cost/stats.ts";
import { withLock } from "./lock.ts";
import { writeWhole } from "./whole-file.ts";

const VERSION = 1;
const Saving = Type.Object({ tokens: Type.Number(), dollars: Type.Optional(Type.Number()) });
const Bills = Type.Object({ paid: Type.Number(), paidAlone: Type.Number() });
const Savings = Type.Record(Type.String(), Saving);

function objectIn(text: string): Section | undefined {
	try {
		const value: unknown = JSON.parse(text);
		return isSection(value) ? value : undefined;
	} catch {
		return undefined;
	}
}

/** The counters come first in the file, so those of a torn one are usually whole. */
function countersIn(text: string): Section {
	const counters = [...text.matchAll(/"(\w+)":\s*(\d+),/g)].filter(([, key = ""]) => key in emptyTally());
	return Object.fromEntries(counters.map(([, key, value]) => [key, Number(value)]));
}

function shapeOf(key: string, empty: unknown): TSchema {
	if (typeof empty === "number") return Type.Number();
	return key === "net" ? Saving : Savings;
}

/** What can be trusted in the file. Keys that we do not know are kept as they are. */
function salvage(text: string): { stats: Stats; damaged: boolean } {
	const whole = objectIn(text);
	const stored = whole ?? countersIn(text);
	let damaged = whole === undefined;
	for (const [key, empty] of Object.entries(emptyTally())) {
		const value = stored[key];
		if (Value.Check(shapeOf(key, empty), value)) continue;
		if (value !== undefined) damaged = true;
		const isCountInQuotes = typeof empty === "number" && typeof value === "string" && /^\d+$/.test(value);
		stored[key] = isCountInQuotes ? Number(value) : empty;
	}
	for (const key of ["bill", "otherBill"]) {
		if (stored[key] === undefined || Value.Check(Bills, stored[key])) continue;
		damaged = true;
		delete stored[key];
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
