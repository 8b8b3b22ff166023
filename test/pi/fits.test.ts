// A compaction always leaves room to work.
import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { sizedTest } from "../support/long.ts";
import { start } from "../support/pi.ts";
import { filler, idle, read, run, runTool, say, together, writesOf } from "../support/steps.ts";
import { WIRES } from "../support/wires.ts";

const ALONE = { load: [] };
const OVERFLOW = { status: 400, message: "prompt is too long: 70000 tokens > 64000 maximum" };
const QUESTION = "Why does the importer skip the last row?";
const pasted = (name, tokens) => `Here is the log.\n\n${filler(name, tokens)}\n\n${QUESTION}`;
const cutReplies = (pi) => pi.requests.filter(({ isCut }) => isCut).length;

for (const wire of Object.keys(WIRES)) {
	test(`the provider cuts a reply at the request's limit (${wire})`, async (t) => {
		const pi = await start(t, { ...ALONE, wire, model: { maxTokens: 100 } });
		await pi.turn(say(filler("long", 1000)));
		const { stopReason, content } = pi.session.messages.at(-1);
		assert.deepEqual([stopReason, content[0].text.length < 400], ["length", true]);
	});
}

sizedTest(
	"with a large system prompt and a paste, many writes cost no more than with Pi alone, and the question stays",
	{ quick: 40, full: 96 },
	async (t, writes) => {
		const play = async (options) => {
			const pi = await start(t, { model: { contextWindow: 64_000 }, system: filler("rule", 13_000), ...options });
			assert.ok(await pi.ask(pasted("log", 11_000)));
			for (let done = 0; done < writes; done += 8) assert.ok(await pi.ask("Go on.", writesOf(8, 2000)));
			return pi;
		};
		const [alone, pi] = [await play(ALONE), await play()];
		assert.ok(pi.bill() <= 1.02 * alone.bill(), `${pi.bill()} against ${alone.bill()}`);
		assert.ok(pi.compactions().length > 1 && pi.compactions().length <= alone.compactions().length);
		assert.match(pi.last.compacted, /User: Here is the log\.\n\nlog 0 .*\[… m1\].*\nlog 549 /s);
		assert.deepEqual([pi.last.count(QUESTION), pi.overflows, cutReplies(pi)], [1, [], 0]);
	},
);

test("a 32k window with an 11k system prompt and a 5k paste goes on after a read of 50 KB", async (t) => {
	const files = { "large.txt": filler("large", 14_300) };
	const pi = await start(t, { model: { contextWindow: 32_000 }, system: filler("rule", 9000), files });
	assert.ok(await pi.ask(pasted("log", 5000), idle(2)));
	assert.ok(await pi.ask("Go on.", writesOf(6, 1500)));
	assert.ok(await pi.ask("Read it.", read("large.txt"), idle(2)));
	assert.ok(pi.requests.some(({ text }) => text.includes(files["large.txt"])));
	assert.ok(await pi.ask("Go on.", writesOf(2, 1500)));
	assert.equal(pi.last.count(QUESTION), 1);
});

sizedTest(
	"after three pastes and a digest at 200k, a 32k model goes on, even after an uninstall",
	{ quick: [2, 14_000], full: [10, 2000] },
	async (t, writes) => {
		const pi = await start(t, { models: [{ id: "large" }, { id: "small", contextWindow: 32_000 }] });
		for (const name of ["first", "second", "third"]) await pi.ask(pasted(name, 11_000));
		while (pi.compactions().length === 0) await pi.ask("Go on.", writesOf(...writes));
		await pi.useModel("small");
		assert.ok(await pi.ask("Go on.", idle(2)));
		assert.equal(pi.last.count(QUESTION), 3, "each paste keeps its question");
		await pi.restart(ALONE);
		for (let turn = 0; turn < 4; turn++) assert.ok(await pi.ask("Go on.", writesOf(2, 1500)));
		assert.deepEqual(pi.overflows, []);
	},
);

test("a session from before the install that is larger than the window gets a digest, and its answer", async (t) => {
	const models = [{ id: "large" }, { id: "small", contextWindow: 64_000 }];
	const pi = await start(t, { models, ...ALONE });
	await pi.ask(QUESTION, writesOf(12, 10_000));
	await pi.useModel("small");
	await pi.restart({ load: [EXTENSION] });
	assert.ok(await pi.ask("Go on."));
	assert.deepEqual([pi.compactions().length, pi.summaries, pi.overflows], [1, [], []]);
	assert.ok(pi.last.compacted.includes(QUESTION));
});

