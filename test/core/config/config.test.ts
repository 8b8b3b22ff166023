import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Value } from "typebox/value";
import { problemText } from "../../../lib/core/config/problem.ts";
import { resolveConfig } from "../../../lib/core/config/resolve.ts";
import { editorSchema } from "../../../lib/core/config/schema.ts";
import { ROOT, writeFiles } from "../../../scripts/stage/scratch.ts";
import { stage, start } from "../../support/pi.ts";
import { idle, read } from "../../support/steps.ts";

const resolve = (given, model = "") => {
	const text = typeof given === "string" ? given : JSON.stringify(given);
	const resolved = resolveConfig([{ path: "config.json", text }], model);
	return { ...resolved, problems: resolved.problems.map(problemText) };
};
const limitsOf = async (t, options) => {
	const { floor, ceiling } = (await (await start(t, options)).report()).limits;
	return [floor, ceiling];
};

test("the first run writes plain JSON without the tuning numbers, and the default prompts", async (t) => {
	const pi = await start(t, { home: { "prompts/defaults/hard-nudge.md": "outdated" } });
	const { turnProtection, compress, strategies } = JSON.parse(pi.homeFile("config.json"));
	assert.deepEqual(turnProtection, { enabled: true, turns: 3 });
	assert.deepEqual(strategies.agedOutput, { enabled: true });
	assert.deepEqual(strategies.purgeErrors, { enabled: true, protectedTools: [], turns: 2 });
	assert.equal(compress.modelMaxLimits["anthropic/claude-opus-4-7"], 85_000);
	for (const name of readdirSync(join(ROOT, "prompts"))) {
		assert.equal(pi.homeFile(`prompts/defaults/${name}`), readFileSync(join(ROOT, "prompts", name), "utf8"));
	}
	await pi.restart();
	assert.deepEqual(pi.notices, []);
});

test("the project's file merges over the global one key by key, and /dcp config names the source", async (t) => {
	const files = { ".pi/dcp.json": '{"compress":{"maxContextLimit":"40%"}}' };
	const pi = await start(t, { files, config: { compress: { minContextLimit: 1000, maxContextLimit: 2000 } } });
	assert.match(await pi.dcp("context"), /from 1k tokens on.* from 80k on/);
	assert.match(
		await pi.dcp("config"),
		/dcp\.json\n +compress\.maxContextLimit = "40%"\n\n.*config\.json\n +compress\.minContextLimit = 1000\n\nDefaults/,
	);
	writeFiles(pi.cwd, { ".pi/dcp.json": "{}" });
	await pi.session.reload();
	assert.match(await pi.dcp("context"), /from 2k on, a reminder/);
});

test("an untrusted project's file is not read", async (t) => {
	const pi = await stage(t, { files: { ".pi/dcp.json": '{"enabled": false, "typo": 1}' } });
	const { stdout, stderr } = await pi.print("/dcp context --json", "--no-approve");
	assert.deepEqual([JSON.parse(stdout).off, stderr], [null, ""]);
	assert.match((await pi.print("/dcp context --json", "--approve")).stdout, /is false in the config/);
});

test("a file as people save it reads as the clean one", async (t) => {
	const config =
		'\ufeff// mine\r\n{ /* a "limit" */ "compress": {\r\n\t"minContextLimit": "20k", // low\r\n"maxContextLimit": "30 %",},\r\n}\r\n';
	assert.deepEqual(await limitsOf(t, { config }), [20_000, 60_000]);
	assert.deepEqual((await start(t, { config: "" })).notices, []);
});

test("values are read as meant", () => {
	const typed = {
		debug: "false",
		turnProtection: { turns: "4" },
		protectedFilePatterns: "**/*.{a,b}//c",
		compress: { mode: "Message", protectedTools: "bash" },
	};
	const clean = {
		debug: false,
		turnProtection: { turns: 4 },
		protectedFilePatterns: ["**/*.{a,b}//c"],
		compress: { mode: "message", protectedTools: ["bash"] },
	};
	assert.deepEqual(resolve(typed), resolve(clean));
	assert.deepEqual(resolve(typed).problems, []);
	assert.equal(resolve(typed).config.compress.mode, "message");
});

