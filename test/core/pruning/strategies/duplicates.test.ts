import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertWhole, GONE, start } from "../../../support/pi.ts";
import { call, echoTools, FILES, idle, read } from "../../../support/steps.ts";

const DUPLICATE = /^\[pruned by pi-dcp: duplicate read call/;

test("the newest of identical calls stays, in any key order, also inside the protected window", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(
		call("read", { path: "a.ts", offset: 1 }),
		read("b.ts"),
		idle(),
		call("read", { offset: 1, path: "a.ts" }),
	);
	assert.match(sent.result(1), DUPLICATE);
	assertWhole(sent.result(2), "b.ts");
	assertWhole(sent.result(-1), "a.ts");
});

test("a failure never replaces a success", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"));
	rmSync(join(pi.cwd, "a.ts"));
	const sent = await pi.pruned(read("a.ts"), idle());
	assertWhole(sent.result(1), "a.ts");
	assert.match(sent.result(2), /ENOENT/);
});

test("a duplicate goes with no command, and the stored session keeps it", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(read("big1.ts"), read("big1.ts"), read("big1.ts"), idle(30));
	assert.match(sent.result(1), GONE);
	assert.ok(pi.rewrites <= 2);
	const stored = pi.entries().find(({ message }) => message?.role === "toolResult");
	assertWhole(stored.message.content[0].text, "big1.ts");
});

test("calls that share a provider's id are told apart", async (t) => {
	const pi = await start(t);
	const reads = (...paths) => paths.map((path) => call("read", { path }, "call_0"));
	await pi.pruned(reads("a.ts", "b.ts", "c.ts", "a.ts"), idle());
	const sent = await pi.turn(reads("d.ts"));
	assert.match(sent.result(1), DUPLICATE);
	for (const [nth, file] of [
		[2, "b.ts"],
		[3, "c.ts"],
		[4, "a.ts"],
		[-1, "d.ts"],
	])
		assertWhole(sent.result(nth), file);
});

test("a cancelled ! command does not replace one that finished", async (t) => {
	const pi = await start(t);
	await pi.turn();
	pi.session.recordBashResult("make", { output: FILES["a.ts"], exitCode: 0, cancelled: false });
	pi.session.recordBashResult("make", { output: "", exitCode: undefined, cancelled: true });
	assertWhole((await pi.pruned(idle(12))).text, "a.ts");
});

test("a different answer to the same question is no duplicate", async (t) => {
	const answers = ["a.ts", "b.ts", "b.ts"].map((name) => FILES[name]);
	const person = (pi) =>
		pi.on("tool_result", ({ toolName }) =>
			toolName === "ask_user" ? { content: [{ type: "text", text: answers.shift() }] } : undefined,
		);
	const pi = await start(t, { extensions: [echoTools("ask_user"), person] });
	const sent = await pi.pruned(
		answers.map(() => call("ask_user", { text: "What next?" })),
		idle(),
	);
	assertWhole(sent.result(1), "a.ts");
	assert.match(sent.result(2), /duplicate/);
});
