import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "../support/pi.ts";
import { bash, cats, idle, read } from "../support/steps.ts";

/** The three requests of a trial of one step, and the last request of the session that it was taken from. */
async function tried(t, options, prepare) {
	const pi = await start(t, options);
	await prepare?.(pi);
	const real = await pi.turn(read("dot.png"), bash("true"), cats(3), idle(20));
	const before = pi.requests.length;
	await pi.dcp("trial --yes --steps 1");
	const asked = pi.requests.slice(before);
	assert.equal(asked.length, 3);
	return { pi, real, asked };
}

for (const blockImages of [false, true]) {
	test(`with images.blockImages ${blockImages}, the trial sends ${blockImages ? "no" : "the"} images`, async (t) => {
		const { asked } = await tried(t, { settings: { images: { blockImages } } });
		assert.equal(JSON.stringify(asked[0].payload).includes("iVBOR"), !blockImages);
	});
}

test("it sends no output of a !! command", async (t) => {
	const secret = (pi) => pi.session.executeBash("echo hunter2", undefined, { excludeFromContext: true });
	const { asked } = await tried(t, {}, secret);
	assert.ok(asked.every(({ text }) => !text.includes("hunter2")));
});

test("it keeps Gemini's signatures", async (t) => {
	const { asked } = await tried(t, { wire: "google" });
	for (const { payload } of asked) {
		const calls = payload.contents.flatMap(({ parts }) => parts).filter(({ functionCall }) => functionCall);
		assert.ok(calls.length > 0);
		for (const { thoughtSignature } of calls) assert.match(atob(thoughtSignature), /^signed /);
	}
});

test("it passes the session's id", async (t) => {
	const { pi, real, asked } = await tried(t, { wire: "responses" });
	const keys = [real, ...asked].map(({ payload }) => payload.prompt_cache_key);
	assert.deepEqual(keys, Array(4).fill(pi.session.sessionId));
});
