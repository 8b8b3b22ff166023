// What a release stored must open whole in every later one. The fixtures are never edited or written again.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./support/pi.ts";
import { call, cats, lines, read, recall } from "./support/steps.ts";

const fixture = (format, name) => join(import.meta.dirname, `fixtures/v${format}`, name);
const stored = (format, name) => JSON.parse(readFileSync(fixture(format, name), "utf8"));
/** The project's file in format 1 shrinks the protected window, which a project cannot do. */
const otherWarnings = (pi) => pi.warnings().filter((text) => !text.endsWith("may change: turnProtection.turns."));

async function openFixture(t, format) {
	const files = format === 1 ? { ".pi/dcp.json": readFileSync(fixture(1, "project-config.json")) } : {};
	const model = format === 3 ? { id: "claude-fable-5-2", reasoning: true } : { reasoning: format === 2 };
	const pi = await start(t, { files, models: [model, { id: "cheap" }] });
	const sessionFile = join(pi.home, "session.jsonl");
	cpSync(fixture(format, "home"), join(pi.home, ".pi-dcp"), { recursive: true });
	cpSync(fixture(format, "session.jsonl"), sessionFile);
	await pi.restart({ sessionFile });
	return pi;
}

/** The cache has expired since a fixture was made, so a new batch can be due, which would change the request. */
const restStrategies = (pi) => pi.dcp("set strategies.agedOutput.enabled false");

async function assertSentAsBefore(pi, format) {
	const before = stored(format, "sent.json");
	const texts = (await pi.turn()).blocks.flatMap(({ kind, text }) => (["tool", "system"].includes(kind) ? [] : text));
	assert.deepEqual(texts.slice(0, before.length), before);
}

test("a session in format 1 is sent exactly as it was, and its originals can be recalled", async (t) => {
	const pi = await openFixture(t, 1);
	await assertSentAsBefore(pi, 1);
	assert.ok((await pi.turn(recall({ id: "r6" }))).result(-1).startsWith(lines("log", 240)));
	assert.match(await pi.dcp("recompress"), /#2 manual sweep/);
	assert.match(await pi.dcp("manual status"), /is on/);
	assert.deepEqual(otherWarnings(pi), []);
});

test("a session in format 2 is sent exactly as it was, and its originals can be recalled", async (t) => {
	const pi = await openFixture(t, 2);
	await restStrategies(pi);
	await assertSentAsBefore(pi, 2);
	assert.ok((await pi.turn(recall({ id: "r1" }))).result(-1).startsWith(lines("one", 90)));
	assert.match(await pi.dcp("unpin all"), /later reads of six\.ts/);
	assert.deepEqual(otherWarnings(pi), []);
});

test("a session in format 2 loses nothing to a new compaction: its old digest, its note on a fold, its pins", async (t) => {
	const pi = await openFixture(t, 2);
	await pi.turn([1, 2, 3].map((nth) => call("write", { path: "new.ts", content: lines(`new${nth}`, 800) })));
	const pinned = JSON.parse(await pi.dcp("list --json pinned")).map(({ label }) => label);
	assert.match(await pi.dcp("compact"), /^pi-dcp compacted/);
	const { text } = await pi.turn();
	assert.equal(pi.last.count("[pi-dcp digest of the conversation"), 1);
	assert.equal(pi.last.count("[pi-dcp digest of your steps"), 0);
	for (const kept of ["read one.ts", "copy1.ts", "copy3.ts", "Each file holds numbered lines."])
		assert.ok(text.includes(kept), kept);
	assert.ok(pinned.length > 0);
	for (const label of pinned) assert.match(text, new RegExp(`has pinned.*\\n${label} .*\\n<result>`));
	assert.ok((await pi.turn(recall({ id: "r1" }))).result(-1).startsWith(lines("one", 90)));
	assert.deepEqual(otherWarnings(pi), []);
});

test("a session in format 3 is sent exactly as it was, with its pins and its thinking", async (t) => {
	const pi = await openFixture(t, 3);
	assert.ok(pi.entries().some(({ message }) => message?.api?.endsWith("+pi-dcp")));
	await assertSentAsBefore(pi, 3);
	assert.ok(pi.last.text.includes(lines("one", 30)) && pi.last.count("<image>") === 1);
	assert.equal(pi.last.of("thinking").at(-1).text, "That is all.");
	assert.equal((await pi.report()).limits.compaction, 20_000);
	assert.ok((await pi.turn(recall({ id: "r2" }))).result(-1).startsWith(lines("two", 90)));
	assert.match(await pi.dcp("unpin all"), /3 results, and later reads of one\.ts/);
	assert.deepEqual(otherWarnings(pi), []);
});

test("the note and the pins of a session in format 3 outlive a new compaction", async (t) => {
	const pi = await openFixture(t, 3);
	await pi.dcp('set summaries.model ""');
	await pi.turn(cats(2));
	const { text } = await pi.turn();
	assert.ok(pi.compactions().length > 1);
	for (const kept of ["Each file holds numbered lines.", lines("one", 30), lines("three", 30), "<image>"])
		assert.ok(text.includes(kept), kept);
});

test("a session in format 4 is sent exactly as it was, with what refusals have taught", async (t) => {
	const pi = await openFixture(t, 4);
	await restStrategies(pi);
	await assertSentAsBefore(pi, 4);
	assert.match(pi.last.of("result").at(-10).text, /^Successfully wrote.*\n\[pi-dcp digest of your steps/);
	assert.equal((await pi.report()).limits.compaction, 100_000 - 16_384);
	assert.deepEqual(otherWarnings(pi), []);
});

test("what hooks hid in a session in format 4 stays hidden without them", async (t) => {
	const pi = await openFixture(t, 4);
	assert.match((await pi.turn(recall({ id: "r1" }))).result(-1), /^USER=admin\nPASSWORD=hidden$/m);
	await pi.turn(cats(3));
	assert.match(await pi.dcp("compact"), /^pi-dcp compacted/);
	const { count } = await pi.turn();
	assert.deepEqual([count("hunter2"), count("Edit nothing.")], [0, 0]);
});

for (const format of [1, 2, 3, 4]) {
	test(`a home folder in format ${format} keeps its config, and its totals carry on`, async (t) => {
		const pi = await openFixture(t, format);
		const before = stored(format, "home/stats.json");
		assert.deepEqual(JSON.parse(await pi.dcp("stats --json")), before);
		assert.match(await pi.dcp("config"), /No problems/);
		await pi.turn(read("a.ts"));
		await pi.dcp("sweep 1");
		await pi.turn();
		const after = JSON.parse(pi.homeFile("stats.json"));
		assert.equal(after.compressionsApplied, before.compressionsApplied + 1);
		assert.equal(after.firstSeen, before.firstSeen);
		assert.deepEqual(JSON.parse(pi.homeFile("config.json")), stored(format, "home/config.json"));
		assert.deepEqual(otherWarnings(pi), []);
	});
}
