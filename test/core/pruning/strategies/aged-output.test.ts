import assert from "node:assert/strict";
import { test } from "node:test";
import { dollarsOf } from "../../../../scripts/stage/server.ts";
import { sizedTest } from "../../../support/long.ts";
import { assertWhole, GONE, NO_FOLDS, start } from "../../../support/pi.ts";
import { bash, bulk, call, echoTools, edit, FILES, idle, read, recall } from "../../../support/steps.ts";

test("above the floor, a stub says what was there, how large it was and how to get it back", async (t) => {
	const pi = await start(t, { config: NO_FOLDS });
	const sent = await pi.pruned(bulk(), bash("cat a.ts"), read("dot.png"), bash("echo small"), idle(16));
	assert.equal(sent.result(1), "[pruned by pi-dcp: read big1.ts, 10k tokens; recall r1]");
	assert.equal(sent.result(4), "[pruned by pi-dcp: bash output, 2k tokens; recall r4]");
	assert.equal(sent.result(5), "[pruned by pi-dcp: read dot.png, 1 image; recall r5]");
	assert.match(sent.result(6), /^small/);
});

test("the user's shell output goes too, and can be recalled", async (t) => {
	const pi = await start(t);
	await pi.session.executeBash("cat a.ts");
	const sent = await pi.pruned(bulk(), idle());
	assert.match(sent.text, /cat a\.ts[\s\S]{0,20}\[pruned by pi-dcp: shell output, 2k tokens; recall r1\]/);
	assertWhole((await pi.turn(recall({ id: "r1" }))).result(-1), "a.ts");
});

sizedTest(
	"one prompt with many steps is pruned as it goes, and costs less than without",
	{ quick: [110, 50, { compress: { minContextLimit: 15_000 } }], full: [200, 40] },
	async (t, [steps, limit, config]) => {
		const work = Array.from({ length: steps }, (_, at) =>
			read(`big${(at % 9) + 1}.ts`, { offset: limit * Math.floor(at / 9) + 1, limit }),
		);
		const alone = await start(t, { load: [] });
		await alone.turn(work);
		const pi = await start(t, { config });
		await pi.turn(work);
		assert.match(pi.last.result(1), GONE);
		assert.ok(pi.rewrites <= (4 * work.length) / 100, `${pi.rewrites} rewrites`);
		assert.ok(dollarsOf(pi.requests) < 0.75 * dollarsOf(alone.requests), `${pi.bill()} against ${alone.bill()}`);
		for (const request of pi.requests.slice(1)) assert.doesNotMatch(request.result(-1), GONE);
	},
);

test("a run with no user message at all is pruned", async (t) => {
	const pi = await start(t);
	pi.steps.push(...bulk(), ...idle(25));
	await pi.session.sendCustomMessage({ customType: "job", content: "Start.", display: true }, { triggerTurn: true });
	assert.match(pi.last.result(1), GONE);
});

test("the read of a file stays while edits of it go on, and goes after them", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } } });
	const edits = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10].flatMap((line) => [...idle(2), edit("a.ts", line)]);
	const sent = await pi.turn(read("a.ts"), bulk(), edits);
	assertWhole(sent.result(1), "a.ts");
	assert.match(sent.result(2), GONE);
	assert.match((await pi.turn(idle(8))).result(1), GONE);
});

test("the latest failure stays until the command passes", async (t) => {
	const config = { timing: { mode: "immediate" }, strategies: { deduplication: { enabled: false } } };
	const pi = await start(t, { config });
	const check = bash("test -f fixed || { cat a.ts; exit 1; }");
	assert.match((await pi.turn(check, bulk(), idle(20), bash("touch fixed"), check)).result(1), GONE);
	assertWhole(pi.requests.at(-2).result(1), "a.ts");
});

test("a failed search or recall does not displace the failure being fixed", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } } });
	const sent = await pi.turn(
		bash("cat a.ts; exit 1"),
		bash("grep absent b.ts"),
		recall({ id: "r99" }),
		bulk(),
		idle(20),
	);
	assertWhole(sent.result(1), "a.ts");
});

test("a look at a few lines does not displace the whole read of a file being edited", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } } });
	const edits = [150, 151, 152, 153, 154, 155, 156, 157].flatMap((line) => [edit("a.ts", line), ...idle(1)]);
	assertWhole((await pi.turn(read("a.ts"), read("a.ts", { offset: 10, limit: 3 }), bulk(), edits)).result(1), "a.ts");
});

test("a file edited in an earlier turn counts as not edited yet", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } } });
	await pi.turn(edit("a.ts", 1), bulk());
	assert.match((await pi.turn(read("a.ts"), idle(12))).result(5), /a line 200 /);
});

test("what was read again stays longer, however the path and the lines are given", async (t) => {
	const pi = await start(t);
	await pi.pruned(read("a.ts"), bulk(), idle(16));
	await pi.turn(read("./a.ts", { offset: 20, limit: 100 }), read("b.ts"));
	const sent = await pi.pruned(idle(11));
	assert.match(sent.result(21), /^a line 20 /);
	assert.match(sent.result(22), GONE);
});

test("what was recalled stays longer than other output", async (t) => {
	const pi = await start(t);
	await pi.pruned(bash("cat a.ts"), bulk(), idle());
	const sent = await pi.pruned(recall({ id: "r1" }), bash("cat b.ts"), idle(11));
	assertWhole(sent.result(15), "a.ts");
	assert.match(sent.result(16), GONE);
});

test("when the model keeps recalling, output is kept longer", async (t) => {
	const pi = await start(t);
	await pi.pruned(bulk(), idle(16));
	const sent = await pi.pruned(
		["r1", "r2", "r3"].map((id) => recall({ id, limit: 1 })),
		bash("cat b.ts"),
		idle(7),
	);
	assertWhole(sent.result(23), "b.ts");
});

test("answers from a person or a sub-agent stay", async (t) => {
	const people = ["ask_user", "question", "request_user_input", "mcp__desk__ask_user"];
	const agents = ["subagent", "wait_agent", "wait_for_agents", "agent_output", "get_agent_result", "TaskOutput"];
	const names = ["mcp__docs__search", ...people, ...agents];
	const pi = await start(t, { extensions: [echoTools(...names)] });
	const sent = await pi.pruned(
		names.map((name) => call(name, { text: FILES["a.ts"] })),
		bulk(),
		idle(),
	);
	assert.match(sent.result(1), GONE);
	for (const result of sent.results.slice(1, names.length)) assertWhole(result, "a.ts");
});
