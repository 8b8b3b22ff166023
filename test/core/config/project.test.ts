import assert from "node:assert/strict";
import { test } from "node:test";
import { resolveConfig } from "../../../lib/core/config/resolve.ts";
import { table } from "../../support/core.ts";
import { assertWhole, start } from "../../support/pi.ts";
import { bulk, idle, read } from "../../support/steps.ts";

const nested = (key, value) => key.split(".").reduceRight((inner, name) => ({ [name]: inner }), value);
const forModel = (keys) => ({ models: { "a/*": keys } });
const resolve = (users, projects) =>
	resolveConfig(
		[
			{ path: "user", text: JSON.stringify(users) },
			{ path: "project", text: JSON.stringify(projects), isProjects: true },
		],
		"a/b",
	);
const valueIn = ({ settings }, key) => settings.find((one) => one.key === key).value;
const STRATEGIES = ["deduplication", "purgeErrors", "staleReads", "agedOutput"].map((name) => `strategies.${name}`);

/** A key, a value that the project cannot undo, and one that it can tighten to that. */
const GUARDED = [
	["enabled", false, true],
	["preset", "cautious", "balanced"],
	["preset", "balanced", "aggressive"],
	["pruneNotification", "detailed", "minimal"],
	["headlessSummary", true, false],
	["experimental.customPrompts", true, false],
	["experimental.allowSubAgents", false, true],
	["manualMode.enabled", true, false],
	["manualMode.automaticStrategies", false, true],
	["turnProtection.enabled", true, false],
	["turnProtection.turns", 3, 2],
	["turnProtection.maxSteps", 10, 9],
	["turnProtection.maxSteps", 0, 99],
	["timing.mode", "auto", "immediate"],
	["compaction.mode", "pi", "digest"],
	["compress.permission", "deny", "ask"],
	["compress.permission", "ask", "allow"],
	["compress.showCompression", true, false],
	["compress.iterationNudgeThreshold", 0, 8],
	...[...STRATEGIES, "strategies.foldSteps"].map((name) => [`${name}.enabled`, false, true]),
];
for (const [key, tight, loose] of GUARDED) {
	test(`a project may take ${key} from ${loose} to ${tight}, and by no route back`, () => {
		const [kept, lifted] = [nested(key, tight), nested(key, loose)];
		for (const users of [kept, forModel(kept)]) {
			for (const projects of [lifted, forModel(lifted)]) {
				const resolved = resolve(users, projects);
				assert.deepEqual([valueIn(resolved, key), resolved.project.ignored], [tight, [key]]);
			}
		}
		const tightened = resolve(lifted, kept);
		assert.deepEqual([valueIn(tightened, key), tightened.project.ignored], [tight, []]);
	});
}

const LISTS = ["compress", ...STRATEGIES].map((section) => `${section}.protectedTools`);
for (const key of ["protectedFilePatterns", "disabledModels", ...LISTS]) {
	test(`the lists of ${key} add up`, () => {
		const [mine, theirs] = [nested(key, ["mine"]), nested(key, ["theirs"])];
		for (const users of [mine, forModel(mine)]) {
			for (const projects of [theirs, forModel(theirs)]) {
				assert.deepEqual(valueIn(resolve(users, projects), key), ["mine", "theirs"]);
			}
		}
	});
}

const row = (what, key, users, projects, value) => [what, () => valueIn(resolve(users, projects), key), value];
const [FOOTER, SUMMARIES] = ["pruneNotification", "summaries.model"];
const [STALE_READS, CEILING] = ["strategies.staleReads.enabled", "compress.modelMaxLimits.a/*"];
table("a project", [
	row("cannot hide the footer", FOOTER, {}, { [FOOTER]: "off" }, "minimal"),
	row("cannot show what the user hid", FOOTER, { [FOOTER]: "off" }, { [FOOTER]: "detailed" }, "off"),
	row("cannot choose a second model", SUMMARIES, {}, nested(SUMMARIES, "x/y"), ""),
	row("cannot shrink the window by a model's preset", "turnProtection.maxSteps", {}, forModel("aggressive"), 6),
	row("cannot use another pruner's key", STALE_READS, nested(STALE_READS, false), { supersession: true }, false),
	row("can set a model's limit", CEILING, {}, nested(CEILING, "50%"), "50%"),
	row("can tune a strategy", "strategies.agedOutput.steps", {}, { sizeAgeDecay: { steps: 2 } }, 2),
	[
		"may repeat the user's values",
		() => resolve({}, resolveConfig([]).config).project,
		{ path: "project", ignored: [] },
	],
]);

test("a cloned project lifts no protection, and one line says what was ignored", async (t) => {
	const project = {
		protectedFilePatterns: ["b.ts"],
		compress: { permission: "allow" },
		timing: { mode: "immediate" },
		pruneNotification: "off",
	};
	const config = { protectedFilePatterns: ["a.ts"], compress: { permission: "deny" } };
	const pi = await start(t, { config, files: { ".pi/dcp.json": JSON.stringify(project) } });
	const ignored = "compress.permission, timing.mode, pruneNotification";
	const line = `${pi.cwd}/.pi/dcp.json is in force, except for what only your own config may change: ${ignored}.`;
	assert.deepEqual(pi.notices, [{ text: `pi-dcp: ${line}`, level: "warning" }]);
	const sent = await pi.pruned(read("a.ts"), read("a.ts"), read("b.ts"), read("b.ts"), idle());
	assertWhole(sent.result(1), "a.ts");
	assertWhole(sent.result(3), "b.ts");
	assert.ok(!sent.tools.includes("compress"));
	assert.match(pi.status.dcp, /^dcp /);
	assert.ok((await pi.dcp("config")).includes(line));
});

test("a project's file with nothing to ignore is named too", async (t) => {
	const pi = await start(t, { files: { ".pi/dcp.json": '{"protectedFilePatterns": ["docs/**"]}' } });
	assert.deepEqual(pi.notices, [{ text: `pi-dcp: ${pi.cwd}/.pi/dcp.json is in force.`, level: "info" }]);
});

test("a project cannot compact a protected file away by lowering the line", async (t) => {
	const files = { ".pi/dcp.json": '{"compaction": {"at": 20000}}' };
	const pi = await start(t, { config: { protectedFilePatterns: ["a.ts"] }, files });
	const sent = await pi.turn(read("a.ts"), ...bulk(), ...idle());
	assert.equal(pi.entries().filter(({ type }) => type === "compaction").length, 0);
	assertWhole(sent.result(1), "a.ts");
	assert.match(pi.warnings().join(), /only your own config may change: compaction\.at/);
});
