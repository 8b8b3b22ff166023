import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../../../scripts/stage/scratch.ts";
import { start } from "../../support/pi.ts";
import { bash, bulk, cats, compress, FILES, idle } from "../../support/steps.ts";

const prompt = (name) => readFileSync(join(ROOT, `prompts/${name}-nudge.md`), "utf8").trim();
/** With old output left alone, there is something to compress. */
const config = (compress = {}, more = {}) => ({ strategies: { agedOutput: { enabled: false } }, compress, ...more });
const nudgedAt = ({ requests }) =>
	requests.flatMap((request, at) =>
		at > 0 && request.count("[pi-dcp] ") > requests[at - 1].count("[pi-dcp] ") ? [at] : [],
	);

test("on the default config a nudge comes mid-run, names a span that works, and stays where it was sent", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(cats(8), idle(6));
	const [first] = nudgedAt(pi);
	const carrier = pi.requests[first].result(-1);
	assert.equal(sent.result(first), carrier);
	assert.equal(pi.requests.length, 15);
	assert.deepEqual(sent.of("system"), pi.requests[0].of("system"));
	const [, from, to] = /Worth compressing: (r\d+) to (r\d+)/.exec(carrier);
	assert.match((await pi.turn(compress(from, to))).result(-1), /^Compression #1/);
});

for (const [level, settings, work] of [
	["strong", {}, cats(3)],
	["soft", { nudgeForce: "soft" }, cats(3)],
	["hard", { maxContextLimit: 32_000 }, cats(3)],
	["iteration", {}, cats(1)],
]) {
	test(`the ${level} nudge`, async (t) => {
		const pi = await start(t, { config: config(settings) });
		const sent = await pi.turn(work, idle(11));
		assert.ok(sent.text.includes(`[pi-dcp] ${prompt(level)}`));
		assert.equal(pi.rewrites, 0);
	});
}

for (const [when, options, work = cats(8)] of [
	["in manual mode", { config: config({}, { manualMode: { enabled: true } }) }],
	["when compress is denied", { config: config({ permission: "deny" }) }],
	["when --tools removes compress", { config: config(), tools: ["read", "bash"] }],
	["when all is protected", { config: config({ protectedTools: ["bash"] }) }],
	["when the iteration threshold is 0", { config: config({ iterationNudgeThreshold: 0 }) }, cats(1)],
	[
		"when obeying would not repay its rewrite",
		{ config: config({ protectedTools: ["read"] }) },
		[bash("cat a.ts b.ts"), ...bulk(4)],
	],
]) {
	test(`there is no nudge ${when}`, async (t) => {
		const pi = await start(t, options);
		await pi.turn(work, idle(15));
		assert.deepEqual(nudgedAt(pi), []);
	});
}

test("each ignored nudge doubles the wait, and a turn holds at most four", async (t) => {
	const pi = await start(t, { config: config() });
	await pi.turn(cats(8), idle(70));
	assert.deepEqual(nudgedAt(pi), [11, 14, 20, 32]);
});

test("soft and strong nudges wait for both turns and requests", async (t) => {
	const gap = async (settings) => {
		const pi = await start(t, { config: config(settings) });
		await pi.turn(cats(3), idle(10));
		for (let turn = 0; turn < 9; turn++) await pi.turn();
		const [first, second] = nudgedAt(pi);
		return second - first;
	};
	const quiet = { iterationNudgeThreshold: 0 };
	assert.ok((await gap({ ...quiet, nudgeEveryTurns: 5 })) >= 5);
	assert.equal(await gap({ ...quiet, nudgeEveryTurns: 1, nudgeFrequency: 8 }), 8);
});

test("three refusals end the nudges of a turn", async (t) => {
	const pi = await start(t, { config: config() });
	const wrong = compress("r98", "r99");
	await pi.turn(cats(8), idle(3), wrong, wrong, wrong, idle(40));
	assert.deepEqual(nudgedAt(pi), [11]);
});

test("with summaryBuffer, summaries do not count toward the ceiling", async (t) => {
	const isHard = async (summaryBuffer) => {
		const pi = await start(t, { config: config({ summaryBuffer, minContextLimit: 15_000, maxContextLimit: 20_000 }) });
		await pi.turn(
			cats(2),
			bash("cat a.ts b.ts c.ts"),
			idle(),
			compress("r1", "r2", { summary: FILES["big9.ts"] + FILES["d.ts"] }),
		);
		const before = pi.last.count(prompt("hard"));
		return (await pi.turn(idle(5))).count(prompt("hard")) > before;
	};
	assert.deepEqual([await isHard(true), await isHard(false)], [false, true]);
});

test("overrides replace the prompts only with customPrompts", async (t) => {
	const home = {
		"prompts/overrides/strong-nudge.md": "\ufeffTidy up.\r\n",
		"prompts/overrides/compress-range.md": "Squeeze.",
	};
	for (const customPrompts of [true, false]) {
		const pi = await start(t, { home, config: config({}, { experimental: { customPrompts } }) });
		const { text } = await pi.turn(cats(3), idle(11));
		assert.deepEqual(
			[text.includes("[pi-dcp] Tidy up.\nWorth"), text.includes('"Squeeze."')],
			[customPrompts, customPrompts],
		);
	}
});

test("above the ceiling, a small span gets a nudge only if no strategy is about to prune it", async (t) => {
	const nudges = async (options) => {
		const pi = await start(t, options);
		await pi.turn(cats(8), idle(4));
		return nudgedAt(pi);
	};
	assert.deepEqual(await nudges({}), []);
	assert.deepEqual(await nudges({ config: { strategies: { agedOutput: { protectedTools: ["bash"] } } } }), [11]);
	assert.deepEqual(await nudges({ config: { strategies: { agedOutput: { steps: 100 } } } }), [11]);
});

test("a compression forgives the nudges that were ignored before it", async (t) => {
	const pi = await start(t, { config: config({ maxContextLimit: 40_000 }) });
	await pi.turn(cats(8), idle(14), compress("r1", "r1"), idle(4));
	assert.deepEqual(nudgedAt(pi), [11, 14, 20, 26]);
});

test("/dcp context shows the nudges that were sent", async (t) => {
	const pi = await start(t, { config: config() });
	await pi.turn(cats(3), idle(11));
	assert.match(await pi.dcp("context"), /Nudges +1 sent, the last: \[pi-dcp\] The context is large/);
});
