// What a release stored must open whole in every later one. The fixtures are never edited or written again.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "./support/pi.ts";
import { lines, recall } from "./support/steps.ts";

const fixture = (name) => join(import.meta.dirname, "fixtures/v1", name);
const stored = (name) => JSON.parse(readFileSync(fixture(name), "utf8"));

async function openFixture(t) {
	const pi = await start(t, { files: { ".pi/dcp.json": readFileSync(fixture("project-config.json")) } });
	const sessionFile = join(pi.home, "session.jsonl");
	cpSync(fixture("home"), join(pi.home, ".pi-dcp"), { recursive: true });
	cpSync(fixture("session.jsonl"), sessionFile);
	await pi.restart({ sessionFile });
	return pi;
}

test("a session in format 1 is sent exactly as it was, and its originals can be recalled", async (t) => {
	const pi = await openFixture(t);
	const before = stored("sent.json");
	const texts = (await pi.turn()).blocks.flatMap(({ kind, text }) => (["tool", "system"].includes(kind) ? [] : text));
	assert.deepEqual(texts.slice(0, before.length), before);
	assert.ok((await pi.turn(recall({ id: "r6" }))).result(-1).startsWith(lines("log", 240)));
	assert.match(await pi.dcp("recompress"), /#2 manual sweep/);
	assert.match(await pi.dcp("manual status"), /is on/);
	assert.deepEqual(pi.warnings(), []);
});

test("a home folder in format 1 keeps its config, and its totals carry on", async (t) => {
	const pi = await openFixture(t);
	const before = stored("home/stats.json");
	assert.deepEqual(JSON.parse(await pi.dcp("stats --json")), before);
	assert.match(await pi.dcp("config"), /No problems/);
	await pi.dcp("sweep 1");
	await pi.turn();
	const after = JSON.parse(pi.homeFile("stats.json"));
	assert.equal(after.compressionsApplied, before.compressionsApplied + 1);
	assert.equal(after.firstSeen, before.firstSeen);
	assert.deepEqual(JSON.parse(pi.homeFile("config.json")), stored("home/config.json"));
	assert.deepEqual(pi.warnings(), []);
});
