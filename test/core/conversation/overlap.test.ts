import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { holdsAllOf, shareHeld } from "../../../lib/core/conversation/overlap.ts";

const callWith = (text) => ({ output: [{ type: "text", text }] });
const linesOf = (text) => text.split("\n").flatMap((line) => line.trim() || []);
const count = (lines, wanted) => lines.filter((line) => line === wanted).length;

test("the quick ways to compare two outputs agree with counting their lines", async () => {
	const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n", "\r\n"), maxLength: 5 });
	const agrees = fc.property(text, text, text, (shared, more, other) => {
		const [held, shown] = [shared + more, shared + other];
		const lines = linesOf(shown);
		const expected = lines.length > 0 && lines.every((line) => count(linesOf(held), line) >= count(lines, line));
		assert.equal(holdsAllOf(callWith(held), callWith(shown)), expected);
		assert.equal(shareHeld(callWith(held), callWith(shown)) === 1, expected);
	});
	await fc.assert(agrees, { seed: 1, numRuns: 2000 });
});
