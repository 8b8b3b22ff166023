import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../../../scripts/stage/scratch.ts";
import { start } from "../../support/pi.ts";
import { bash, bulk, call, compress, echoTools, edit, FILES, idle, read, recall } from "../../support/steps.ts";

const withoutLabel = (text) => text.replace(/\n\[r\d+\]$/, "");
async function swept(t, steps, options) {
	const pi = await start(t, options);
	await pi.turn(steps);
	await pi.dcp("sweep");
	return Object.assign(pi, { recall: async (args) => withoutLabel((await pi.turn(recall(args))).result(-1)) });
}

test("a label or a call id gives the exact original, images too", async (t) => {
	const pi = await swept(t, [read("a.ts"), read("dot.png")]);
	assert.equal(await pi.recall({ id: "r1" }), FILES["a.ts"]);
	assert.equal(await pi.recall({ id: "call_1" }), FILES["a.ts"]);
	assert.equal(await pi.recall({ id: "r2" }), withoutLabel(pi.requests[2].result(2)));
	assert.match(pi.last.result(-1), /<image>/);
});

test("offset, limit and pattern choose lines", async (t) => {
	const pi = await swept(t, [read("a.ts")]);
	assert.match(
		await pi.recall({ id: "r1", offset: 5, limit: 2 }),
		/^a line 5 .*\na line 6 .*\n+\[.*Use offset=7 to continue\.\]$/,
	);
	assert.match(await pi.recall({ id: "r1", pattern: "line 1[05]0 " }), /^100: a line 100 .*\n150: a line 150 .*\n$/);
	assert.match(await pi.recall({ id: "r1", pattern: "(" }), /No line of r1 matches/);
	assert.match(await pi.recall({ id: "r1", offset: 999 }), /only 200 lines/);
});

test("a long original comes in pages within Pi's limits, which join to the whole", async (t) => {
	const text = `${"😀".repeat(30_000)}\n${"x\n".repeat(3000)}end`;
	const pi = await swept(t, [call("dump", { text })], {
		extensions: [echoTools("dump")],
		model: { maxTokens: 32_000 },
	});
	let joined = "";
	for (let offset = 1; offset; ) {
		const page = await pi.recall({ id: "r1", offset });
		assert.ok(Buffer.byteLength(page) <= 50 * 1024 && page.split("\n").length <= 2000);
		const [notice = "", next] = /\n\[r1 has \d+ lines\. Use offset=(\d+) to continue\.\]$/.exec(page) ?? [];
		joined += page.slice(0, page.length - notice.length);
		offset = Number(next);
	}
	assert.ok(joined === text);
});

test("a query lists the pruned results that match, by label", async (t) => {
	const pi = await swept(t, [read("a.ts"), read("b.ts")]);
	await pi.turn(bash("head -50 b.ts"));
	const found = await pi.recall({ query: "b line 42" });
	assert.match(found, /^r2 read b\.ts: b line 42 /m);
	assert.doesNotMatch(found, /^r3/m);
	assert.match(await pi.recall({ query: "absent" }), /^0 hits/);
	assert.match(
		await pi.recall({ query: "nothing similar ".repeat(9) }),
		/^0 hits for "[a-z ]{79}…" in what is pruned or compacted\.$/,
	);
});

test("a message that was redacted is recalled as redacted, whatever other fields it has", async (t) => {
	const pi = await start(t);
	const { sessionManager } = pi.session;
	const id = sessionManager.appendMessage({ role: "user", content: "secret", command: "/login", timestamp: 1 });
	sessionManager.appendContextEdit(id, { content: "redacted" });
	assert.equal((await pi.turn(recall({ id: "m1" }))).result(-1), "redacted");
});

test("it warns when the file has been edited since, by a tool or otherwise", async (t) => {
	const pi = await swept(t, [read("a.ts"), read("b.ts"), read("c.ts")]);
	await pi.turn(edit("a.ts", 1), bash("echo more >> b.ts"));
	assert.match(await pi.recall({ id: "r1" }), /edited since/);
	assert.match(await pi.recall({ id: "r2" }), /edited since/);
	assert.doesNotMatch(await pi.recall({ id: "r3" }), /edited since/);
});

test("a wrong call gets an error that says what to give", async (t) => {
	const pi = await swept(
		t,
		["a.ts", "b.ts"].map((path) => call("read", { path }, "call_0")),
	);
	assert.match(await pi.recall({ id: "r77" }), /Labels run from r1 to r2/);
	assert.match(await pi.recall({ id: "call_0" }), /r1 \(read a\.ts\), r2 \(read b\.ts\)/);
	assert.match(await pi.recall({}), /Give id/);
});

test("a pattern that backtracks without end is stopped", async (t) => {
	const pi = await swept(t, [read("as.txt")], { files: { "as.txt": `${"a".repeat(400)}!` } });
	assert.match(await pi.recall({ id: "r1", pattern: "^(a+)+$" }), /takes too long/);
});

test("a duplicate can be recalled after the newer copy was pruned and both were compacted away", async (t) => {
	const pi = await start(t, { settings: { compaction: { keepRecentTokens: 1 } } });
	await pi.pruned(read("a.ts"), read("a.ts"), bulk(), idle(16));
	await pi.session.compact();
	const sent = await pi.turn(recall({ id: "r1" }));
	assert.deepEqual(sent.results.map(withoutLabel), [FILES["a.ts"]]);
});

test("a marker of this session pasted into write, edit or bash is blocked", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(read("a.ts"), read("a.ts"), bash(`sh missing.sh # ${"x".repeat(900)}`), idle(20));
	const [stub, cut] = [sent.result(1), sent.args(3).command];
	await pi.turn(call("write", { path: "a.ts", content: `top\n${stub}` }), edit("a.ts", 1, stub), bash(cut));
	assert.deepEqual(
		pi.last.results.slice(-3).map((text) => /recall \{"id":"(r\d)"\}/.exec(text)?.[1]),
		["r1", "r1", "r3"],
	);
	assert.equal(readFileSync(join(pi.cwd, "a.ts"), "utf8"), FILES["a.ts"]);
});

test("a pasted stub of a compression points to its own original, or to the choices", async (t) => {
	const pi = await start(t);
	const stub = (await pi.turn(read("a.ts"), read("b.ts"), idle(), compress("r1", "r2"))).result(2);
	await pi.turn([stub, stub.replace(/\].*/, "]")].map((content) => call("write", { path: "b.ts", content })));
	assert.deepEqual(pi.last.result(-2).match(/r\d/g), ["r2"]);
	assert.match(pi.last.result(-1), /"r1"\} for read a.ts, .*"r2"\} for read b.ts/);
});

test("pi-dcp's own source and docs can still be written", async (t) => {
	const pi = await start(t);
	await pi.pruned(read("a.ts"), read("a.ts"), idle());
	const content = ["lib/core/edits/stubs.ts", "skills/pi-dcp/SKILL.md"]
		.map((name) => readFileSync(join(ROOT, name), "utf8"))
		.join("");
	assert.match((await pi.turn(call("write", { path: "copy.ts", content }))).result(-1), /^Successfully wrote/);
});

test("a pattern with no id searches as an expression, and a deleted file gets the warning", async (t) => {
	const pi = await start(t);
	await pi.pruned(read("a.ts"), read("a.ts"), bash("rm a.ts"), idle());
	const sent = await pi.turn(recall({ pattern: "^a line 1.7 of" }), recall({ id: "r1", limit: 1 }));
	assert.match(sent.result(-2), /r1 read a.ts: a line 107 of/);
	assert.match(sent.result(-1), /Warning: the file has been edited/);
});