for (const wire of Object.keys(WIRES)) {
	test(`after a batch in place of a compaction, the reply has its full room, and the user is told (${wire})`, async (t) => {
		const pi = await start(t, { wire, model: { contextWindow: 64_000 }, extensions: [runTool] });
		await pi.turn(run(4, 700));
		await pi.turn();
		const long = together(say(filler("finding", 6000)), read("tiny.txt"));
		assert.ok(await pi.ask("Go on.", together(...run(2, 700)), long));
		assert.deepEqual([pi.compactions(), cutReplies(pi), pi.requests.at(-2).mostTokens], [[], 0, 16_000]);
		assert.match(pi.notices.at(-1).text, /^pi-dcp .*\(window nearly full\)\. That made enough room/);
	});
}

test("the run goes on when the step at whose end we would compact has overflowed", async (t) => {
	const pi = await start(t, { model: { contextWindow: 64_000 }, extensions: [runTool] });
	await pi.ask("Begin.", run(60, 40));
	// With this paste, more is stored than Pi alone could compact, though the request is far below its line.
	assert.ok(await pi.ask(pasted("log", 16_000), OVERFLOW, idle(1)));
	assert.deepEqual([pi.compactions().length, pi.summaries, pi.warnings()], [1, [], []]);
});

const TOO_LARGE = /the newest message or result left the model no room to answer/;

test("a paste that is larger than the window is cut around the user's words, and the user is told", async (t) => {
	const pi = await start(t, { model: { contextWindow: 32_000 } });
	assert.ok(await pi.ask(pasted("log", 40_000)));
	assert.match(pi.last.compacted, /User: Here is the log\..*\[… m1\].*skip the last row\?$/s);
	assert.match(pi.warnings().join(), TOO_LARGE);
});

test("results that are larger than the window do not strand the run, in either mode", async (t) => {
	for (const config of [{}, { compaction: { mode: "pi" } }]) {
		const pi = await start(t, { model: { contextWindow: 32_000 }, config, extensions: [runTool] });
		assert.ok(await pi.ask(QUESTION, together(...run(3, 900)), idle(1)));
		assert.equal(pi.last.count(QUESTION), 1);
	}
});

test("a paste that leaves too little room for the answer gives way when Pi has given up", async (t) => {
	const pi = await start(t, { model: { contextWindow: 40_000 } });
	await pi.ask("Begin.", writesOf(1, 2000));
	assert.ok(await pi.ask(pasted("log", 30_000), writesOf(1, 6000)));
	assert.deepEqual([pi.last.count(QUESTION), cutReplies(pi)], [1, 2]);
	assert.match(pi.warnings().join(), TOO_LARGE);
});

test("a provider that always reports an overflow ends the run, and with Pi's compaction off there is none", async (t) => {
	for (const [enabled, left] of [
		[true, 7],
		[false, 9],
	]) {
		const pi = await start(t, { settings: { compaction: { enabled } } });
		await pi.turn(writesOf(3, 10_000), new Array(10).fill(OVERFLOW));
		assert.deepEqual([pi.steps.length, pi.compactions().length > 0], [left, enabled]);
	}
});

test("a model that keeps asking for what cannot fit is stopped, and the next prompt is answered", async (t) => {
	const pi = await start(t, { model: { contextWindow: 32_000 }, extensions: [runTool] });
	await pi.turn(new Array(10).fill(run(1, 3000)[0]));
	assert.equal(pi.steps.splice(0).length, 7);
	assert.ok(await pi.ask(QUESTION, idle(1)));
});

test("an overflow that a queued message has got past brings no compaction later", async (t) => {
	const pi = await start(t);
	const last = () => pi.session.followUp("And then?").then(() => OVERFLOW);
	await pi.turn(writesOf(3, 10_000), OVERFLOW, last, say("That is all."));
	assert.deepEqual([pi.compactions().length, pi.warnings()], [1, []]);
	assert.equal(pi.session.messages.at(-1).content[0].text, "That is all.");
});
