import assert from "node:assert/strict";
import { test } from "node:test";
import { sizeOf } from "../../../scripts/stage/server.ts";
import { assertWhole, clock, GONE, start } from "../../support/pi.ts";
import { compress, idle, read, say } from "../../support/steps.ts";

/** A small duplicate before much that stays: rewriting for it does not pay. */
const SMALL_GAIN = [read("a.ts"), read("a.ts"), read("big1.ts"), ...idle()];
const fiveMinutes = { promptCache: { short: 300 } };
/** An idle step, or the end of the turn once a stub has been sent. */
const untilStub = ({ text }) => (text.includes("[pruned by") ? say("Done.") : read("tiny.txt"));
const firstStub = (pi) => pi.requests.findIndex(({ text }) => text.includes("[pruned by"));

test("a prune that would not repay its rewrite waits, and each request begins with the one before", async (t) => {
	const pi = await start(t);
	await pi.turn(SMALL_GAIN, idle(15));
	await pi.turn();
	assert.equal(pi.rewrites, 0);
	assert.match((await pi.report()).pending.reason, /^waiting/);
});

test("immediate mode commits at once", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } } });
	assert.match((await pi.turn(SMALL_GAIN)).result(1), GONE);
});

test("it is committed when the cache has expired", async (t) => {
	const wait = clock(t);
	const pi = await start(t, { model: fiveMinutes });
	await pi.turn(SMALL_GAIN);
	wait(4);
	assertWhole((await pi.turn()).result(1), "a.ts");
	wait(6);
	assert.match((await pi.turn()).result(1), GONE);
});

test("a refresh by Pi's cache warming keeps the cache warm", async (t) => {
	const wait = clock(t);
	const pi = await start(t, { model: fiveMinutes });
	await pi.turn(SMALL_GAIN);
	wait(4);
	pi.session.sessionManager.appendUsage("cache_warm", "stage", "scripted", pi.session.messages.at(-1).usage);
	wait(4);
	assertWhole((await pi.turn()).result(1), "a.ts");
});

test("it is committed when the model changes", async (t) => {
	const pi = await start(t, { models: [{}, { id: "other" }] });
	await pi.turn(SMALL_GAIN);
	await pi.useModel("other");
	assert.match((await pi.turn()).result(1), GONE);
});

test("it is committed after a compaction", async (t) => {
	const pi = await start(t, { settings: { compaction: { keepRecentTokens: 15_000 } } });
	await pi.turn(read("big2.ts"));
	await pi.turn(read("b.ts"), SMALL_GAIN);
	await pi.session.compact();
	assert.match((await pi.turn()).text, /^r3 read a.ts$/m);
});

test("it rides along when a compression rewrites the same text", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(read("b.ts"), SMALL_GAIN, compress("r1", "r1"));
	assert.match(sent.result(2), GONE);
	assert.equal(pi.rewrites, 1);
});

test("dearer rewrites wait longer, and a model with no prices is pruned too", async (t) => {
	const when = async (cost) => {
		const pi = await start(t, { model: { cost: { output: 0, ...cost } } });
		await pi.turn(read("big1.ts"), read("big1.ts"), Array(55).fill(untilStub));
		return firstStub(pi);
	};
	const cheap = await when({ input: 3, cacheRead: 0.6, cacheWrite: 3 });
	const free = await when({ input: 0, cacheRead: 0, cacheWrite: 0 });
	const dear = await when({ input: 3, cacheRead: 0.1, cacheWrite: 3 });
	assert.ok(cheap > 0 && cheap < free && free < dear, `${cheap}, ${free}, ${dear}`);
});

test("a prefix cache keeps what lies before the change, so the same prune comes sooner", async (t) => {
	const when = async (wire) => {
		const pi = await start(t, { wire });
		await pi.turn(read("big1.ts"), read("a.ts"), read("a.ts"), Array(25).fill(untilStub));
		return firstStub(pi);
	};
	assert.ok((await when("completions")) > 0);
	assert.equal(await when("anthropic"), -1);
});

test("with Pi's compaction off, it is committed before the window is full", async (t) => {
	const model = { contextWindow: 56_000, cost: { input: 3, output: 15, cacheRead: 0.03, cacheWrite: 3.75 } };
	const pi = await start(t, { model, settings: { compaction: { enabled: false } } });
	await pi.turn(read("big1.ts"), read("big1.ts"), idle(), read("big2.ts"), read("a.ts"), read("b.ts"), read("c.ts"));
	assert.match(pi.last.result(1), GONE);
	assert.ok(pi.requests.every((request) => sizeOf(request) < 39_616));
});