for (const [given, message] of [
	[{ compress: { maxContextLimt: 1 } }, /unknown key "compress.maxContextLimt".*"compress.maxContextLimit"/],
	[{ nudgeForce: "soft" }, /unknown key "nudgeForce".*"compress.nudgeForce"/],
	['{"debug": true, "__proto__": {"enabled": false}}', /unknown key "__proto__"/],
	[{ compress: { modelMaxLimits: { "gpt-5.5": 1 } } }, /modelMaxLimits.gpt-5.5 must name a model as provider\/id/],
	[{ compress: { modelMinLimits: { constructor: "x" } } }, /modelMinLimits.constructor must name a model/],
	[{ "compress.mod": "range" }, /unknown key "compress.mod".*"compress.mode"/],
	[{ "models.a/b.preset": "cautious" }, /A model takes a preset, or its keys as one object/],
	[{ strategies: { dedup: {} } }, /nearest is "strategies.deduplication"/],
	[{ enabled: 7 }, /enabled is 7, but must be true or false/],
	[{ strategies: null }, /strategies is null, but must be an object/],
	[{ turnProtection: { turns: -1 } }, /turnProtection.turns is -1, but must be a whole number, 0 or more/],
	[{ compress: { mode: "all" } }, /compress.mode is "all", but must be one of "range", "message"/],
	[{ compress: { maxContextLimit: 0.6 } }, /compress.maxContextLimit is 0.6, but must be .*"100%"/],
	[{ compress: { modelMaxLimits: { "a/b": "lots" } } }, /compress.modelMaxLimits.a\/b is "lots"/],
	[
		{ strategies: { jev: { enabled: true } } },
		/"strategies.jev" belongs to another pruner, and pi-dcp has no such thing\. It is ignored\.$/,
	],
	[{ models: { "a/*": "fast" } }, /models.a\/\* is "fast", but must be one of/],
	[{ summaries: { model: "haiku" } }, /summaries.model is "haiku", but must be a model as "provider\/id"/],
]) {
	test(`${message.source} is named, its default is used, and the rest holds`, () => {
		const { config, problems } = resolve(typeof given === "string" ? given : { debug: true, ...given });
		assert.equal(problems.length, 1);
		assert.match(problems[0], message);
		assert.deepEqual(config, resolve({ debug: true }).config);
	});
}

test("in print mode a problem goes to stderr once, apart from the answer", async (t) => {
	const { stdout, stderr } = await (await stage(t, { config: { debugg: true } })).print("Go on.", "Go on.");
	assert.equal(stdout, "Done.\n");
	assert.equal(stderr.match(/unknown key "debugg"/g).length, 1);
});

test("the most specific model key wins, and shipped limits fit a small window", async (t) => {
	const modelMaxLimits = { "*": 40_000, "stage/*": 50_000, "other/*": 1 };
	assert.deepEqual(
		await limitsOf(t, { config: { compress: { modelMaxLimits, maxContextLimit: 90_000 } } }),
		[30_000, 50_000],
	);
	const [floor, ceiling] = await limitsOf(t, { model: { contextWindow: 32_000 } });
	assert.ok(floor > 0 && floor < ceiling && ceiling < 32_000 - 16_384, `${floor}, ${ceiling}`);
});

test("a changed global limit beats a shipped per-model one, even one written out", async (t) => {
	const limits = async (compress) => {
		const pi = await stage(t, {
			config: { compress: { modelMaxLimits: { "anthropic/claude-sonnet-4-6": 120_000 }, ...compress } },
		});
		const { stdout } = await pi.print("/dcp context --json", "--model", "anthropic/claude-sonnet-4-6");
		return JSON.parse(stdout).limits.ceiling;
	};
	assert.deepEqual(await Promise.all([limits({}), limits({ maxContextLimit: 90_000 })]), [120_000, 90_000]);
});

test("a model's floor is judged against the ceiling in force", () => {
	const compress = { modelMinLimits: { "anthropic/claude-opus-4-7": 100_000 }, maxContextLimit: 150_000 };
	assert.deepEqual(resolve({ compress }).problems, []);
	assert.match(
		resolve({ compress: { ...compress, modelMaxLimits: { "*": 80_000 } } }).problems[0],
		/model's upper limit, 80000/,
	);
});

