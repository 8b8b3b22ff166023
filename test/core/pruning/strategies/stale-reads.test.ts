import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { assertWhole, start } from "../../../support/pi.ts";
import { call, edit, idle, lines, read } from "../../../support/steps.ts";

const STALE = /^\[pruned by pi-dcp: stale read a\.ts/;

test("a read is stale when a later one returned its lines, however the path is spelt", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(
		read("a.ts", { offset: 10, limit: 50 }),
		read("./a.ts", { limit: 100 }),
		read(join(pi.cwd, "a.ts")),
		idle(),
	);
	assert.match(sent.result(1), STALE);
	assert.match(sent.result(2), STALE);
	assertWhole(sent.result(3), "a.ts");
});

test("what was returned counts, not what was asked for", async (t) => {
	const pi = await start(t, { files: { "long.ts": lines("long", 3000) } });
	const sent = await pi.pruned(read("long.ts", { offset: 2500, limit: 50 }), read("long.ts"), idle());
	assert.match(sent.result(1), /^long line 2500 /);
});

test("a read that a later one only overlaps stays", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(read("a.ts", { limit: 100 }), read("a.ts", { offset: 10, limit: 150 }), idle());
	assert.match(sent.result(1), /^a line 1 /);
});

test("a read stays when a later one stops short of its last lines", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(read("a.ts", { limit: 100 }), read("a.ts", { limit: 95 }), idle());
	assert.match(sent.result(1), /a line 100 /);
});

test("writing a file anew makes its read stale, and a small edit does not", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(
		read("a.ts"),
		read("b.ts"),
		call("write", { path: "./a.ts", content: "new" }),
		edit("b.ts", 7),
		idle(),
	);
	assert.match(sent.result(1), STALE);
	assertWhole(sent.result(2), "b.ts");
	assert.match(sent.result(4), /^Successfully/);
});
