// What the user does while a request or a compaction is under way.
import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "../support/pi.ts";
import { ROLES_MUST_ALTERNATE } from "../support/provider-rules.ts";
import { bulk, FILES, idle, read, say, writesOf } from "../support/steps.ts";

const AT_30K = { config: { compaction: { at: 30_000 } } };
const isDigest = ({ summary }) => summary.startsWith("[pi-dcp digest");
/** A step of the model, during whose request the user gives a command. */
const typing = (pi, line, step) => () => pi.dcp(line).then(() => step);

/** Each with the options, the number of writes before the command, and the step during which it is given. */
const MOMENTS = {
	"the end of the run": [AT_30K, 13, say("Done.")],
	"the end of the step": [AT_30K, 13, writesOf(1, 6000)[0]],
	"Pi's line": [{ model: { contextWindow: 46_000 } }, 13, writesOf(1, 6000)[0]],
};

for (const [moment, [options, writes, step]] of Object.entries(MOMENTS)) {
	test(`/dcp off during a request holds for a compaction at ${moment}`, async (t) => {
		for (const [line, digests] of [
			["manual on", 1],
			["off", 0],
		]) {
			const pi = await start(t, options);
			await pi.turn(writesOf(writes, 2000), typing(pi, line, step));
			assert.equal(pi.compactions().filter(isDigest).length, digests, line);
			assert.equal(pi.notices.filter(({ text }) => /^(?:pi-dcp is off|Manual mode is on)/.test(text)).length, 1);
		}
	});
}

test("a pin that is given during Pi's compaction keeps the text, also beside another extension's hook", async (t) => {
	const hook = (api) => api.on("context", () => undefined);
	const summarise = () => pi.dcp("pin r1").then(() => say("Pi's own summary."));
	const pi = await start(t, { extensions: [hook], summarise, settings: { compaction: { keepRecentTokens: 2000 } } });
	await pi.turn(read("a.ts"), writesOf(2, 1500));
	await pi.restart();
	await pi.session.compact();
	assert.equal((await pi.turn()).count(FILES["a.ts"]), 1);
});

test("/dcp compact during Pi's compaction does not compact in a later run", async (t) => {
	const summarise = () => pi.dcp("compact").then(() => say("Pi's own summary."));
	const pi = await start(t, { summarise });
	await pi.turn(bulk(4));
	await pi.session.compact();
	await pi.turn(writesOf(1, 8000), idle(1));
	assert.deepEqual(pi.compactions().map(isDigest), [false]);
});

test("/dcp compact during the wait for a retry compacts after the next step, and answers once", async (t) => {
	const pi = await start(t, { settings: { retry: { enabled: true, baseDelayMs: 50, provider: { maxRetries: 0 } } } });
	pi.session.subscribe(({ type }) => type === "auto_retry_start" && pi.dcp("compact"));
	await pi.turn(bulk(4), { status: 529, message: "overloaded" }, idle(1));
	assert.deepEqual(
		pi.notices.map(({ text }) => text.split(" ", 3).join(" ")),
		["pi-dcp will compact", "pi-dcp compacted the"],
	);
});

/** A session in whose compaction after a run, while a note is being written, the user does something. */
async function duringCompaction(t, act) {
	let acted = null;
	const summarise = async () => {
		acted ??= act(pi);
		await new Promise(setImmediate);
		return say("A note.");
	};
	const pi = await start(t, { config: { ...AT_30K.config, summaries: { model: "current" } }, summarise });
	await pi.turn(writesOf(13, 2000), say("First."), say("Second."));
	await acted;
	return pi;
}

test("a follow-up that is queued during a compaction after a run is answered", async (t) => {
	const pi = await duringCompaction(t, ({ session }) => session.followUp("And then?"));
	assert.deepEqual([pi.compactions().length, pi.session.getLastAssistantText()], [1, "Second."]);
});

test("a prompt that is sent during it and then aborted does not run", async (t) => {
	const pi = await duringCompaction(t, async ({ session }) => {
		await session.prompt("And then?", { streamingBehavior: "followUp" });
		await session.abort();
	});
	await pi.session.waitForIdle();
	assert.deepEqual([pi.steps.length, pi.session.getLastAssistantText()], [1, "First."]);
});

test("a script that waits until Pi is idle and then prompts gets the answer to that prompt", async (t) => {
	let answer = "";
	await duringCompaction(t, async ({ session }) => {
		await session.waitForIdle();
		await session.prompt("And then?");
		answer = session.getLastAssistantText();
	});
	assert.equal(answer, "Second.");
});

test("the user can leave the session during a compaction after a run", async (t) => {
	const asked = Promise.withResolvers();
	const left = Promise.withResolvers();
	const summarise = () => {
		asked.resolve();
		return left.promise;
	};
	const pi = await start(t, { config: { ...AT_30K.config, summaries: { model: "current" } }, summarise });
	const run = pi.turn(writesOf(13, 2000));
	await asked.promise;
	await pi.restart();
	left.resolve(say("A note."));
	await run;
	assert.deepEqual([pi.compactions(), pi.warnings()], [[], []]);
});

test("a /compact that interrupts our compaction is still Pi's", async (t) => {
	const asked = Promise.withResolvers();
	const summarise = ({ text }) => {
		if (!text.includes("<steps>")) return say("Pi's own summary.");
		asked.resolve();
		return new Promise((done) => setTimeout(done, 500, say("A note.")));
	};
	const pi = await start(t, { config: { ...AT_30K.config, summaries: { model: "current" } }, summarise });
	const run = pi.turn(writesOf(13, 2000));
	await asked.promise;
	await pi.session.compact();
	await run;
	assert.deepEqual(pi.compactions().map(isDigest), [false]);
});

test("a refusal that a queued message has got past is not asked again after a later error", async (t) => {
	const pi = await start(t, { wire: "completions" });
	const refusal = () => pi.session.followUp("And then?").then(() => ({ status: 400, message: ROLES_MUST_ALTERNATE }));
	await pi.turn(refusal, { status: 400, message: "No." }, say("Not asked for."));
	assert.deepEqual([pi.steps.length, pi.entries().filter(({ type }) => type === "context_edit")], [1, []]);
});