test("the shipped schema is current, and the example and every snippet in the docs are valid", () => {
	const text = (name) => readFileSync(join(ROOT, name), "utf8");
	const schema = JSON.parse(text("config.schema.json"));
	assert.deepEqual(schema, editorSchema());
	const pages = [
		"README.md",
		...readdirSync(join(ROOT, "docs"))
			.filter((name) => name.endsWith(".md"))
			.map((name) => `docs/${name}`),
	];
	const snippets = pages.flatMap((page) =>
		[...text(page).matchAll(/```jsonc?\n(.*?)```/gs)].map(([, snippet]) => snippet),
	);
	assert.ok(snippets.length >= 5);
	for (const snippet of [text("config.example.json"), ...snippets]) {
		assert.deepEqual(resolve(snippet).problems, []);
		assert.ok(Value.Check(schema, JSON.parse(snippet)), snippet);
	}
	assert.ok(!Value.Check(schema, { compress: { mood: "range" } }));
	const undocumented = resolve("").settings.filter(
		({ key }) => !text("docs/configuration.md").includes(`\`${key.replace(/Limits\..*/, "Limits")}\``),
	);
	assert.deepEqual(undocumented, []);
});

test("a floor above the shipped ceiling is valid, and one above the user's own is not", async (t) => {
	assert.deepEqual(await limitsOf(t, { config: { compress: { minContextLimit: 200_000 } } }), [200_000, 200_000]);
	assert.match(
		resolve({ compress: { minContextLimit: 90_000, maxContextLimit: 80_000 } }).problems[0],
		/must not be above maxContextLimit/,
	);
});

test("keys of other pruners take effect where we have the same thing", () => {
	const strategies = {
		supersession: { enabled: false },
		overlapDedup: { enabled: true },
		sizeAgeDecay: { minTokens: 900, halfLife: 3 },
	};
	const { config, problems } = resolve({
		strategies,
		compress: { protectedTools: ["a"] },
		commands: { protectedTools: ["b"] },
		autoUpdate: true,
	});
	assert.deepEqual(
		[config.strategies.staleReads.enabled, config.strategies.agedOutput.minTokens, config.compress.protectedTools],
		[false, 900, ["a", "b"]],
	);
	assert.deepEqual(
		problems.map((problem) => /"(.*)" belongs to another pruner/.exec(problem)?.[1]),
		["strategies.sizeAgeDecay.halfLife", "autoUpdate"],
	);
});

test("a preset holds over the first-run file, the user's keys over the preset, and a model's entry over both", async (t) => {
	const pi = await start(t, { models: [{}, { id: "other" }, { id: "local" }] });
	const maxSteps = async () => Number(/maxSteps = (\d+)/.exec(await pi.dcp("config"))[1]);
	await pi.dcp("set preset aggressive");
	assert.match((await pi.pruned(read("a.ts"), read("a.ts"), idle(3))).result(1), /duplicate/);
	await pi.dcp("set models.stage/o* cautious");
	await pi.dcp('set models.stage/local {"enabled": false, "turnProtection": {"maxSteps": 2}}');
	await pi.useModel("other");
	assert.equal(await maxSteps(), 15);
	await pi.dcp("set turnProtection.maxSteps 7");
	assert.equal(await maxSteps(), 7);
	await pi.useModel("local");
	assert.equal(await maxSteps(), 2);
	assert.deepEqual((await pi.turn()).tools, ["read", "bash", "edit", "write"]);
});

test("a problem in a model's entry is named, whichever model is in use", () => {
	assert.match(resolve({ models: { "a/b": { debugg: true } } }).problems[0], /in models.a\/b, unknown key "debugg"/);
});

test("a problem in the model's entry names the value that is in force", () => {
	const text = JSON.stringify({
		compress: { nudgeForce: "soft" },
		models: { "a/b": { compress: { nudgeForce: "no" } } },
	});
	assert.match(resolve(text, "a/b").problems.join(), /Using "soft"\.$/);
});
