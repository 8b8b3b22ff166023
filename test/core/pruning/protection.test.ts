import assert from "node:assert/strict";
import { test } from "node:test";
import { assertWhole, GONE, NO_FOLDS, start } from "../../support/pi.ts";
import { bash, bulk, call, echoTools, FILES, idle, read, say, think, together } from "../../support/steps.ts";

const IMMEDIATE = { timing: { mode: "immediate" } };
const twice = (step) => [step, step];

test("protected tools, words and thinking stay, whatever the config", async (t) => {
	const names = ["todo", "task", "skill"];
	const config = {
		...IMMEDIATE,
		turnProtection: { enabled: false },
		compress: { minContextLimit: 0 },
		strategies: { agedOutput: { steps: 0, protectedTools: [] }, ...NO_FOLDS.strategies },
	};
	const pi = await start(t, { config, extensions: [echoTools(...names)], model: { reasoning: true } });
	const write = call("write", { path: "new.ts", content: FILES["b.ts"] });
	const words = together(think(FILES["c.ts"]), say(FILES["d.ts"]), read("e.ts"));
	const sent = await pi.turn(
		names.flatMap((name) => twice(call(name, { text: FILES["a.ts"] }))),
		twice(write),
		words,
		idle(20),
	);
	for (const nth of [1, 2, 3, 4, 5, 6]) assertWhole(sent.result(nth), "a.ts");
	assertWhole(sent.args(7).content, "b.ts");
	assertWhole(sent.text, "c.ts");
	assertWhole(sent.text, "d.ts");
	assert.match(sent.result(9), GONE);
});

test("a result that the model has not seen stays, even with no window", async (t) => {
	const pi = await start(t, { config: { ...IMMEDIATE, turnProtection: { enabled: false } } });
	await pi.turn(together(read("a.ts"), read("a.ts")), idle(1));
	assertWhole(pi.requests[1].result(1), "a.ts");
	assert.match(pi.requests[2].result(1), GONE);
});

test("the window is three turns", async (t) => {
	const pi = await start(t, { config: IMMEDIATE });
	await pi.turn(twice(read("a.ts")));
	await pi.turn();
	assertWhole((await pi.turn()).result(1), "a.ts");
	assert.match((await pi.turn()).result(1), GONE);
});

for (const [maxSteps, firstPruned] of [
	[4, 5],
	[0, -1],
]) {
	test(`with maxSteps ${maxSteps}, the first request with a stub is ${firstPruned}`, async (t) => {
		const pi = await start(t, { config: { ...IMMEDIATE, turnProtection: { maxSteps } } });
		await pi.turn(twice(read("a.ts")), idle(14));
		assert.equal(
			pi.requests.findIndex(({ text }) => text.includes("[pruned by")),
			firstPruned,
		);
	});
}

test("a strategy's protectedTools hold for it alone, and those of compress for all", async (t) => {
	const config = {
		compress: { protectedTools: ["mcp__*"] },
		strategies: { deduplication: { protectedTools: ["re*"] }, ...NO_FOLDS.strategies },
	};
	const pi = await start(t, { config, extensions: [echoTools("mcp__db__query")] });
	const sent = await pi.pruned(
		twice(call("mcp__db__query", { text: FILES["a.ts"] })),
		twice(read("b.ts")),
		bulk(),
		idle(),
	);
	assertWhole(sent.result(1), "a.ts");
	assert.match(sent.result(3), /^\[pruned by pi-dcp: stale/);
});

test("each strategy can be switched off", async (t) => {
	const off = { enabled: false };
	const pi = await start(t, {
		config: { ...IMMEDIATE, strategies: { deduplication: off, purgeErrors: off, staleReads: off, agedOutput: off } },
	});
	await pi.turn(twice(read("a.ts")), bash(`exit 1 # ${"x".repeat(900)}`), bulk(), idle(25));
	assert.equal(pi.rewrites, 0);
});

test("protected files, skills and AGENTS.md stay", async (t) => {
	const kept = [".env", "docs/.drafts/plan.md", "sub/AGENTS.md", "tools/SKILL.md", "../.pi/agent/skills/own/notes.md"];
	const files = {
		...Object.fromEntries(kept.map((name) => [name, FILES["a.ts"]])),
		"../.pi/agent/skills/own/SKILL.md": "---\nname: own\ndescription: Mine.\n---\n",
	};
	const pi = await start(t, { files, config: { protectedFilePatterns: ["*.env", "docs/**"] } });
	const sent = await pi.pruned(
		kept.flatMap((name) => twice(read(name))),
		bulk(),
		idle(16),
	);
	for (const result of sent.results.slice(0, 10)) assertWhole(result, "a.ts");
	assert.match(sent.result(11), GONE);
	await pi.restart();
	await pi.dcp("sweep 99");
	for (const result of (await pi.turn()).results.slice(0, 10)) assertWhole(result, "a.ts");
});

test("a pattern protects a folder, however people write it", async (t) => {
	const kept = ["docs/spec/a.md", "plans/b.md", "src/fixtures/c.md", "notes/d.md"];
	const files = Object.fromEntries([...kept, "notes/x.md"].map((name) => [name, FILES["a.ts"]]));
	const protectedFilePatterns = ["docs/spec", "/plans/**", "fixtures/", "notes/[!x]*.md"];
	const pi = await start(t, { files, config: { protectedFilePatterns } });
	const sent = await pi.pruned(
		Object.keys(files).flatMap((name) => twice(read(name))),
		idle(),
	);
	for (const result of sent.results.slice(0, 8)) assertWhole(result, "a.ts");
	assert.match(sent.result(9), GONE);
});

// Pi 1.11 reads the file with the @ in its name, and earlier versions the one without.
for (const pattern of ["@types/keep.d.ts", "types/keep.d.ts"]) {
	test(`a read of @types/keep.d.ts is protected by ${pattern}`, async (t) => {
		const files = { "@types/keep.d.ts": FILES["a.ts"], "types/keep.d.ts": FILES["a.ts"] };
		const pi = await start(t, {
			files,
			config: { protectedFilePatterns: [pattern], compress: { minContextLimit: 0 } },
		});
		const sent = await pi.pruned(read("@types/keep.d.ts"), read("b.ts"), idle(16));
		assertWhole(sent.result(1), "a.ts");
		assert.match(sent.result(2), GONE);
	});
}
