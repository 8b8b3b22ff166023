import assert from "node:assert/strict";
import { test } from "node:test";
import { sizeOf } from "../../scripts/stage/server.ts";
import { start } from "../support/pi.ts";
import { bulk, call, cats, FILES, idle, lines, read, say } from "../support/steps.ts";

const DIGEST = "[pi-dcp digest of the conversation so far";
/** About 5k tokens each, which only a compaction can take out. */
const writes = (count) =>
	Array.from({ length: count }, (_, at) => call("write", { path: `out${at}.ts`, content: lines(`out${at}`, 400) }));
const peakOf = (pi) => Math.max(...pi.requests.map(sizeOf));

for (const [name, config, line] of [
	["in tokens", { compaction: { at: 30_000 } }, 30_000],
	["as a share of the window", { compaction: { at: "15%" } }, 30_000],
	["by model", { compaction: { at: 150_000 }, models: { "stage/*": { compaction: { at: "30k" } } } }, 30_000],
	["of the aggressive preset", { preset: "aggressive" }, 100_000],
]) {
	test(`compaction.at ${name} holds in one long run, and /dcp context shows it`, async (t) => {
		const pi = await start(t, { config });
		await pi.turn(writes(line / 5000 + 4));
		assert.ok(pi.last.text.includes(DIGEST));
		// The line is held by an estimate, which the provider's count can pass by a little.
		assert.ok(peakOf(pi) < 1.02 * line && peakOf(pi) > line - 8000, `the largest request had ${peakOf(pi)} tokens`);
		assert.equal((await pi.report()).limits.compaction, line);
		assert.deepEqual([pi.summaries.length, pi.steps.length, pi.warnings()], [0, 0, []]);
	});
}

test("compaction.at for another model changes nothing, until that model is chosen", async (t) => {
	const config = { models: { "stage/other": { compaction: { at: 30_000 } } } };
	const pi = await start(t, { config, models: [{}, { id: "other" }] });
	assert.equal((await pi.turn(writes(8))).count(DIGEST), 0);
	await pi.useModel("other");
	await pi.turn();
	assert.ok(sizeOf(await pi.turn()) < 30_000);
});

test("compaction.at above Pi's line changes nothing, and /dcp set says so", async (t) => {
	const sizes = async (line) => {
		const pi = await start(t, { model: { contextWindow: 50_000 } });
		if (line) assert.match(await pi.dcp(line), /Pi compacts stage\/scripted at 34k already/);
		await pi.turn(writes(9));
		return pi.requests.map(({ blocks }) => blocks.length);
	};
	assert.deepEqual(await sizes("set compaction.at 45k"), await sizes());
});

test("/dcp set refuses a compaction.at that is too low, also in place of one that is", async (t) => {
	const pi = await start(t, { config: { compaction: { at: "4%" } } });
	const before = pi.homeFile("config.json");
	for (const line of ["compaction.at 5000", "compaction.at 5%", 'models.stage/* {"compaction": {"at": "5%"}}']) {
		assert.match(await pi.dcp(`set ${line}`), /room to work in/, line);
		assert.equal(pi.homeFile("config.json"), before);
	}
	assert.match(await pi.dcp("set debug true"), /^debug is now true in \S+ It was false\.$/);
	assert.match(await pi.dcp("set compaction.at 25%"), /compacted at 50k tokens/);
});

for (const at of [5000, "3%"]) {
	test(`a compaction.at of ${at} in the file is named once, and not used`, async (t) => {
		const pi = await start(t, { config: { compaction: { at } } });
		assert.equal((await pi.turn(writes(6))).count(DIGEST), 0);
		assert.equal(pi.warnings().filter((text) => /compaction\.at.*room to work in/.test(text)).length, 1);
	});
}

