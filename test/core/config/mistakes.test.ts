import assert from "node:assert/strict";
import { test } from "node:test";
import { resolveConfig } from "../../../lib/core/config/resolve.ts";
import { table } from "../../support/core.ts";
import { assertWhole, start } from "../../support/pi.ts";
import { idle, read } from "../../support/steps.ts";

const textOf = (given) => (typeof given === "string" ? given : JSON.stringify(given));
const resolve = (given, model = "a/b") => resolveConfig([{ path: "config.json", text: textOf(given) }], model);
const STRAY_KEYS = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`x${at}`, 1]));

for (const given of [
	{ enabled: "no" },
	{ enabled: 0 },
	{ enabled: null },
	{ preset: "careful" },
	{ protectedFilePatterns: ["PLAN.md", null] },
	{ protectedFilePatterns: { "PLAN.md": true } },
	String.raw`{"protectedFilePatterns": ["docs\notes.md"]}`,
	String.raw`{"protectedFilePatterns": "\tests"}`,
	{ disabledModels: [["a/b"]] },
	{ experimental: { allowSubAgents: "never" } },
	{ manualMode: true },
	{ manualMode: { automaticStrategies: "off" } },
	{ turnProtection: { turns: 7.5 } },
	{ compaction: { mode: "summary" } },
	{ compress: false },
	{ compress: { permission: "denied" } },
	{ strategies: { agedOutput: false } },
	{ strategies: { staleReads: { enabled: "off" } } },
	{ commands: { protectedTools: 1 } },
	{ models: ["a/b"] },
	{ models: { "a/b": false } },
	{ models: { b: { enabled: false } } },
	{ models: { "a/*": { models: { "a/b": { enabled: false } } } } },
	{ summaries: { model: "x/y" }, models: { "a/b": { summaries: { model: "none" } } } },
	{ enable: false },
	{ Enabled: false },
	{ disabled: true },
	{ protectedFiles: ["PLAN.md"] },
	{ protected_file_patterns: ["PLAN.md"] },
	{ protectedTools: ["bash"] },
	{ "compress.permission": "deny", compress: { permission: "ask" } },
	{ "compress.permision": "deny" },
	{ compres: { permission: "deny" } },
	{ compress: { protectedFilePatterns: ["PLAN.md"] } },
	{ "pi-dcp": { enabled: false } },
	{ strategies: { errors: { enabled: false } } },
	{ ...STRAY_KEYS, enabled: "no" },
	'{"protectedFilePatterns": ["PLAN.md"], "protectedFilePatterns": []}',
	'{"compress": {"permission": "deny"}, "compress": {"mode": "range"}}',
	'{"models": {"a/b": {"enabled": false, "enabled": true}}}',
	'{"supersession": false, "supersession": true}',
	`{${'"debug": true, '.repeat(12)}"enabled": false, "enabled": true}`,
]) {
	test(`${textOf(given).slice(-80)} could lift a protection, so it pauses`, () => {
		assert.equal(resolve(given).fileToMend, "config.json");
	});
}

for (const given of [
	{ debug: "yes" },
	{ pruneNotification: "none" },
	{ compaction: { at: 5000 } },
	{ compress: { maxContextLimt: 1 } },
	{ compress: { modelMaxLimits: { b: 1 } } },
	{ compress: { protectUserMessages: true } },
	{ models: { "a/b": { debugg: true } } },
	{ strategies: { jev: { enabled: false } } },
	{ remarks: "mine" },
	'{"debug": true, "debug": false}',
	'{"enabled": true, "enabled": true}',
	'{"models": {"a/b": {"debug": false, "debug": true}}}',
]) {
	test(`${textOf(given)} lifts no protection, so it is only named`, () => {
		const { problems, fileToMend } = resolve(given);
		assert.deepEqual([problems.length, fileToMend], [1, undefined]);
	});
}

test("a list with a bad item prunes nothing, until /dcp set mends it", async (t) => {
	const pi = await start(t, { config: { protectedFilePatterns: ["a.ts", 7] } });
	const before = await pi.turn(read("a.ts"), read("a.ts"), read("b.ts"), read("b.ts"), ...idle());
	assert.match(pi.warnings().join(), /must be a list of strings.*\.\nUntil that file is mended, pi-dcp is paused/);
	assert.match(await pi.dcp("prune"), /is paused/);
	assertWhole(before.result(3), "b.ts");
	await pi.dcp("set protectedFilePatterns a.ts");
	const after = await pi.pruned(idle(1));
	assertWhole(after.result(1), "a.ts");
	assert.match(after.result(3), /duplicate/);
});

const OURS = { compress: { protectedTools: ["a"] }, strategies: { staleReads: { enabled: true } } };
const THEIRS = { commands: { protectedTools: ["b"] }, supersession: false };
const kept = ({ config }) => [config.compress.protectedTools, config.strategies.staleReads.enabled];
table("another pruner's keys hold", [
	["before ours", () => kept(resolve({ ...THEIRS, ...OURS })), [["a", "b"], false]],
	["after ours", () => kept(resolve({ ...OURS, ...THEIRS })), [["a", "b"], false]],
]);

const OFF_FOR_CLAUDE = { models: { "claude-*": { enabled: false } } };
table("a pattern with no provider", [
	["matches a model's id", () => resolve(OFF_FOR_CLAUDE, "anthropic/claude-opus-4-7").config.enabled, false],
	["matches no other model", () => resolve(OFF_FOR_CLAUDE, "openai/gpt-5.5").config.enabled, true],
]);

const inForce = (given) => {
	const { config, problems } = resolve(given, "a/b-5.5");
	return { config, problems };
};
const DENY = { compress: { permission: "deny" } };
const STEPS = { strategies: { agedOutput: { steps: 3 } } };
table(
	"a key with dots is read as meant",
	[
		["at the top", { "compaction.at": "150k" }, { compaction: { at: 150_000 } }],
		["with two dots", { "strategies.agedOutput.steps": 3 }, STEPS],
		["in a section", { strategies: { "agedOutput.steps": 3 } }, STEPS],
		["as a section", { "strategies.agedOutput": { steps: 3 } }, STEPS],
		["in a model's entry", { "models.a/b-5.5": DENY }, { models: { "a/b-5.5": DENY } }],
		["by model", { "compress.modelMaxLimits.a/b-5.5": 9e4 }, { compress: { modelMaxLimits: { "a/b-5.5": 9e4 } } }],
		["before the first-run default", { "compress.permission": "deny", compress: { permission: "allow" } }, DENY],
		["after the first-run default", { compress: { permission: "allow" }, "compress.permission": "deny" }, DENY],
		["by another pruner's name", { "supersession.enabled": false }, { supersession: false }],
	].map(([where, dotted, nested]) => [where, () => inForce(dotted), { ...inForce(nested), problems: [] }]),
);
