// What a command makes of words that are easy to type and mean something else than they seem to.
import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "../support/pi.ts";
import { cats, FILES, idle, read } from "../support/steps.ts";

const labelsIn = async (pi, filter) => JSON.parse(await pi.dcp(`list --json ${filter}`)).map(({ label }) => label);

for (const [line, answer] of [
	["set protectedFilePatterns a.ts b.ts", /^Put commas between the items/],
	['set protectedFilePatterns "my file.md"', /is now \["my file\.md"\]/],
	["pin all", /^all is no label, range or path/],
	["pin r1-", /^r1- is no label, range or path/],
	["pin a.ts,b.ts", /^Pinned r1 .*\nPinned r2 /],
	["pin c.ts", /^No result shows c\.ts yet\. Later reads of it are pinned\.$/],
	["recall r1 r2", /^Give one label, or a range/],
	["compact --help", /^\/dcp compact \[focus\]\nReplace old steps/],
	["sweep 1", /^Swept 1 result, about 2/],
]) {
	test(`/dcp ${line}`, async (t) => {
		const pi = await start(t);
		await pi.turn(read("a.ts"), read("b.ts"), idle(1));
		assert.match(await pi.dcp(line), answer);
	});
}

test("a command that fails halfway says what it has done", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"));
	await pi.dcp("prune r1");
	assert.match(await pi.dcp("restore r1 nosuch.ts"), /^Restored and pinned r1 .*\nNo result shows nosuch\.ts\.$/);
});

test("a label in a filter names one result, and several name them all", async (t) => {
	const pi = await start(t);
	await pi.turn(idle(12));
	assert.deepEqual(await labelsIn(pi, "r1"), ["r1"]);
	assert.deepEqual((await labelsIn(pi, "r1,r4-r5")).sort(), ["r1", "r4", "r5"]);
});

test("a pinned path is shown, and is unpinned however it is spelled", async (t) => {
	const pi = await start(t);
	await pi.dcp("pin ./b.ts");
	assert.match(await pi.dcp("context"), /^Pinned +reads of \.\/b\.ts$/m);
	await pi.dcp("unpin b.ts");
	assert.deepEqual((await pi.report()).pinnedPaths, []);
});

test("of a pinned file that is read again and again, one copy stays", async (t) => {
	const pi = await start(t);
	await pi.dcp("pin a.ts");
	await pi.turn(
		Array.from({ length: 5 }, () => read("a.ts")),
		idle(),
	);
	await pi.dcp("prune");
	assert.equal((await pi.turn()).count(FILES["a.ts"]), 1);
});

test("decompress refuses what would not fit", async (t) => {
	const pi = await start(t, { model: { contextWindow: 64_000 } });
	await pi.turn(cats(3));
	await pi.dcp("sweep");
	await pi.turn(cats(3, 4));
	assert.match(await pi.dcp("decompress 1"), /past the 48k at which the context is full/);
});

test("config names a compaction.at that is not used", async (t) => {
	const pi = await start(t, { config: { compaction: { at: "5%" } } });
	assert.match(await pi.dcp("config"), /compaction\.at 5% leaves .* It is not used\./);
});
