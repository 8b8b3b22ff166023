import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION } from "../../../scripts/stage/scratch.ts";
import { sizeOf } from "../../../scripts/stage/server.ts";
import { start } from "../../support/pi.ts";
import { bash, call, compress, echoTools, FILES, idle, read, recall, SUMMARY } from "../../support/steps.ts";

const WINDOW = 60_000;
const SMALL = { model: { contextWindow: WINDOW }, settings: { compaction: { keepRecentTokens: 2000 } } };
const OVERLOADED = { status: 529, message: "overloaded" };
const compactions = (pi) => pi.entries().filter(({ type }) => type === "compaction");
const summariserInputs = (pi) => pi.requests.filter(({ tools }) => tools.length === 0);

/** Over 180k tokens, in so many results that the summariser would overflow although Pi shortens each. */
async function threeWindows(t, options = {}) {
	const pi = await start(t, { ...SMALL, ...options });
	const piece = (at) => read(`big${(at % 9) + 1}.ts`, { offset: 1 + 50 * Math.floor(at / 9), limit: 120 });
	const steps = Array.from({ length: 140 }, (_, at) => piece(at));
	await pi.turn(read("a.ts"), idle(), compress("r1", "r1"), steps);
	await pi.turn(read("b.ts"));
	assert.ok((await pi.report()).unpruned > 3 * WINDOW);
	assert.deepEqual(compactions(pi), []);
	return pi;
}

const CAUSES = {
	"/compact": (pi) => pi.session.compact(),
	"an overflow": (pi) => pi.turn({ status: 400, message: "prompt is too long: 61000 tokens > 60000 maximum" }),
};
for (const [cause, compact] of Object.entries(CAUSES)) {
	test(`after ${cause}, the summariser's input fits and holds our summaries`, async (t) => {
		const pi = await threeWindows(t);
		const stored = structuredClone(pi.entries());
		await compact(pi);
		assert.equal(compactions(pi).length, 1);
		assert.ok(summariserInputs(pi).every((request) => sizeOf(request) < WINDOW));
		assert.ok(summariserInputs(pi).some(({ text }) => text.includes(SUMMARY)));
		assert.deepEqual(pi.entries().slice(0, stored.length), stored);
		assert.match((await pi.turn(read("c.ts"))).result(-1), /\[r154\]/);
	});
}

test("the summariser's input fits although pi-dcp has been turned off", async (t) => {
	const pi = await threeWindows(t);
	await pi.dcp("off");
	await pi.turn();
	assert.equal(compactions(pi).length, 1);
	assert.ok(summariserInputs(pi).every((request) => sizeOf(request) < WINDOW));
});

test("protected results and a person's answers reach the summariser, even when it is short of room", async (t) => {
	const pi = await start(t, { ...SMALL, extensions: [echoTools("todo", "ask_user")] });
	await pi.turn(call("todo", { text: FILES["a.ts"] }), call("ask_user", { text: FILES["b.ts"] }));
	for (const nth of [1, 2, 3, 4]) await pi.turn(call("write", { path: `copy${nth}.ts`, content: FILES["big1.ts"] }));
	const [input] = summariserInputs(pi);
	assert.deepEqual([input.count("[Tool result]: a line 1 "), input.count("[Tool result]: b line 1 ")], [1, 1]);
});

test("a cut call's error and a summary can be recalled once Pi has compacted them away", async (t) => {
	const pi = await start(t, SMALL);
	await pi.pruned(bash(`cat a.ts; exit 1 # ${"x".repeat(900)}`), read("d.ts"), idle(20), compress("r2", "r2"));
	for (const name of ["b.ts", "c.ts"]) await pi.turn(read(name));
	await pi.session.compact();
	const sent = await pi.turn(recall({ id: "r1" }), recall({ query: SUMMARY }));
	assert.ok(sent.result(-2).includes("x".repeat(900)) && sent.result(-2).includes(FILES["a.ts"]));
	assert.match(sent.result(-1), /r23 compress/);
});

test("a 529 whose retries run out brings no compaction", async (t) => {
	const pi = await threeWindows(t, { settings: { ...SMALL.settings, retry: { maxRetries: 2, baseDelayMs: 1 } } });
	await pi.turn(OVERLOADED, OVERLOADED, OVERLOADED);
	assert.equal(pi.session.messages.at(-1).stopReason, "error");
	await pi.turn();
	assert.deepEqual(compactions(pi), []);
});

test("Pi still compacts when pruning cannot make room", async (t) => {
	const pi = await start(t, SMALL);
	for (const nth of [1, 2, 3, 4, 5]) await pi.turn(call("write", { path: `copy${nth}.ts`, content: FILES["big1.ts"] }));
	assert.equal(compactions(pi).length, 1);
});

test("another extension's compaction result is kept", async (t) => {
	const source = `export default (pi) => pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({ compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore } }));`;
	const pi = await start(t, { ...SMALL, home: { "theirs.ts": source }, load: ["../.pi-dcp/theirs.ts", EXTENSION] });
	await pi.pruned(read("a.ts"), read("a.ts"), read("b.ts"), idle());
	await pi.session.compact();
	assert.equal(compactions(pi)[0].summary, "Theirs.");
});

test("a range that begins in what was compacted away covers the rest, and one wholly there is refused", async (t) => {
	const pi = await start(t, { settings: { compaction: { keepRecentTokens: 3000 } } });
	await pi.turn(read("big1.ts"));
	await pi.turn(read("a.ts"), read("b.ts"));
	await pi.session.compact();
	const sent = await pi.turn(idle(), compress("r1", "r1"), compress("r1", "r3"));
	assert.match(sent.result(-2), /^Refused \(empty_range\)/);
	assert.match(sent.result(-1), /^Compression #1/);
});
