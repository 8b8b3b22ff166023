import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { bothEnds, shorten } from "../../../lib/core/base/shorten.ts";
import { textTokens } from "../../../lib/core/base/tokens.ts";
import { fit } from "../../../lib/core/compaction/fit.ts";
import { table } from "../../support/core.ts";

const words = (count, word = "word") => Array.from({ length: count }, () => word).join(" ");
const piece = (at, rank, chars = 400, more = {}) => ({
	at,
	rank,
	label: `r${at}`,
	text: (length) => `<${at}>`.padEnd(Math.min(chars, length), "x"),
	...more,
});
/** Each line as the number of its piece, or as the mark of a gap. */
const kept = (pieces, room) =>
	fit(pieces, room)
		.split("\n")
		.map((line) => Number(/^<(\d+)>/.exec(line)?.[1] ?? Number.NaN) || line);
const lengths = (pieces, room) =>
	fit(pieces, room)
		.split("\n")
		.map(({ length }) => length);
const looks = (from, count) => Array.from({ length: count }, (_, at) => piece(from + at, "look", 60));
const read = piece(1, "look", 60);

table("fit", [
	["with room, all is whole", () => lengths([piece(1, "request"), piece(2, "look", 60)], 1000), [400, 60]],
	["pieces come in order, not by rank", () => kept([piece(2, "task"), piece(1, "remark")], 1000), [1, 2]],
	[
		"all are shortened before one is dropped",
		() =>
			kept(
				[1, 2, 3].map((at) => piece(at, "finding")),
				150,
			),
		[1, 2, 3],
	],
	[
		"a short text stays whole while a long one is cut",
		() => lengths([piece(1, "finding", 100), piece(2, "finding", 5000)], 200).map((length) => length === 100),
		[true, false],
	],
	[
		"a finding outranks reads, and each gap names what it hides",
		() => kept([...looks(1, 100), piece(101, "finding"), ...looks(102, 125)], 58),
		["[… r1-r100]", 101, "[… r102-r226]"],
	],
	[
		"a gap names each kind of label",
		() => kept([piece(1, "remark", 400, { label: "m4" }), ...looks(2, 3), piece(5, "task")], 90),
		["[… m4, r2-r4]", 5],
	],
	["a request outranks an answer", () => kept([piece(1, "request"), piece(2, "answer")], 80), [1, "[… r2]"]],
	["of equals, the oldest goes first", () => kept([piece(1, "finding"), piece(900, "finding")], 60), ["[… r1]", 900]],
	["a piece brings what it needs", () => kept([read, piece(2, "request", 400, { needs: [read] })], 100), [1, 2]],
	["with no room, only the gap is left", () => kept([piece(1, "task"), piece(2, "todo")], 0), ["[… r1-r2]"]],
]);

test("fit keeps to its room, and uses most of it where there is more to say", () => {
	const rank = fc.constantFrom("request", "record", "answer", "finding", "remark", "command", "change");
	const pieces = fc.array(fc.tuple(rank, fc.integer({ min: 400, max: 3000 })), { minLength: 60, maxLength: 200 });
	const holds = (given, room) => {
		const all = given.map(([kind, chars], at) => piece(at + 1, kind, chars));
		const used = textTokens(fit(all, room));
		assert.ok(used <= room && used > 0.7 * room, `${used} of ${room}`);
	};
	fc.assert(fc.property(pieces, fc.integer({ min: 1000, max: 5000 }), holds), { seed: 1, numRuns: 60 });
});

const PASTE = words(2000, "log");
const around = (paste) => shorten(`Why is this slow?\n\n${paste}\n\nDo not restart it.`, 600, "[…]");
const AROUND = /^Why is this slow\?\n\n(?:```\n)?log log [^[]*\[…\][^[]* log\n(?:```\n)?\nDo not restart it\.$/;

table("shorten", [
	["a text that fits is unchanged", () => shorten("a b c", 5, "[…]"), "a b c"],
	[
		"a cut falls between words",
		() => bothEnds(words(100), 50, "[…]"),
		"word word word word word word […] word word word word",
	],
	["and never within a character", () => bothEnds("😀".repeat(100), 51, "…").isWellFormed(), true],
	["the sentences around a paste stay", () => AROUND.test(around(PASTE)), true],
	["also around a block of code", () => AROUND.test(around(`\`\`\`\n${PASTE}\n\n${PASTE}\n\`\`\``)), true],
	[
		"a sentence between two pastes stays",
		() =>
			shorten(`${PASTE}\n\nAnd this is the good run.\n\n${PASTE}`, 800, "[…]").includes(
				"\nAnd this is the good run.\n",
			),
		true,
	],
	[
		"of many paragraphs, the first and the last stay",
		() => /^First\.[^[]*\[…\][^[]*Last\?$/.test(shorten(`First.\n\n${"A step.\n\n".repeat(500)}Last?`, 300, "[…]")),
		true,
	],
]);
