import assert from "node:assert/strict";
import { test } from "node:test";
import { assertWhole, start } from "../support/pi.ts";
import { idle, read } from "../support/steps.ts";
import { fillDisk } from "./full-disk.ts";

const isBatch = (_path, line) => line.includes('"kind":"batch"');

test("a decision that the disk cannot take is not applied, the user is told, and the session resumes whole", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" }, turnProtection: { enabled: false } } });
	const free = fillDisk(t, "appendFileSync", isBatch);
	assertWhole((await pi.turn(read("a.ts"), read("a.ts"), idle(2))).result(1), "a.ts");
	assert.equal(pi.warnings().length, 1);
	assert.match(pi.warnings()[0], /^pi-dcp: The session file could not be written \(ENOSPC/);
	assert.match(await pi.dcp("prune"), /^The session file could not be written/);
	free();
	const before = pi.entries().map(({ id }) => id);
	await pi.restart();
	assert.deepEqual(
		pi.entries().map(({ id }) => id),
		before,
	);
	assert.match((await pi.turn()).result(1), /duplicate/);
});
