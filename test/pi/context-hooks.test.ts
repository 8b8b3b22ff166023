// What other extensions' `context` hooks hide stays hidden, and asking them does them no harm.
import assert from "node:assert/strict";
import { test } from "node:test";
import piDcp from "../../index.ts";
import { GONE, start } from "../support/pi.ts";
import { bulk, compress, FILES, idle, read, say, together, writesOf } from "../support/steps.ts";

const redacted = (message) => JSON.parse(JSON.stringify(message).replaceAll("hunter2", "hidden"));
/** It does not look into summaries. */
const redactor = (pi) =>
	pi.on("context", ({ messages }) => ({
		messages: messages.map((one) => (one.role === "compactionSummary" ? one : redacted(one))),
	}));
const FILE = { "hunter2.txt": `hunter2\n${FILES["a.ts"]}` };
const SHORT = { compaction: { keepRecentTokens: 2000 } };
const leaks = (pi) => pi.requests.filter(({ text }) => text.includes("hunter2")).length;
const commands =
	(...lines) =>
	async (pi) => {
		for (const line of lines) await pi.dcp(line);
	};

const isCompressed = (sent) => sent.text.includes("[pi-dcp compression #1");

/** Each with what shows in the next request that it has happened. */
const WAYS = {
	"/dcp prune r1": [commands("prune r1"), (sent) => GONE.test(sent.result(1))],
	"/dcp sweep": [commands("sweep"), isCompressed],
	compress: [(pi) => pi.turn(idle(), compress("r1", "r1")), isCompressed],
	"a fold": [
		async (pi) => {
			await pi.dcp("prune");
			await pi.pruned(bulk(), idle(22));
		},
		(sent) => sent.result(1).startsWith("(folded) r1"),
	],
	"/dcp compact": [commands("compact"), (sent) => sent.compacted.includes("hidden.txt")],
	"a pin that is carried": [commands("pin r1", "compact"), (sent) => sent.text.includes("<result>\nhidden\na line 1 ")],
	"a restore after a compaction": [
		async (pi) => {
			await pi.dcp("compact");
			await pi.restart();
			await pi.dcp("restore r1");
		},
		(sent) => sent.text.includes("<result>\nhidden\na line 1 "),
	],
};

test("a fold quotes no output that the very last hook of a request hides", async (t) => {
	const hide = (one) => (one.role === "toolResult" ? redacted(one) : one);
	const last = (pi) => pi.on("context_with_system", ({ messages }) => ({ messages: messages.map(hide) }));
	const pi = await start(t, { load: [piDcp, last], files: { "key.txt": "hunter2" } });
	const sent = await pi.pruned(read("key.txt"), bulk(), idle(22));
	assert.match(sent.digests[0], /^r1 read key\.txt\n\| hidden$/m);
	assert.equal(leaks(pi), 0);
});

for (const [when, load] of Object.entries({ before: [redactor, piDcp], after: [piDcp, redactor] })) {
	for (const [way, [act, hasHappened]] of Object.entries(WAYS)) {
		test(`a name that a hook ${when} us hides stays hidden after a restart and ${way}`, async (t) => {
			const pi = await start(t, { load, files: FILE, settings: SHORT });
			await pi.turn(read("hunter2.txt"), writesOf(2, 1500), idle(2));
			await pi.restart();
			await act(pi);
			assert.ok(hasHappened(await pi.turn()));
			assert.equal(leaks(pi), 0);
		});
	}

	test(`the trial sends nothing that a hook ${when} us hides`, async (t) => {
		const everywhere = (pi) =>
			pi.on("context", ({ messages }) => ({
				messages: JSON.parse(JSON.stringify(messages).replaceAll("hunter2", "hidden")),
			}));
		const summarise = say("The key is hunter2.");
		const pi = await start(t, {
			load: load.with(load.indexOf(redactor), everywhere),
			files: FILE,
			settings: SHORT,
			summarise,
		});
		await pi.turn(writesOf(3, 1500));
		await pi.session.compact();
		await pi.ask("Read hunter2.txt.", read("hunter2.txt"), bulk(), idle(24));
		const before = pi.requests.length;
		await pi.dcp("trial --yes --steps 2");
		const asked = pi.requests.slice(before);
		assert.deepEqual([asked.length, leaks(pi)], [6, 0]);
		assert.ok(asked.every(({ text }) => text.includes("The key is hidden.") && text.includes("hidden.txt")));
	});
}

