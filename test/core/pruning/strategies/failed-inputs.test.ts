import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "../../../support/pi.ts";
import { bash, call, edit, idle, recall } from "../../../support/steps.ts";

const LONG = `echo broken; exit 3 # ${"x".repeat(57)}😀${"y".repeat(2000)}`;
const shortWindow = { turnProtection: { turns: 1 } };

test("long arguments of a failed call are cut, keeping keys, types and the error", async (t) => {
	const pi = await start(t);
	const sent = await pi.pruned(call("bash", { command: LONG, timeout: 5 }), idle(20));
	assert.deepEqual(Object.keys(sent.args(1)), ["command", "timeout"]);
	assert.equal(sent.args(1).timeout, 5);
	assert.match(sent.args(1).command, /^echo broken; exit 3 # x+\[cut by pi-dcp: 2002 more characters .*recall r1\]$/);
	assert.match(sent.result(1), /broken[\s\S]*code 3/);
	assert.deepEqual((await pi.turn(idle(3))).args(1), sent.args(1));
	assert.equal((await pi.turn(recall({ id: "r1" }))).result(-1).split("\n")[1], LONG);
});

test("/dcp restore brings the arguments back", async (t) => {
	const pi = await start(t);
	assert.match((await pi.pruned(bash(LONG), idle(20))).args(1).command, /cut by pi-dcp/);
	await pi.dcp("restore r1");
	assert.equal((await pi.pruned()).args(1).command, LONG);
});

test("they wait for purgeErrors.turns turns", async (t) => {
	const pi = await start(t, { config: { ...shortWindow, timing: { mode: "immediate" } } });
	await pi.turn(bash(LONG));
	assert.equal((await pi.turn()).args(1).command, LONG);
	assert.match((await pi.turn()).args(1).command, /cut by pi-dcp/);
});

test("without a user message, six steps count as a turn", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } } });
	await pi.turn(bash(LONG), idle(22));
	assert.equal(
		pi.requests.findIndex(({ text }) => text.includes("cut by pi-dcp")),
		13,
	);
});

test("a failed edit and a successful command keep their arguments", async (t) => {
	const pi = await start(t);
	const fine = LONG.replace("exit 3", "true");
	const sent = await pi.pruned(edit("a.ts", 999, LONG), bash(fine), idle(25));
	assert.equal(sent.args(1).edits[0].newText, LONG);
	assert.equal(sent.args(2).command, fine);
});
