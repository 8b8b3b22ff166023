import assert from "node:assert/strict";
import { constants } from "node:buffer";
import { readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { start } from "../support/pi.ts";
import { bash, bulk, call, idle, read, recall, say, together } from "../support/steps.ts";

const CAUSE = "tenant id is taken from the stale cookie";
const files = { "auth.log": `started\n${CAUSE}\n\x1b[2Jdone`, "build.log": "why is the build slow" };

test("after a compaction, the model and the user find a result by a question, and read a range", async (t) => {
	const pi = await start(t, { files, settings: { compaction: { keepRecentTokens: 1 } } });
	await pi.turn(together(say("First the log."), read("auth.log")), read("build.log"), read("dot.png"));
	await pi.turn(read("a.ts"));
	await pi.session.compact();
	const query = "why is the tenant wrong?";
	const sent = await pi.turn(recall({ query }), recall({ id: "r1-r2" }), recall({ id: "r1", query: "which cookies" }));
	assert.equal(sent.result(-3).split("\n")[1], `r1 read auth.log: ${CAUSE}`);
	assert.match(
		sent.result(-2),
		/^--- m2 assistant\nFirst the log\.\n--- r1 read auth\.log\n.*\nstarted\n[\s\S]*--- r2 /,
	);
	assert.equal(sent.result(-1).trim(), `2: ${CAUSE}`);

	const shown = await pi.dcp(`recall ${query}`);
	assert.ok(shown.endsWith(sent.result(-3).replace(/\n\[r\d+\]$/, "")), shown);
	assert.match(await pi.dcp("recall r1 offset=3"), /1 line\n\ufffd\[2Jdone$/);
	assert.match(await pi.dcp("recall m2 to m3"), /--- r2 read build\.log/);
	assert.match(await pi.dcp("recall r3"), /also gets 1 image/);
	assert.match(await pi.dcp("recall r99"), /Labels run from r1 to r7/);
});

test("the words of a folded step are found, and given by their label", async (t) => {
	const pi = await start(t);
	await pi.pruned(together(say("I suspect the proxy."), bash("cat a.ts")), bulk(), idle(16));
	assert.match(pi.last.digests[0], /^r1 bash/m);
	const sent = await pi.turn(recall({ query: "proxy" }), recall({ id: "[M2]" }));
	assert.match(sent.result(-2), /^m2 assistant: I suspect the proxy\.$/m);
	assert.equal(sent.result(-1), "I suspect the proxy.");
});

test("a file that has grown past what can be read still gets its warning", async (t) => {
	const pi = await start(t, { files: { "large.log": "a line\n".repeat(200_000) } });
	await pi.turn(call("read", { path: "large.log", limit: 5 }), idle(3));
	assert.doesNotMatch((await pi.turn(recall({ id: "r1" }))).result(-1), /edited since/);
	const log = join(pi.cwd, "large.log");
	t.after(() => rmSync(log));
	truncateSync(log, constants.MAX_STRING_LENGTH + 1);
	assert.match((await pi.turn(recall({ id: "r1" }))).result(-1), /edited since/);
});

test("what a range has shortened cannot be pasted into a file, until pi-dcp is off", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(bulk(2), recall({ id: "r1-r2" }));
	const [content] = /.*\[cut by pi-dcp.*recall r2\].*/.exec(sent.result(-1));
	const paste = call("write", { path: "big2.ts", content });
	assert.match((await pi.turn(paste)).result(-1), /placeholder.*\(recall \{"id":"r2"\} for read big2\.ts\)/);
	await pi.dcp("off");
	await pi.turn(paste);
	assert.equal(readFileSync(join(pi.cwd, "big2.ts"), "utf8"), content);
});

test("escape codes stay text in what Tab offers", async (t) => {
	const pi = await start(t);
	await pi.dcp("pin a\x1b[2Jb.ts");
	const [item] = await pi.session.extensionRunner.getCommand("dcp").getArgumentCompletions("unpin a");
	assert.deepEqual([item.value, item.label], ["unpin a\ufffd[2Jb.ts", "a\ufffd[2Jb.ts"]);
});

test("recall is marked read-only, for extensions that ask before other tools", async (t) => {
	const pi = await start(t);
	const annotationsOf = (tool) => pi.session.getAllTools().find(({ name }) => name === tool).annotations;
	assert.deepEqual([annotationsOf("recall").readOnlyHint, annotationsOf("compress")?.readOnlyHint], [true, undefined]);
});
