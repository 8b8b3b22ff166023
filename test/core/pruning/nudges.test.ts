import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { plan } from "../../../lib/core/pruning/plan.ts";
import { ROOT } from "../../../scripts/stage/scratch.ts";
import { scripted, stepsUntil, table } from "../../support/core.ts";
import { GONE, start } from "../../support/pi.ts";
import { bash, cats, compress, FILES, idle } from "../../support/steps.ts";

const prompt = (name) => readFileSync(join(ROOT, `prompts/${name}-nudge.md`), "utf8").trim();
/** With old output left alone, there is something to compress. */
const config = (compress = {}, more = {}) => ({ strategies: { agedOutput: { enabled: false } }, compress, ...more });
const nudging = (...settings) => scripted({ config: config(...settings) });
const level = (session) => plan(session.input())?.level;
/** The steps, of a hundred, at which a model that never compresses is nudged. */
function ignoring(session, between = () => session.idle(1)) {
	const steps = [];
	for (let step = 0; step < 100; step++, between(session)) {
		const note = plan(session.input());
		if (note) session.decide(note);
		if (note) steps.push(step);
	}
	return steps;
}
function refused(times) {
	const session = nudging().run(80_000);
	for (let done = 0; done < times; done++) session.step("compress", {}, 1);
	return session.idle(20);
}
/** Old output goes, but later than it leaves the protected window. */
const waitingToAge = () => scripted({ config: { strategies: { agedOutput: { steps: 50 } } } });
const report = (tokens) => scripted().step("subagent", { task: "survey" }, tokens);
const untilNudged = (session) => stepsUntil(session, level);
const OVER = { minContextLimit: 0, maxContextLimit: 100 };
const nextTurn = (session) => session.idle(1).user();
const compressed = (session) => session.decide({ kind: "compression", number: 1, topic: "t", summary: "", stubs: [] });

table("nudges", [
	["below the floor, only a long run draws one", () => level(nudging().run(29_000).idle(10)), "iteration"],
	["not with a threshold of 0", () => level(nudging({ iterationNudgeThreshold: 0 }).run(29_000).idle(10)), undefined],
	["above the floor, the strong one", () => level(nudging().run(30_000).idle(10)), "strong"],
	["or the soft one", () => level(nudging({ nudgeForce: "soft" }).run(30_000).idle(10)), "soft"],
	["below the ceiling still", () => level(nudging().run(69_000).idle(10)), "strong"],
	["above it, the hard one", () => level(nudging().run(70_000).idle(10)), "hard"],
	["a span of 1,999 tokens is not worth one", () => level(nudging(OVER).run(1999).idle(10)), undefined],
	["one of 2,000 is", () => level(nudging(OVER).run(2000).idle(10)), "hard"],
	["however small a part of the request it is", () => level(nudging(OVER).idle(1, 60_000).run(2000).idle(10)), "hard"],
	["what ages by itself draws none", () => level(waitingToAge().run(80_000).idle(10)), undefined],
	["a report, which never ages, draws one once keeping it has cost a summary", () => untilNudged(report(20_000)), 9],
	["a small one takes far longer", () => untilNudged(report(2500)), 29],
	["and so does one before much that would be rewritten", () => untilNudged(report(20_000).idle(1, 60_000)), 46],
	["hard ones come at nudgeFrequency, four in a turn", () => ignoring(nudging().run(80_000).idle(10)), [0, 3, 6, 9]],
	["iteration ones come at their threshold", () => ignoring(nudging().run(20_000).idle(10)), [0, 8, 16, 24]],
	["strong ones wait for turns", () => ignoring(nudging().run(40_000).idle(10), nextTurn).slice(0, 3), [0, 5, 10]],
	[
		"and for requests",
		() => ignoring(nudging({ nudgeEveryTurns: 1, nudgeFrequency: 8 }).run(40_000).idle(10), nextTurn).slice(0, 3),
		[0, 8, 16],
	],
	[
		"a compression forgives those that were ignored",
		() => {
			const session = nudging().run(80_000).idle(10);
			return [ignoring(session).length, ignoring(compressed(session))];
		},
		[4, [3, 6, 9, 12]],
	],
	["two refusals leave them", () => level(refused(2)), "hard"],
	["three end them", () => level(refused(3)), undefined],
	[
		"manual mode has none",
		() =>
			level(
				nudging({}, { manualMode: { enabled: true } })
					.run(80_000)
					.idle(10),
			),
		undefined,
	],
	[
		"protected output draws none",
		() =>
			level(
				nudging({ protectedTools: ["bash"] })
					.run(80_000)
					.idle(10),
			),
		undefined,
	],
]);

const nudgedAt = ({ requests }) =>
	requests.flatMap((request, at) =>
		at > 0 && request.count("[pi-dcp] ") > requests[at - 1].count("[pi-dcp] ") ? [at] : [],
	);

test("on the default config, no nudge asks for a summary of what a fold will take for nothing", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(cats(8), idle(14));
	assert.deepEqual(nudgedAt(pi), []);
	assert.match(sent.result(1), GONE);
});

test("with agedOutput off a nudge comes mid-run, names a span that works, and stays where it was sent", async (t) => {
	const pi = await start(t, { config: config() });
	const sent = await pi.turn(cats(8));
	const [first] = nudgedAt(pi);
	const carrier = pi.requests[first].result(-1);
	assert.ok(carrier.includes(`[pi-dcp] ${prompt("hard")}`));
	assert.equal(sent.result(first), carrier);
	assert.deepEqual([pi.requests.length, pi.rewrites], [9, 0]);
	assert.deepEqual(sent.of("system"), pi.requests[0].of("system"));
	assert.match(await pi.dcp("context"), /Reminders +1 to the model, the last: \[pi-dcp\] The context has grown/);
	const [, from, to] = /Worth compressing: (r\d+) to (r\d+)/.exec(carrier);
	assert.match((await pi.turn(compress(from, to))).result(-1), /^Compression #1/);
});

for (const [when, options, expected] of [
	["with the tool", { config: config() }, [7]],
	["when compress is denied", { config: config({ permission: "deny" }) }, []],
	["when --tools removes compress", { config: config(), tools: ["read", "bash"] }, []],
]) {
	test(`the nudges of a long run ${when}`, async (t) => {
		const pi = await start(t, options);
		await pi.turn(cats(1), idle(11));
		assert.deepEqual(nudgedAt(pi), expected);
		assert.equal(pi.last.count(prompt("iteration")), expected.length);
	});
}

test("with summaryBuffer, summaries do not count toward the ceiling", async (t) => {
	const isHard = async (summaryBuffer) => {
		const pi = await start(t, { config: config({ summaryBuffer, minContextLimit: 15_000, maxContextLimit: 22_000 }) });
		const summary = FILES["big9.ts"].slice(0, 36_000);
		await pi.turn(cats(2), bash("cat a.ts b.ts c.ts d.ts e.ts f.ts"), idle(), compress("r1", "r2", { summary }));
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
		const pi = await start(t, { home, config: config({ minContextLimit: 5000 }, { experimental: { customPrompts } }) });
		const { text } = await pi.turn(cats(1), idle(11));
		assert.deepEqual(
			[text.includes("[pi-dcp] Tidy up.\nWorth"), text.includes('"Squeeze."'), text.includes(prompt("strong"))],
			[customPrompts, customPrompts, !customPrompts],
		);
	}
});
