import assert from "node:assert/strict";
import { test } from "node:test";
import { textOf } from "../../../lib/core/base/messages.ts";
import { recall } from "../../../lib/core/tools/recall.ts";
import { RECALL_HOST } from "../../../lib/pi/tools/recall-tool.ts";
import { scripted, table } from "../../support/core.ts";

const recalled = ({ branch }, args) => textOf(recall(branch, RECALL_HOST, args).content);
const labelsIn = (text) => [...text.matchAll(/^--- (\w+)/gm)].map(([, label]) => label);
/** m1 is the user's, m2 and m3 hold r1 and r2, m4 is the user's, and m5 and m6 hold r3 and r4. */
const labelsOf = (id) => labelsIn(recalled(scripted().run(5).run(5).user().run(5).run(5), { id })).join(" ");

const SPELLINGS = [
	"r2-r3",
	"r2..r3",
	"r2 to r3",
	"r2–r3",
	"r2-3",
	"2-3",
	"[R2]-[R3]",
	"r3-r2",
	"m3-r3",
	"r2 - m5",
	"m3-5",
];
table("a range", [
	...SPELLINGS.map((id) => [`may be written ${id}`, () => labelsOf(id), "r2 m4 r3"]),
	["may reach past both ends", () => labelsOf("r0-r99"), "m1 r1 r2 m4 r3 r4"],
	["may be one step", () => labelsOf("m2-m2"), "r1"],
]);

test("a range that holds nothing says which labels there are", () => {
	assert.throws(() => labelsOf("r7-r9"), /Nothing lies in "r7-r9".*r1 to r4.*m1 to m6/);
	assert.throws(() => labelsOf("m9"), /No message has the label "m9".*m1 to m6/);
});

test("long texts are shortened alike and keep both ends, and short ones stay whole", () => {
	const session = scripted().step("bash", { command: "true" }, "short and whole", true);
	for (const size of [40_000, 90_000]) session.step("bash", { command: "make" }, `start ${"x".repeat(size)} end`);
	const text = recalled(session, { id: "r1-r3" });
	assert.ok(text.startsWith('--- r1 bash true, failed\n{"command":"true"}\nshort and whole\n'));
	const [second, third] = text.match(/^start x+\[cut by pi-dcp: \d+ characters; recall r[23]\]x+ end$/gm);
	assert.ok(second.length > 20_000 && Math.abs(second.length - third.length) < 10);
});

for (const [kind, output] of Object.entries({ wide: "😀汉".repeat(500), tall: "x\n".repeat(900) })) {
	test(`a long range of ${kind} results comes in replies within Pi's limits, which leave nothing out`, () => {
		const session = scripted();
		for (let step = 0; step < 300; step++) session.step("job", {}, output);
		const seen = [];
		for (let offset = 1; offset; ) {
			const text = recalled(session, { id: "r1-r300", offset });
			assert.ok(Buffer.byteLength(text) <= 50 * 1024 && text.split("\n").length <= 2000 && text.isWellFormed());
			seen.push(...labelsIn(text));
			offset = Number(/offset=(\d+)/.exec(text)?.[1]);
		}
		assert.deepEqual(
			seen,
			session.branch.conversation.calls.map(({ label }) => label),
		);
	});
}
