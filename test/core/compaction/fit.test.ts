import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { wordsOf } from "../../../lib/core/base/prose.ts";
import { bothEnds, shorten } from "../../../lib/core/base/shorten.ts";
import { textTokens } from "../../../lib/core/base/tokens.ts";
import { fit } from "../../../lib/core/compaction/fit.ts";
import { focusOf } from "../../../lib/core/compaction/focus.ts";
import { excerptOf, proseOf, SOURCES } from "../../../lib/core/compaction/piece.ts";
import { table } from "../../support/core.ts";

const words = (count, word = "word") => Array.from({ length: count }, () => word).join(" ");
const piece = (at, source, text) => ({
	at,
	label: `r${at}`,
	heading: excerptOf("", source, 0),
	excerpts: proseOf(text, source),
	isWhole: true,
	print: (quoted) => quoted,
});
/** Lines of 40 characters, whose words no other line has. */
const novel = (name, count = 1) =>
	Array.from({ length: count }, (_, at) =>
		["a", "b", "c", "d"].map((end) => `${name}${at}${end}`.padEnd(9, "x")).join(" "),
	).join("\n");
const [A, B, C] = ["a", "b", "c"].map((name) => novel(name));
const fitted = (room, ...given) =>
	fit(
		given.map(([source, text], at) => piece(at + 1, source, text)),
		room,
	);
const ROUTINE = Array.from({ length: 9 }, (_, at) => ["model", `Now I will look at the next file, number ${at}.`]);

table("fit", [
	["with room, all is whole and in order", () => fitted(99, ["model", A], ["user", B]), `${A}\n${B}`],
	["the user outranks the model", () => fitted(12, ["user", A], ["model", B]), A],
	["and the model an output", () => fitted(12, ["model", A], ["output", B]), A],
	["of equals, the oldest goes first", () => fit([piece(1, "model", A), piece(900, "model", B)], 12), B],
	["a text is said once, where it came last", () => fitted(99, ["model", A], ["model", B], ["model", A]), `${B}\n${A}`],
	["rare words outrank common ones", () => fitted(16, ["model", A], ...ROUTINE), `${A}\n[… r2-r10]`],
	[
		"words that are printed count for less",
		() => fitted(22, ["model", A], ["model", `${B}.`], ["user", B], ["output", `${A} ${C}`]),
		`${A}\n${B}`,
	],
	[
		"an item brings its lead-in, and a mark stands for the rest",
		() => fit([piece(1, "model", `Rejected:\n- ${A}\n- ${B}\n- ${C}`)], 36, focusOf([A])),
		`Rejected:\n- ${A}\n…`,
	],
	["with no room, only the gap is left", () => fitted(0, ...ROUTINE), "[… r1-r9]"],
]);

test("fit gives one piece about half of the room at most", () => {
	const text = fitted(1000, ["task", novel("a", 500)], ["result", novel("b", 30)]);
	assert.equal(text.match(/^b\d+a/gm).length, 30);
	assert.equal(text.match(/^a\d+a/gm).length, 55);
});

test("fit prints no more of a piece than its source allows, whatever the room", () => {
	const printed = fitted(100_000, ["user", novel("a", 1000)]).match(/^a\d+a/gm).length;
	assert.equal(printed, SOURCES.user.most / 40);
});

test("fit keeps to its room, and uses most of it where there is more to say", async () => {
	const source = fc.constantFrom("user", "record", "model", "document", "result", "edit");
	const pieces = fc.array(fc.tuple(source, fc.integer({ min: 10, max: 40 })), { minLength: 60, maxLength: 100 });
	const holds = (given, room) => {
		const used = textTokens(fitted(room, ...given.map(([kind, count], at) => [kind, novel(`p${at}_`, count)])));
		assert.ok(used <= room && used > 0.9 * room, `${used} of ${room}`);
	};
	await fc.assert(fc.property(pieces, fc.integer({ min: 1000, max: 5000 }), holds), { seed: 1, numRuns: 20 });
});

test("the excerpts of a text are that text", async () => {
	const parts = [
		"Ein Satz, der lang genug ist. ",
		"短い文です。これも文です。",
		"\n",
		"\n\n",
		"```\n",
		"}\n",
		"- ",
		"# ",
		" ",
		"😀",
		"x".repeat(300),
	];
	const holds = (given) => {
		const text = given.join("").trim();
		assert.equal(
			proseOf(text, "model")
				.map((excerpt) => excerpt.text)
				.join(""),
			text,
		);
	};
	await fc.assert(fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 30 }), holds), {
		seed: 1,
		numRuns: 500,
	});
});

table("words", [
	["with spaces", () => wordsOf("Größe of get_id() is v1.2.3."), ["größe", "of", "get_id", "is", "v1.2.3"]],
	["without", () => wordsOf("缓存过期，TTL"), ["缓存", "存过", "过期", "ttl"]],
]);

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