test("the digest that makes room for Pi's summariser holds nothing that a hook hides", async (t) => {
	const models = [{ id: "large" }, { id: "small", contextWindow: 32_000 }];
	const pi = await start(t, { models, load: [redactor, piDcp], settings: SHORT });
	await pi.ask("The key is hunter2.", writesOf(6, 5000));
	await pi.useModel("small");
	await pi.session.compact();
	assert.deepEqual([pi.summaries[0].count("User: The key is hidden."), leaks(pi)], [1, 0]);
});

/** A session after a `/dcp compact` with a pin, which asks the hooks twice. */
async function afterCompaction(t, load, before) {
	const pi = await start(t, { load, settings: SHORT });
	await pi.turn(read("a.ts"), writesOf(2, 1500));
	await pi.dcp("pin r1");
	before?.();
	await pi.dcp("compact");
	assert.equal(pi.compactions().length, 1);
	return pi;
}
const adding = (messages, content) => ({ messages: [...messages, { role: "user", content, timestamp: Date.now() }] });

for (const [when, order] of Object.entries({ before: (hook) => [hook, piDcp], after: (hook) => [piDcp, hook] })) {
	test(`a message that a hook ${when} us adds only once reaches the model once, across a compaction`, async (t) => {
		const waiting = [];
		const oneShot = (pi) => {
			pi.on("session_compact", () => void waiting.push("Read your notes again."));
			pi.on("context", ({ messages }) => (waiting.length > 0 ? adding(messages, waiting.splice(0).join()) : undefined));
		};
		const pi = await afterCompaction(t, order(oneShot), () => waiting.push("The build has ended."));
		await pi.turn(idle(1));
		for (const text of ["The build has ended.", "Read your notes again."])
			assert.deepEqual(
				pi.requests.slice(-2).map(({ count }) => count(text)),
				[1, 0],
			);
	});

	test(`a message that a hook ${when} us adds to every request is not doubled`, async (t) => {
		let count = 0;
		const counter = (pi) => pi.on("context", ({ messages }) => adding(messages, `This is request ${++count}.`));
		const pi = await afterCompaction(t, order(counter));
		assert.equal((await pi.turn()).count("This is request"), 1);
	});
}

test("a hook that is asked finds the system message first, as in a request", async (t) => {
	const firsts = [];
	const hook = (pi) => pi.on("context_with_system", ({ messages }) => void firsts.push(messages[0].role));
	const pi = await afterCompaction(t, [piDcp, hook]);
	assert.ok(firsts.length > pi.requests.length);
	assert.deepEqual(new Set(firsts), new Set(["system"]));
});

test("a run that a hook starts after it was asked is pruned like any other", async (t) => {
	const compacted = Promise.withResolvers();
	let isArmed = false;
	let later = null;
	const hook = (api) =>
		api.on("context", () => {
			if (isArmed) later ??= compacted.promise.then(() => pi.turn());
		});
	const pi = await start(t, { load: [piDcp, hook], settings: SHORT });
	await pi.turn(read("a.ts"), writesOf(2, 1500));
	await pi.dcp("pin r1");
	isArmed = true;
	await pi.dcp("compact");
	compacted.resolve();
	assert.equal((await later).count(FILES["a.ts"]), 1);
});

test("a result to which a hook gives another time is not sent a second time after a compaction", async (t) => {
	const stamp = (one) => (one.role === "toolResult" ? { ...one, timestamp: 0 } : one);
	const hook = (pi) => pi.on("context", ({ messages }) => ({ messages: messages.map(stamp) }));
	const pi = await start(t, { load: [piDcp, hook], model: { contextWindow: 32_000 } });
	assert.ok(await pi.ask("Go on.", together(...bulk(4)), idle(1)));
});
