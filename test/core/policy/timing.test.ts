import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION } from "../../../scripts/stage/scratch.ts";
import { sizeOf } from "../../../scripts/stage/server.ts";
import { assertWhole, clock, GONE, start } from "../../support/pi.ts";
import { bulk, call, compress, FILES, idle, read } from "../../support/steps.ts";

/** A small duplicate before much that stays: rewriting for it does not pay. */
const SMALL_GAIN = [read("a.ts"), read("a.ts"), read("big1.ts"), ...idle()];
const fiveMinutes = { promptCache: { short: 300 } };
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

test("an undeclared lifetime is taken to be long, until a pause has emptied the cache", async (t) => {
	const wait = clock(t);
	const pi = await start(t, { wire: "completions" });
	await pi.turn(SMALL_GAIN);
	wait(10);
	assertWhole((await pi.turn()).result(1), "a.ts");
	wait(10);
	assert.match((await pi.turn()).result(1), GONE);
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
	assert.match((await pi.turn()).text, /r3 read a.ts: ok/);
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
		await pi.turn(read("big1.ts"), read("big1.ts"), idle(55));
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
		await pi.turn(read("big1.ts"), read("a.ts"), read("a.ts"), idle(25));
		return firstStub(pi);
	};
	assert.ok((await when("completions")) > 0);
	assert.equal(await when("anthropic"), -1);
});

const DEAR = { input: 3, output: 15, cacheRead: 0.03, cacheWrite: 3.75 };
const LINES = {
	"Pi would compact": { contextWindow: 56_000, cost: DEAR },
	"a dearer tier begins": { cost: { ...DEAR, tiers: [{ ...DEAR, input: 6, inputTokensAbove: 40_000 }] } },
};
for (const [line, model] of Object.entries(LINES)) {
	test(`it is committed before ${line}`, async (t) => {
		const pi = await start(t, { model });
		await pi.turn(read("big1.ts"), read("big1.ts"), idle(), read("big2.ts"), read("a.ts"), read("b.ts"), read("c.ts"));
		assert.match(pi.last.result(1), GONE);
		assert.ok(pi.requests.every((request) => sizeOf(request) < 39_616));
	});

	test(`it waits if it would not get clear of the line where ${line}`, async (t) => {
		const pi = await start(t, { model });
		const small = read("a.ts", { limit: 20 });
		await pi.turn(small, small, idle(), bulk(), read("b.ts"));
		assert.ok(sizeOf(pi.last) > 37_000);
		assert.equal(pi.rewrites, 0);
	});
}

const TWO_BATCHES = async (pi) => {
	await pi.pruned(call("write", { path: "new.ts", content: FILES["big9.ts"] }), bulk(), idle(16));
	return pi.pruned(read("big4.ts"), idle(16));
};

test("our cache mark saves the settled history from the next rewrite", async (t) => {
	const sent = await TWO_BATCHES(await start(t));
	assert.ok(sent.rewrite && sent.usage.cacheRead > 10_000, `${sent.usage.cacheRead} tokens read`);
});

test("no fifth mark is sent, whether a neighbour adds the fourth before or after us", async (t) => {
	const home = {
		"fourth.ts": `export default (pi) => pi.on("before_provider_request", ({ payload }) => { payload.tools[0].cache_control = { type: "ephemeral" }; });`,
	};
	for (const load of [
		["../.pi-dcp/fourth.ts", EXTENSION],
		[EXTENSION, "../.pi-dcp/fourth.ts"],
	]) {
		const sent = await TWO_BATCHES(await start(t, { home, load }));
		assert.equal(sent.blocks.filter(({ marked }) => marked).length, 4);
	}
});

test("once the provider has refused the marks, ours is left out", async (t) => {
	const pi = await start(t);
	const marks = ({ blocks }) => blocks.filter(({ marked }) => marked).length;
	assert.equal(marks(await TWO_BATCHES(pi)), 4);
	await pi.turn({ status: 400, message: "A maximum of 4 blocks with cache_control may be provided." });
	assert.equal(marks(await pi.turn()), 3);
});