test("with Pi's compaction off, compaction.at rests and says so, and /dcp compact still works", async (t) => {
	const pi = await start(t, { settings: { compaction: { enabled: false } } });
	assert.match(await pi.dcp("set compaction.at 30k"), /no effect while Pi's auto-compaction is off/);
	assert.equal((await pi.turn(writes(8))).count(DIGEST), 0);
	assert.match(await pi.dcp("context"), /Pi's auto-compaction is off/);
	await pi.dcp("compact");
	assert.equal((await pi.turn()).count(DIGEST), 1);
});

for (const config of [{}, { summaries: { model: "current" } }, { compaction: { mode: "pi" } }]) {
	test(`/dcp compact calls no model with ${JSON.stringify(config)}, and says what went and what stayed`, async (t) => {
		const pi = await start(t, { config });
		await pi.turn(bulk(), say("The cause is in big2."));
		await pi.turn(cats(2, 4));
		const asked = pi.requests.length;
		const told = await pi.dcp("compact");
		assert.equal(pi.requests.length, asked);
		const [, gone, kept, after, before] =
			/^pi-dcp compacted the first (\d+) steps.* last (\d+) steps.* (\d+)k tokens, in place of (\d+)k.*$/.exec(told);
		assert.ok(Math.abs(before - sizeOf(pi.last) / 1000) < 1, told);
		const sent = await pi.turn();
		assert.ok(Math.abs(after - sizeOf(sent) / 1000) < 2, `${told} ${sizeOf(sent)}`);
		assert.equal(Number(gone) + Number(kept), 7);
		assert.equal(sent.of("call").length, kept - 1);
		assert.ok(sent.text.includes("The cause is in big2.") && !sent.text.includes(FILES["big1.ts"]));
		assert.match(await pi.dcp("list"), /r1 +compacted .*big1\.ts/);
		assert.match(await pi.dcp("context"), /^Compacted +\d+ results$/m);
	});
}

for (const pruneNotification of ["minimal", "off"]) {
	for (const [when, step] of [
		["a run", read("a.ts")],
		["the last step", say("Done.")],
	]) {
		test(`/dcp compact during ${when} answers once, with notices ${pruneNotification}`, async (t) => {
			const pi = await start(t, { config: { pruneNotification, summaries: { model: "current" } } });
			await pi.turn(bulk(4), () => pi.dcp("compact").then(() => step));
			assert.equal(pi.last.count(DIGEST), step.kind === "call" ? 1 : 0);
			assert.equal(pi.notices.filter(({ text }) => text.startsWith("pi-dcp compacted")).length, 1);
			assert.deepEqual([(await pi.turn()).count(DIGEST), pi.summaries.length], [1, 0]);
		});
	}
}

test("/dcp compact with too little to compact says so: in a new session, in a run, and a second time", async (t) => {
	const pi = await start(t);
	const nothing = /^There is too little to compact/;
	assert.match(await pi.dcp("compact"), nothing);
	await pi.turn(read("a.ts"), () => pi.dcp("compact").then(() => read("b.ts")));
	assert.match(pi.notices.at(-1).text, nothing);
	assert.match(await pi.dcp("compact"), nothing);
	await pi.turn(bulk(4));
	await pi.dcp("compact");
	assert.match(await pi.dcp("compact"), nothing);
	assert.equal(pi.compactions().length, 1);
});

test("/dcp compact names Pi's own minimum where that is what stops it", async (t) => {
	const pi = await start(t, { model: { contextWindow: 64_000 } });
	await pi.turn(writes(3));
	assert.match(await pi.dcp("compact"), /too little to compact: Pi starts no compaction until .* 20k tokens/);
});

test("/dcp compact is refused while pi-dcp is off", async (t) => {
	const pi = await start(t);
	await pi.turn(bulk(4));
	await pi.dcp("off");
	assert.match(await pi.dcp("compact"), /^pi-dcp is off/);
	assert.equal(pi.compactions().length, 0);
});

test("the size that /dcp compact names is that of the next request, which also prunes what is pending", async (t) => {
	const pi = await start(t);
	await pi.turn(writes(6), cats(1), idle(11));
	const [, after] = / about ([\d.]+)k tokens/.exec(await pi.dcp("compact"));
	assert.ok(Math.abs(after - sizeOf(await pi.turn()) / 1000) < 1.5, `${after}k against ${sizeOf(pi.last)}`);
});

test("/dcp compact says so where a digest would be as large as what it replaces", async (t) => {
	const pi = await start(t, { system: lines("rule", 2000), settings: { compaction: { keepRecentTokens: 2000 } } });
	for (let turn = 0; turn < 40; turn++)
		await pi.ask(`Remember that part ${turn} of the parser is called p${turn * 37}.`);
	await pi.ask(lines("paste", 150));
	assert.match(await pi.dcp("compact"), /about as large as its \d+k tokens now\. Nothing was compacted\.$/);
	assert.deepEqual(pi.compactions(), []);
});

for (const when of ["idle", "busy"]) {
	test(`the words after /dcp compact are stored as its focus when Pi is ${when}`, async (t) => {
		const pi = await start(t);
		const command = () => pi.dcp("compact the octal parser");
		await pi.turn(writes(8), when === "busy" ? () => command().then(() => read("a.ts")) : []);
		if (when === "idle") await command();
		assert.equal(pi.compactions()[0].details["pi-dcp"].focus, "the octal parser");
	});
}

test("with Pi's compaction off, /dcp compact during a run says when to give it", async (t) => {
	const pi = await start(t, { settings: { compaction: { enabled: false } } });
	await pi.turn(writes(8), () => pi.dcp("compact").then(() => read("a.ts")));
	assert.match(pi.warnings().join(), /Give the command when it ends/);
});

for (const [why, options] of Object.entries({
	"at or near compaction.at, 30k": { config: { compaction: { at: 30_000 } } },
	"had reached Pi's limit of 34k": { model: { contextWindow: 50_000 } },
})) {
	test(`a compaction's notice says that the context ${why}`, async (t) => {
		const pi = await start(t, options);
		await pi.turn(writes(7));
		assert.ok(pi.notices.at(-1).text.includes(why), pi.notices.at(-1).text);
	});
}

test("screenshots that are pruned still bring a compaction, so that Pi's stored context stays small", async (t) => {
	const shots = Array.from({ length: 40 }, () => read("dot.png"));
	const settings = { compaction: { reserveTokens: 6000, keepRecentTokens: 4000 } };
	const config = { timing: { mode: "immediate" }, compress: { minContextLimit: 0 } };
	const pi = await start(t, { model: { contextWindow: 30_000 }, settings, config });
	await pi.turn(shots);
	assert.ok(pi.session.messages.filter(({ role }) => role === "toolResult").length <= 20);
	assert.match(pi.notices.at(-1).text, /because the unpruned history had grown/);
});
