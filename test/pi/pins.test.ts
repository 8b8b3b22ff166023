import assert from "node:assert/strict";
import { test } from "node:test";
import { sizeOf } from "../../scripts/stage/server.ts";
import { assertWhole, start } from "../support/pi.ts";
import { call, cats, edit, FILES, lines, read, say, writesOf } from "../support/steps.ts";

/** Enough work to put all before it behind a compaction's cut. */
const WORK = cats(3, 7);
const copies = (sent, file) => sent.count(FILES[file]);
const states = async (pi, filter) =>
	JSON.parse(await pi.dcp(`list --json ${filter}`)).map(({ label, state }) => `${label} ${state}`);

async function compact(pi) {
	await pi.turn(WORK);
	return pi.dcp("compact");
}

for (const name of ["r1", "a.ts"]) {
	test(`a pin on ${name} outlives our compaction and Pi's, a restart and a fork, until it is lifted`, async (t) => {
		const pi = await start(t);
		await pi.turn(read("a.ts"), read("b.ts"));
		await pi.dcp(`pin ${name}`);
		const assertKept = async () => {
			const sent = await pi.turn();
			assert.deepEqual([copies(sent, "a.ts"), copies(sent, "b.ts")], [1, 0]);
			assert.deepEqual(await states(pi, "read"), ["r1 pinned", "r2 compacted"]);
		};
		assert.match(await compact(pi), /and 1 pinned result/);
		await assertKept();
		await pi.turn(WORK);
		await pi.session.compact();
		await assertKept();
		assert.ok(pi.last.text.includes("Pi's own summary"));
		await pi.restart();
		await assertKept();
		assert.equal(pi.last.rewrite, false);
		await pi.runtime.fork(pi.entries().findLast(({ message }) => message?.role === "user").id);
		await assertKept();
		assert.match(await pi.dcp(`unpin ${name}`), /^Unpinned r1 /);
		assert.equal(copies(await pi.turn(), "a.ts"), 0);
		await compact(pi);
		assert.equal(copies(await pi.turn(), "a.ts"), 0);
	});
}

test("a pin is in every request of a long run that compacts", async (t) => {
	const pi = await start(t, { config: { compaction: { at: 30_000 } } });
	assert.match(await pi.dcp("pin a.ts"), /^No result shows a\.ts yet\. Later reads of it are pinned\./);
	const write = (_, at) => call("write", { path: "out.ts", content: lines(`out${at}`, 400) });
	await pi.turn(read("a.ts"), Array.from({ length: 12 }, write));
	assert.ok(pi.compactions().length > 1);
	for (const sent of pi.requests.slice(1)) assert.equal(copies(sent, "a.ts"), 1);
});

test("a pin shows as kept when the compaction ends the run", async (t) => {
	const pi = await start(t);
	await pi.dcp("pin a.ts");
	await pi.turn(read("a.ts"), WORK, () => pi.dcp("compact").then(() => say("Done.")));
	assert.match(pi.notices.at(-1).text, /and 1 pinned result/);
	assert.deepEqual(await states(pi, "read"), ["r1 pinned"]);
});

test("a pinned image outlives a compaction", async (t) => {
	const pi = await start(t);
	await pi.turn(read("dot.png"));
	await pi.dcp("pin r1");
	await compact(pi);
	assert.equal((await pi.turn()).count("<image>"), 1);
	await pi.dcp("unpin all");
	assert.equal((await pi.turn()).count("<image>"), 0);
});

test("of a pinned file that is changed and read again and again, the newest version stays, and so do other pins", async (t) => {
	const pi = await start(t, { model: { contextWindow: 90_000 } });
	await pi.turn(read("b.ts"));
	await pi.dcp("pin r1 PLAN.md");
	for (const round of [0, 1]) {
		const versions = [1, 2, 3].map((nth) => lines(`plan${3 * round + nth}`, 400));
		await pi.turn(versions.flatMap((content) => [call("write", { path: "PLAN.md", content }), read("PLAN.md")]));
		await pi.turn(cats(1));
		await pi.dcp("compact");
	}
	const sent = await pi.turn();
	assert.deepEqual(sent.text.match(/(?<=<result>\n)\w+/g), ["b", "plan6"]);
	assert.deepEqual(pi.warnings(), []);
});

test("the pages of a pinned file all stay", async (t) => {
	const pi = await start(t);
	await pi.dcp("pin a.ts");
	await pi.turn(read("a.ts", { limit: 100 }), read("a.ts", { offset: 101 }));
	await compact(pi);
	assert.deepEqual((await pi.turn()).text.match(/(?<=<result>\n)a line \d+/g), ["a line 1", "a line 101"]);
});

for (const [when, step] of Object.entries({ "within a run": cats(1, 9)[0], "after it": say("Done.") })) {
	test(`a pin in the step before a compaction ${when} holds`, async (t) => {
		const pi = await start(t, { config: { compaction: { at: 40_000 } } });
		await pi.turn(read("big1.ts"));
		await pi.dcp("prune r1");
		await pi.turn(writesOf(8, 4000), () => pi.dcp("pin r1").then(() => step));
		assert.deepEqual([pi.compactions().length, copies(await pi.turn(), "big1.ts"), pi.warnings()], [1, 1, []]);
	});
}

