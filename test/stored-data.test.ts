// What a release stored must open whole in every later one. The fixtures are never edited or written again.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./support/pi.ts";
import { lines, read, recall } from "./support/steps.ts";

const fixture = (format, name) => join(import.meta.dirname, `fixtures/v${format}`, name);
const stored = (format, name) => JSON.parse(readFileSync(fixture(format, name), "utf8"));
/** The project's file in format 1 shrinks the protected window, which a project cannot do. */
const otherWarnings = (pi) => pi.warnings().filter((text) => !text.endsWith("may change: turnProtection.turns."));

async function openFixture(t, format) {
	const files = format === 1 ? { ".pi/dcp.json": readFileSync(fixture(1, "project-config.json")) } : {};
	const pi = await start(t, { files, models: [{ reasoning: format > 1 }, { id: "cheap" }] });
	const sessionFile = join(pi.home, "session.jsonl");
	cpSync(fixture(format, "home"), join(pi.home, ".pi-dcp"), { recursive: true });
	cpSync(fixture(format, "session.jsonl"), sessionFile);
	await pi.restart({ sessionFile });
	return pi;
}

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
	// A batch that is due by now would change the request, so the strategies rest.
	await pi.dcp("set strategies.agedOutput.enabled false");
	await assertSentAsBefore(pi, 2);
	assert.ok((await pi.turn(recall({ id: "r1" }))).result(-1).startsWith(lines("one", 90)));
	assert.match(await pi.dcp("unpin all"), /later reads of six\.ts/);
	assert.deepEqual(otherWarnings(pi), []);
});

for (const format of [1, 2]) {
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
