import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { start } from "../support/pi.ts";
import { brokenRule } from "../support/provider-rules.ts";
import { idle, read, say, think, together } from "../support/steps.ts";

const FABLE = { id: "claude-fable-5-2", reasoning: true };
/** The provider answers 400 when a thinking block's prefix has changed, and any 400 fails the test. */
const BOUND = { model: FABLE, binds: () => true };
const thinking = (...steps) => steps.flat().map((step) => together(think(), step));
const replies = (pi) => pi.entries().flatMap(({ message }) => (message?.role === "assistant" ? message : []));

test("Pi alone goes on after one read on a route that binds thinking, and the thinking is still stored", async (t) => {
	const pi = await start(t, BOUND);
	assert.equal((await pi.turn(thinking(read("a.ts")))).of("thinking").length, 1);
	await pi.restart({ load: [] });
	const request = await pi.turn(thinking(idle(2)));
	assert.deepEqual([request.of("thinking").length, request.count("Let me see.")], [2, 2]);
	assert.equal(replies(pi)[0].content[0].thinking, "Let me see.");
});

test("also where pi-dcp came mid-session, pruned, and was turned off", async (t) => {
	const pi = await start(t, { ...BOUND, load: [] });
	await pi.turn(thinking(read("a.ts")));
	await pi.restart({ load: [EXTENSION] });
	await pi.pruned(thinking(read("a.ts"), idle()));
	await pi.dcp("off");
	await pi.turn(thinking(idle(2)));
	await pi.restart({ load: [] });
	assert.equal((await pi.turn(thinking(idle(1)))).of("thinking").length, 2);
});

test("also with thinking turned off, where the provider did the dropping", async (t) => {
	const model = { ...FABLE, compat: { supportsMidConvoEffort: true } };
	const pi = await start(t, { model, binds: ({ payload }) => !JSON.stringify(payload).includes("drop_block") });
	await pi.turn(thinking(read("a.ts")));
	await pi.restart({ load: [] });
	pi.session.setThinkingLevel("off");
	assert.equal((await pi.turn()).of("thinking").length, 0);
});

test("when pi-dcp comes back after Pi has run alone, the prompt gets its answer", async (t) => {
	const pi = await start(t, { model: FABLE });
	const strict = (request) => {
		const message = brokenRule(request, request.payload, true);
		return message ? { status: 400, message } : say("Here it is.");
	};
	await pi.turn(read("a.ts"));
	await pi.restart({ load: [] });
	await pi.turn(thinking(idle(1)));
	await pi.restart({ load: [EXTENSION] });
	await pi.turn(strict, strict);
	assert.deepEqual([pi.steps.length, pi.session.getLastAssistantText()], [0, "Here it is."]);
});

test("a message thread goes on", async (t) => {
	const pi = await start(t, { ...BOUND, model: { ...FABLE, compat: { supportsMessageThreads: true } } });
	assert.equal((await pi.turn(thinking(idle(2)))).payload.thread.type, "continue");
});

test("replies are stored as they came where thinking is not bound, or pi-dcp was never on", async (t) => {
	for (const options of [{ model: { id: "claude-sonnet-4-6" } }, { ...BOUND, config: { enabled: false } }]) {
		const pi = await start(t, options);
		await pi.turn(thinking(read("a.ts")));
		assert.equal(replies(pi)[0].api, "anthropic-messages");
	}
});
