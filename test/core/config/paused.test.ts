import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../../../scripts/stage/scratch.ts";
import { assertWhole, start } from "../../support/pi.ts";
import { call, FILES, idle, read, SUMMARY } from "../../support/steps.ts";

const BROKEN = '{\n"debug": true\n"enabled": false}';
const MANY_MODELS = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`a/${at}`, "cautious"]));
const twice = (file) => [read(file), read(file), ...idle()];
const save = (pi, text) => writeFiles(pi.home, { ".pi-dcp/config.json": text });
const bytesOf = (pi) => readFileSync(join(pi.home, ".pi-dcp/config.json"));
const decisions = (pi) => pi.entries().filter(({ customType }) => customType === "pi-dcp");

async function assertUntouched(pi, message) {
	const sent = await pi.turn(read("a.ts"));
	assert.deepEqual([sent.result(1), sent.tools, decisions(pi)], [FILES["a.ts"], ["read", "bash", "edit", "write"], []]);
	assert.match(pi.warnings().at(-1), message);
	assert.match(pi.warnings().at(-1), /pi-dcp is paused/);
	assert.match(pi.status.dcp, /paused/);
	assert.match(await pi.dcp("config"), message);
}

for (const [what, config, message] of [
	["broken syntax", BROKEN, /config\.json: line 3: expected a comma/],
	["UTF-16", Buffer.from('\ufeff{"enabled": false}', "utf16le"), /encoding is not UTF-8/],
	["UTF-16 with no mark", Buffer.from("// mine\n{}", "utf16le"), /encoding is not UTF-8/],
	["Latin-1 in a pattern", Buffer.from('{\n"protectedFilePatterns": ["ü.md"]}', "latin1"), /line 2: its encoding/],
	["more than 1 MB", `{"enabled": false}${" ".repeat(2 ** 20)}`, /limit of 1 MB/],
	["too many settings", JSON.stringify({ models: MANY_MODELS }), /limit of 1000/],
	["deep nesting", "[".repeat(100_000), /limit of 32/],
]) {
	test(`a file with ${what} is named once and left as it is, and a new session stays untouched`, async (t) => {
		const pi = await start(t, { config });
		await assertUntouched(pi, message);
		assert.equal(pi.warnings().length, 1);
		assert.deepEqual(bytesOf(pi), Buffer.from(config));
	});
}

test("a project's file that cannot be read pauses too, and so does a link to nothing", async (t) => {
	const pi = await start(t, { files: { ".pi/dcp.json": BROKEN } });
	await assertUntouched(pi, /dcp\.json: line 3/);
	rmSync(join(pi.cwd, ".pi/dcp.json"));
	symlinkSync("gone", join(pi.cwd, ".pi/dcp.json"));
	await pi.restart();
	await assertUntouched(pi, /link to a file that does not exist/);
});

const EAGER = { timing: { mode: "immediate" }, turnProtection: { enabled: false } };
for (const [what, more] of [
	["the default tools", {}],
	["no compress", { compress: { permission: "deny" } }],
	["the user's own compress", { compress: { mode: "message" }, experimental: { customPrompts: true } }],
]) {
	test(`a pause keeps the request of a session with ${what}, and mending the file ends it`, async (t) => {
		const config = JSON.stringify({ ...EAGER, ...more });
		const pi = await start(t, { config, home: { "prompts/overrides/compress-message.md": "My own words." } });
		const before = await pi.turn(read("a.ts"), read("a.ts"));
		const [recorded, { rewrites }] = [decisions(pi), pi];
		save(pi, BROKEN);
		await pi.restart();
		const sent = await pi.turn(read("b.ts"), read("b.ts"));
		assert.match(sent.result(1), /duplicate/);
		assertWhole(sent.result(3), "b.ts");
		for (const line of ["prune", "sweep", "pin r3", "manual on"]) assert.match(await pi.dcp(line), /is paused/, line);
		assert.deepEqual([sent.of("tool"), decisions(pi), pi.rewrites], [before.of("tool"), recorded, rewrites]);
		save(pi, config);
		assert.match((await pi.turn()).result(3), /duplicate/);
		assert.doesNotMatch(pi.status.dcp, /paused/);
	});
}

test("in a pause, compress is refused, a compaction keeps the tools, and /dcp off works", async (t) => {
	const settings = { compaction: { keepRecentTokens: 100 } };
	const pi = await start(t, { config: { compress: { mode: "message" } }, settings });
	const before = await pi.pruned(twice("a.ts"));
	save(pi, BROKEN);
	await pi.session.reload();
	const sent = await pi.turn(call("compress", { toolCallIds: "r2", topic: "a", summary: SUMMARY }));
	assert.match(sent.result(-1), /pi-dcp is paused/);
	await pi.session.compact();
	await pi.restart();
	assert.deepEqual((await pi.turn()).of("tool"), before.of("tool"));
	await pi.dcp("off");
	assert.deepEqual((await pi.turn()).tools, ["read", "bash", "edit", "write"]);
	assert.match(await pi.dcp("on"), /stays paused/);
});

test("a Latin-1 letter in a comment changes nothing, and /dcp set does not garble it", async (t) => {
	const config = Buffer.from('// für mich\n{"protectedFilePatterns": ["a.ts"]}', "latin1");
	const pi = await start(t, { config });
	const sent = await pi.pruned(read("b.ts"), read("b.ts"), twice("a.ts"));
	assert.match(sent.result(1), /duplicate/);
	assertWhole(sent.result(3), "a.ts");
	assert.deepEqual(pi.warnings(), []);
	assert.match(await pi.dcp("set debug true"), /not written: .* save it as UTF-8/);
	assert.deepEqual(bytesOf(pi), config);
});
