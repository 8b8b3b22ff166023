import assert from "node:assert/strict";
import { test } from "node:test";
import { setInFile, unsetInFile } from "../../../lib/core/config/set.ts";
import { table } from "../../support/core.ts";
import { start } from "../../support/pi.ts";

const unset = (text, key) => unsetInFile({ path: "config.json", text }, key).text;

table(
	"unset",
	[
		["the first key", '{ "debug": true, "enabled": true }', "debug", '{ "enabled": true }'],
		["the last key", '{ "enabled": true, "debug": true }', "debug", '{ "enabled": true }'],
		["the only key", '{\n\t"debug": true\n}\n', "debug", "{\n}\n"],
		["a trailing comma", '{\n\t"enabled": true,\n\t"debug": true,\n}', "debug", '{\n\t"enabled": true,\n}'],
		[
			"comments, blank lines, a BOM and CRLF",
			'\ufeff{\r\n\t"enabled": true, // a, b\r\n\r\n\t// above\r\n\t"debug": true // beside\r\n}',
			"debug",
			'\ufeff{\r\n\t"enabled": true // a, b\r\n\r\n\t// above\r\n\t// beside\r\n}',
		],
		[
			"a list over several lines",
			'{\n\t"disabledModels": [\n\t\t"a//b", // slow\n\t\t"c"\n\t],\n\t"debug": true\n}',
			"disabledModels",
			'{\n\t\t// slow\n\t"debug": true\n}',
		],
		["a key given twice", '{"debug": true, "enabled": true, "debug": false}', "debug", '{"enabled": true}'],
		["a model with dots", '{"models": {"a/b-5.5": "cautious"}}', "models.a/b-5.5", '{"models": {}}'],
		["a section", '{"timing": {"mode": "auto"}, "debug": true}', "timing", '{"debug": true}'],
		["a misspelt key", '{"debugg": true}', "debugg", "{}"],
		["a key written with dots", '{"timing.mode": "auto"}', "timing.mode", "{}"],
		["a section written with dots", '{"timing.mode": "auto", "debug": true}', "timing", '{"debug": true}'],
		[
			"dots in a section",
			'{"strategies": {"agedOutput.steps": 3}}',
			"strategies.agedOutput.steps",
			'{"strategies": {}}',
		],
	].map(([what, before, key, after]) => [what, () => unset(before, key), after]),
);

for (const [text, key, message] of [
	["{}", "debug", /debug is not set in config\.json/],
	["{}", "debugg", /The nearest is "debug"/],
	['{"debug" true}', "debug", /line 1: expected a colon/],
	['{"disabledModels": ["a"]}', "disabledModels.", /unknown key/],
]) {
	test(`unset ${key} in ${text} is refused`, () => assert.throws(() => unset(text, key), message));
}

test("set changes the section that counts, where one is given twice", () => {
	const text = '{"timing": {"mode": "auto"}, "timing": {}}';
	assert.equal(
		setInFile({ path: "", text }, "timing.mode", "immediate").text,
		'{"timing": {"mode": "auto"}, "timing": { "mode": "immediate"}}',
	);
});

test("set changes a key with dots where it stands, and leaves no second form", () => {
	const text = '{"compaction.at": 50000, "compaction": {"at": 60000}}';
	assert.equal(
		setInFile({ path: "", text }, "compaction.at", "70k").text,
		'{"compaction.at": 70000, "compaction": {}}',
	);
});

test("/dcp set shows a key, /dcp unset takes it out at once, and both complete", async (t) => {
	const config = '{\n\t// mine\n\t"compress": { "permission": "deny" },\n\t"models": { "x/*": "cautious" }\n}';
	const pi = await start(t, { config });
	assert.match(await pi.dcp("set compress.permission"), /^compress\.permission = "deny", from .*config\.json\nWhether/);
	assert.match(await pi.dcp("set models.x/y"), /is not set/);
	assert.match(await pi.dcp("set debugg"), /The nearest is "debug"/);
	assert.equal(pi.homeFile("config.json"), config);

	assert.match(await pi.dcp("unset compress.permission"), /\ncompress\.permission = "allow", by default$/);
	assert.equal(pi.homeFile("config.json"), config.replace(' "permission": "deny"', ""));
	assert.ok((await pi.turn()).tools.includes("compress"));

	const { getArgumentCompletions } = pi.session.extensionRunner.getCommand("dcp");
	for (const verb of ["set", "unset"]) {
		const offered = await getArgumentCompletions(`${verb} models.x`);
		assert.deepEqual(
			offered.map(({ value }) => value),
			[`${verb} models.x/*`],
		);
	}
});
