import assert from "node:assert/strict";
import { test } from "node:test";
import { takesOnlyRedundant } from "../../../lib/core/pruning/kept.ts";
import { scripted, table } from "../../support/core.ts";
import { assertWhole, GONE, start } from "../../support/pi.ts";
import { bash, bulk, cats, idle, read } from "../../support/steps.ts";

const at = (size, recall) => {
	const input = scripted({ compaction: { reserveTokens: 100_000 } }).input();
	return takesOnlyRedundant({ ...input, size: () => size, tools: { compress: false, recall } });
};

table("only what is redundant goes", [
	["not with recall", () => at(1, true), false],
	["without it, up to a tenth below the line", () => at(90_000, false), true],
	["but no nearer", () => at(90_001, false), false],
]);

const tools = ["read", "bash"];

test("without recall, old output and failed input stay, the user is told why, and duplicates still go", async (t) => {
	const pi = await start(t, { tools });
	const failing = `exit 1 # ${"x".repeat(900)}`;
	const tiny = Array.from({ length: 42 }, (_, nth) => read("tiny.txt", { limit: nth + 1 }));
	const request = await pi.pruned(bulk(4), bash(failing), tiny);
	assertWhole(request.result(1), "big1.ts");
	assert.deepEqual([request.args(5).command, request.digests], [failing, []]);
	assert.match(await pi.dcp("list big1"), /no recall tool/);
	assert.match((await pi.report()).whyNothingPruned, /no recall tool/);
	assert.match((await pi.pruned(read("big1.ts"))).result(1), /duplicate read call/);
});

test("without recall, old output goes once the line is near", async (t) => {
	const pi = await start(t, { tools, model: { contextWindow: 64_000 } });
	assertWhole((await pi.turn(cats(3), idle(12))).result(1), "big1.ts");
	assert.match((await pi.turn(cats(1, 4), idle(1))).result(1), GONE);
	assert.deepEqual([pi.overflows, pi.compactions()], [[], []]);
});
