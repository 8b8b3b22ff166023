import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { EXTENSION } from "../../../scripts/stage/scratch.ts";
import { assertWhole, GONE, start } from "../../support/pi.ts";
import { bash, bulk, compress, FILES, idle, read, think, together } from "../../support/steps.ts";

const FABLE = { id: "claude-fable-5-2", reasoning: true };
/** The provider answers 400 when a thinking block's prefix has changed, and any 400 fails the test. */
const BOUND = { model: FABLE, binds: ({ payload }) => payload.model === FABLE.id };
const thinking = (steps) => steps.flat().map((step) => together(think(), step));
const WORK = thinking([read("a.ts"), read("a.ts"), read("b.ts"), idle()]);

test("no 400 through prunes, compressions, commands and restarts, and newer reasoning is kept", async (t) => {
	const pi = await start(t, BOUND);
	assert.equal((await pi.turn(WORK)).of("thinking").length, 13);
	await pi.dcp("prune");
	assert.equal((await pi.turn(thinking(idle(2)))).of("thinking").length, 2);
	await pi.turn(thinking([compress("r3", "r3"), idle(2)]));
	for (const line of [
		"decompress 1",
		"recompress 1",
		"restore r1",
		"sweep 2",
		"off",
		"on",
		"manual on",
		"manual off",
	]) {
		await pi.dcp(line);
		await pi.turn(thinking(idle(1)));
	}
	await pi.restart();
	await pi.turn(thinking([bulk(8), bash(`exit 1 # ${"x".repeat(900)}`), idle(40)]));
	assert.match(pi.last.text, /^r27 read big1.ts$/m);
});

test("no 400 when the model is switched away and back", async (t) => {
	const pi = await start(t, { ...BOUND, models: [FABLE, { id: "other", reasoning: true }] });
	await pi.turn(WORK);
	await pi.useModel("other");
	assert.match((await pi.turn(thinking(idle(1)))).result(1), GONE);
	await pi.useModel(FABLE.id);
	await pi.turn(thinking(idle(2)));
	assert.match(pi.last.result(1), GONE);
});

test("no 400 when pi-dcp is installed mid-session, or turned off for a run", async (t) => {
	const pi = await start(t, { ...BOUND, load: [] });
	await pi.turn(WORK);
	await pi.restart({ load: [EXTENSION] });
	assert.match((await pi.turn(thinking(idle(2)))).result(3), /\[r3\]$/);
	await pi.restart({ load: [EXTENSION], flags: { "no-dcp": true } });
	assert.equal((await pi.turn(thinking(idle(2)))).result(3), FILES["b.ts"]);
});

test("no 400 after a compaction or a move in the tree", async (t) => {
	const pi = await start(t, { ...BOUND, settings: { compaction: { keepRecentTokens: 3000 } } });
	await pi.turn(WORK);
	const early = pi.entries().at(-1).id;
	await pi.pruned(thinking([read("c.ts"), read("d.ts")]));
	await pi.session.compact();
	await pi.turn(thinking(idle(2)));
	await pi.session.navigateTree(early);
	assert.equal((await pi.turn(thinking(idle(1)))).of("thinking").length, 14);
});

test("where Pi lets the provider drop reasoning, or it is not bound, all of it is sent", async (t) => {
	for (const model of [
		{ ...FABLE, compat: { supportsMidConvoEffort: true } },
		{ id: "claude-sonnet-4-6", reasoning: true },
	]) {
		const pi = await start(t, { model });
		assert.equal((await pi.pruned(WORK)).of("thinking").length, 13);
	}
});

test("a model with bound reasoning waits longer within a turn, and commits when the next begins", async (t) => {
	const work = [bash("cat big1.ts"), bash("cat big1.ts"), ...idle(12)];
	assert.match((await (await start(t)).turn(work)).result(1), GONE);
	const pi = await start(t, BOUND);
	assertWhole((await pi.turn(work)).result(1), "big1.ts");
	assert.match((await pi.turn()).result(1), GONE);
});

test("no 400 when one of our entries can no longer be read, and later reasoning is kept", async (t) => {
	const pi = await start(t, BOUND);
	await pi.pruned(WORK);
	await pi.turn(thinking(idle(2)));
	const { sessionFile } = pi.session;
	writeFileSync(sessionFile, readFileSync(sessionFile, "utf8").replace(/"v":\d+(?=,"kind":"batch")/, '"v":99'));
	await pi.restart();
	await pi.turn(thinking(idle(3)));
	await pi.restart();
	assert.equal((await pi.turn()).of("thinking").length, 3);
});

test("no 400 when thinking is turned off on a route where the provider did the dropping", async (t) => {
	const model = { ...FABLE, compat: { supportsMidConvoEffort: true } };
	const pi = await start(t, { model, binds: ({ payload }) => !JSON.stringify(payload).includes("drop_block") });
	await pi.pruned(WORK);
	assert.equal((await pi.turn(thinking(idle(2)))).of("thinking").length, 15);
	pi.session.setThinkingLevel("off");
	assert.equal((await pi.turn()).of("thinking").length, 0);
});

test("a command given while we are off keeps the prefix", async (t) => {
	const pi = await start(t, BOUND);
	await pi.turn(WORK);
	await pi.dcp("off");
	await pi.turn(thinking(idle(3)));
	await pi.restart();
	await pi.dcp("manual on");
	assert.equal((await pi.turn()).rewrite, false);
});