test("a pin that is redacted for good loses the text that was carried", async (t) => {
	const pi = await start(t, { files: { "key.txt": "hunter2" } });
	await pi.turn(read("key.txt"));
	await pi.dcp("pin r1");
	await compact(pi);
	assert.equal((await pi.turn()).count("<result>\nhunter2"), 1);
	const { id } = pi.entries().find(({ message }) => message?.role === "toolResult");
	pi.session.sessionManager.appendContextEdit(id, { content: "(redacted)" });
	assert.equal((await pi.turn()).count("<result>\nhunter2"), 0);
});

test("a pin comes back when pi-dcp is switched on after a compaction", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), WORK);
	await pi.dcp("pin r1");
	await pi.dcp("off");
	await pi.turn();
	await pi.session.compact();
	assert.equal(copies(await pi.turn(), "a.ts"), 0);
	await pi.dcp("on");
	assert.equal(copies(await pi.turn(), "a.ts"), 1);
});

for (const [whose, run] of [
	["ours", (pi) => pi.dcp("compact")],
	["Pi's", (pi) => pi.session.compact()],
]) {
	test(`the user is warned of pins that cannot fit, and told at once which went in a compaction of ${whose}`, async (t) => {
		const pi = await start(t, {
			model: { contextWindow: 80_000 },
			settings: { compaction: { keepRecentTokens: 3000 } },
		});
		await pi.turn(cats(3), read("a.ts"), read("b.ts"), read("c.ts"));
		assert.doesNotMatch(await pi.dcp("pin r3"), /room/);
		assert.match(await pi.dcp("pin r1 r2"), /room for \d+k tokens of pins.* r2 .* r1 /);
		await run(pi);
		await new Promise(setImmediate);
		assert.match(pi.warnings().join("\n"), /^[^\n]*no longer pinned: r2 \(bash cat big2\.ts\), r1 [^\n]*$/);
		const sent = await pi.turn();
		assert.deepEqual([copies(sent, "big1.ts"), copies(sent, "big2.ts"), copies(sent, "big3.ts")], [0, 0, 1]);
	});
}

for (const turns of [0, 1]) {
	test(`pins give way to a smaller model ${turns} turns after a compaction, and the session goes on`, async (t) => {
		const pi = await start(t, { models: [{}, { id: "small", contextWindow: 36_000 }] });
		await pi.turn(cats(4));
		await pi.dcp("pin r1 r2 r3 r4");
		await compact(pi);
		if (turns > 0) await pi.turn();
		await pi.useModel("small");
		await pi.turn(say("Still here."));
		assert.equal(pi.session.getLastAssistantText(), "Still here.");
		assert.match(pi.warnings().join(), /no longer pinned: r\d/);
	});
}

test("restore brings back what was compacted, by label or path, also beyond the room for pins", async (t) => {
	const pi = await start(t, { model: { contextWindow: 90_000 } });
	await pi.turn(cats(3), read("a.ts"));
	await pi.turn(cats(2, 8));
	await pi.dcp("compact");
	assert.match(await pi.dcp("restore r1 r2 big3.ts"), /^Restored and pinned r1 /);
	const sent = await pi.turn();
	for (const file of ["big1.ts", "big2.ts", "big3.ts"]) assertWhole(sent.text, file);
	assert.deepEqual(pi.warnings(), []);
	assert.match(await pi.dcp("restore r1"), /is not pruned/);
});

test("restore all says that it leaves what was compacted", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"));
	await compact(pi);
	assert.match(await pi.dcp("restore all"), /compacted.* by its label or path/);
});

test("a kept pin holds only what other extensions let through", async (t) => {
	const redact = (api) =>
		api.on("context", ({ messages }) => {
			for (const part of messages.flatMap(({ role, content }) => (role === "toolResult" ? content : [])))
				part.text = part.text.replace("hunter2", "***");
		});
	const pi = await start(t, { extensions: [redact], files: { "one.env": "A=hunter2", "two.env": "B=hunter2" } });
	await pi.turn(read("one.env"), read("two.env"));
	await pi.dcp("pin r1");
	await compact(pi);
	await pi.dcp("restore r2");
	assert.match((await pi.turn()).text, /<result>\nA=\*\*\*.*<result>\nB=\*\*\*/s);
	assert.ok(pi.requests.every(({ text }) => !text.includes("hunter2")));
});

test("/dcp context adds up after a compaction, and counts kept pins as tool output", async (t) => {
	const pi = await start(t);
	await pi.turn(read("big1.ts"));
	await pi.dcp("pin r1");
	await compact(pi);
	const { tokens, categories } = await pi.report();
	const sum = Object.values(categories).reduce((a, b) => a + b);
	const sent = sizeOf(await pi.turn());
	assert.ok(Math.abs(sum - tokens) < 5 && Math.abs(tokens / sent - 1) < 0.05, `${sum}, ${tokens}, ${sent}`);
	assert.ok(categories.user < 100 && categories.summaries < 1000, JSON.stringify(categories));
	assert.ok(categories.summaries > 50 && categories.toolOutput > 20_000, JSON.stringify(categories));
});

test("an old version that is pinned by its label stays beside the newest of its pinned file", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"));
	await pi.dcp("pin r1");
	await pi.turn(edit("a.ts", 7, "Changed."), read("a.ts"));
	await pi.dcp("pin a.ts");
	await compact(pi);
	assert.deepEqual((await pi.turn()).text.match(/^r\d+ read a\.ts\n<result>/gm), [
		"r1 read a.ts\n<result>",
		"r3 read a.ts\n<result>",
	]);
});
