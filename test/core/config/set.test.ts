import assert from "node:assert/strict";
import { lstatSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setInFile } from "../../../lib/core/config/set.ts";
import { writeFiles } from "../../../scripts/stage/scratch.ts";
import { start } from "../../support/pi.ts";
import { read } from "../../support/steps.ts";

const set = (text, key, value) => setInFile({ path: "config.json", text }, key, value).text;

for (const [before, key, value, after] of [
	[
		'\ufeff{ // mine\r\n\t"debug": false, /* keep */\r\n}',
		"debug",
		"TRUE",
		'\ufeff{ // mine\r\n\t"debug": true, /* keep */\r\n}',
	],
	[
		'{ // mine\r\n\t"debug": false\r\n}',
		"timing.mode",
		"immediate",
		'{ // mine\r\n\t"timing": { "mode": "immediate" },\r\n\t"debug": false\r\n}',
	],
	[
		'{"compress": {"mode": "range"}}',
		"compress.minContextLimit",
		"20k",
		'{"compress": { "minContextLimit": 20000,"mode": "range"}}',
	],
	[
		'{"compress": {"modelMaxLimits": {}}}',
		"compress.modelMaxLimits.openai/gpt-5.5",
		"40%",
		'{"compress": {"modelMaxLimits": { "openai/gpt-5.5": "40%"}}}',
	],
	['{"debug": 1, "debug": false}', "debug", "true", '{"debug": 1, "debug": true}'],
	['{"timing": null}', "timing.mode", "auto", '{"timing": { "mode": "auto" }}'],
	[
		"// nothing yet",
		"protectedFilePatterns",
		"A.md, *.{b,c}",
		'// nothing yet\n{ "protectedFilePatterns": [ "A.md", "*.{b,c}" ] }\n',
	],
]) {
	test(`set ${key} ${value} in ${JSON.stringify(before)}`, () => assert.equal(set(before, key, value), after));
}

for (const [text, key, value, message] of [
	["{}", "debugg", "true", /The nearest is "debug"/],
	["{}", "timing.mode", "soon", /must be one of "auto", "immediate"\.$/],
	["{}", "models.a/b.preset", "cautious", /as one object/],
	["{}", "protectedFilePatterns", "'PLAN.md'", /in double quotes/],
	["{}", "protectedFilePatterns", "{PLAN,TODO}.md", /A glob that starts with \[ or \{ goes in double quotes/],
	["{}", "models.a/b", '{"enabled": false, "enabled": true}', /"enabled" is given again/],
	["{}", "timing", "{}", /no single key/],
	['{"debug" true}', "debug", "true", /line 1: expected a colon/],
	['{"compress": {"maxContextLimit": 9}}', "compress.minContextLimit", "10", /must not be above/],
]) {
	test(`set ${key} ${value} in ${text} is refused`, () => assert.throws(() => set(text, key, value), message));
}

test("a setting applies at once, tools included, and a linked file stays a link", async (t) => {
	const pi = await start(t, { config: "{}", files: { ".pi/dcp.json": '{"debug": false}' } });
	const path = join(pi.home, ".pi-dcp/config.json");
	renameSync(path, `${path}.real`);
	symlinkSync(`${path}.real`, path);
	const tools = async () =>
		(await pi.turn(read("a.ts")))
			.of("tool")
			.map(({ text }) => text)
			.join();
	await pi.dcp("set compress.mode message");
	assert.match(await tools(), /toolCallIds/);
	await pi.dcp("set compress.permission deny");
	assert.doesNotMatch(await tools(), /"compress"/);
	await pi.dcp("set compress.permission allow");
	assert.match(await tools(), /"compress"/);
	assert.match(await pi.dcp("set debug true"), /Here it stays false, because of .*dcp\.json/);
	assert.ok(lstatSync(path).isSymbolicLink());
});

test("an equals sign may stand between key and value, with or without spaces", async (t) => {
	const pi = await start(t, { config: "{}" });
	for (const line of ["compaction.at=150k", "compaction.at = 150k", "compaction.at =150k", "compaction.at= 150k"]) {
		assert.match(await pi.dcp(`set ${line}`), /^compaction\.at is now 150000 /, line);
	}
});

test("a change that leaves pi-dcp paused says why", async (t) => {
	const pi = await start(t, { config: "{}" });
	writeFiles(pi.home, { ".pi-dcp/config.json": '{"compress": {"permision": "deny"}}' });
	await pi.dcp("set compress.permission deny");
	assert.match(pi.warnings().join(), /unknown key "compress\.permision".*pi-dcp is paused/s);
	await pi.dcp("unset compress.permision");
	assert.doesNotMatch(pi.status.dcp, /paused/);
});

test("set and unset say what they replace", async (t) => {
	const pi = await start(t, { config: { protectedFilePatterns: ["PLAN.md"], compress: { protectedTools: ["bash"] } } });
	assert.match(await pi.dcp("set protectedFilePatterns NOTES.md"), /is now \["NOTES.md"\] .* It was \["PLAN.md"\]\.$/);
	assert.match(await pi.dcp("set strategies.agedOutput.protectedTools web"), /It was \["ask",/);
	assert.match(await pi.dcp("unset protectedFilePatterns"), /It was \["NOTES.md"\]\./);
	assert.match(await pi.dcp("unset compress"), /compress\.protectedTools was \["bash"\]\./);
});
