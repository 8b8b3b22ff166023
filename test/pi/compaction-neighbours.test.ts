// Compactions beside other extensions, and in each of Pi's modes.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import piDcp from "../../index.ts";
import { EXTENSION, PI_CLI, ROOT } from "../../scripts/stage/scratch.ts";
import { sizeOf } from "../../scripts/stage/server.ts";
import { sizedTest } from "../support/long.ts";
import { copyOfExtension, stage, start } from "../support/pi.ts";
import { filler, idle, run, runTool, say, together, writesOf } from "../support/steps.ts";

const SMALL = { model: { contextWindow: 40_000 }, settings: { compaction: { keepRecentTokens: 4000 } } };
const AT_30K = { config: { compaction: { at: 30_000 } } };
const SESSIONS = { quick: 19, full: 45 };

const listener = (heard) => (pi) => {
	for (const name of ["session_before_compact", "session_compact"])
		pi.on(name, ({ reason }) => void heard.push(`${name} ${reason}`));
};
const supplier = (pi) =>
	pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
		compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore },
	}));

/** Pruning keeps the request below Pi's line, so the compactions are those that we start. */
async function played(t, turns, load) {
	const pi = await start(t, { model: { contextWindow: 64_000 }, load: [...load, runTool] });
	for (let turn = 0; turn < turns; turn++) assert.ok(await pi.ask("Go on.", run(4, 40)));
	assert.ok(pi.compactions().length > 0);
	return pi;
}

sizedTest("other extensions are told of every compaction in a session of short turns", SESSIONS, async (t, session) => {
	const heard = [];
	const pi = await played(t, session, [piDcp, listener(heard)]);
	assert.deepEqual(
		heard,
		pi.compactions().flatMap(() => ["session_before_compact threshold", "session_compact threshold"]),
	);
	assert.ok(pi.compactions().every(({ summary }) => summary.startsWith("[pi-dcp digest")));
});

for (const [when, load] of Object.entries({ before: [supplier, piDcp], after: [piDcp, supplier] })) {
	sizedTest(`an extension that is loaded ${when} us supplies every compaction`, SESSIONS, async (t, session) => {
		const pi = await played(t, session, load);
		assert.deepEqual(new Set(pi.compactions().map(({ summary }) => summary)), new Set(["Theirs."]));
	});
}

test("a run that stays below the line is compacted after its end, and one that passes it within", async (t) => {
	for (const [writes, isWithin] of [
		[13, false],
		[16, true],
	]) {
		const heard = [];
		const pi = await start(t, { ...AT_30K, extensions: [listener(heard)] });
		assert.ok(await pi.ask("Go on.", writesOf(writes, 2000)));
		assert.deepEqual(heard, ["session_before_compact threshold", "session_compact threshold"]);
		assert.equal(pi.last.compacted !== undefined, isWithin);
	}
});

for (const [when, load] of Object.entries({ before: [supplier, piDcp], after: [piDcp, supplier] })) {
	test(`a compactor that is loaded ${when} us wins within a first run, and stores the true size`, async (t) => {
		const pi = await start(t, { ...AT_30K, load, settings: SMALL.settings });
		assert.ok(await pi.ask("Go on.", writesOf(16, 2000)));
		const [{ summary, tokensBefore }, other] = pi.compactions();
		assert.deepEqual([summary, other, pi.last.count("Theirs.")], ["Theirs.", undefined, 1]);
		assert.ok(Math.abs(tokensBefore - 31_000) < 2000, String(tokensBefore));
	});
}

test("another extension can cancel a compaction within a run, and the replies keep their room", async (t) => {
	const cancel = (api) => api.on("session_before_compact", () => ({ cancel: true }));
	const pi = await start(t, { ...AT_30K, load: [cancel, piDcp] });
	assert.ok(await pi.ask("Go on.", writesOf(16, 2000)));
	assert.deepEqual([pi.compactions(), pi.last.mostTokens], [[], 16_000]);
});

test("compaction.at holds in a long run after a compaction by another extension", async (t) => {
	const once = (api) => {
		const stop = api.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => {
			stop();
			return { compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore } };
		});
	};
	const pi = await start(t, { extensions: [once] });
	await pi.turn(writesOf(5, 6000));
	await pi.session.compact();
	await pi.dcp("set compaction.at 50000");
	assert.ok(await pi.ask("Go on.", writesOf(12, 6000)));
	assert.equal(pi.compactions()[0].summary, "Theirs.");
	assert.ok(Math.max(...pi.requests.map(sizeOf)) < 51_000);
});

test("compaction.at holds in a run of queued messages that are answered with no call", async (t) => {
	const pi = await start(t, { ...AT_30K, settings: SMALL.settings });
	const queueing = (_, at) => () => pi.session.followUp("More.").then(() => say(filler(`part${at}`, 6000)));
	await pi.turn(Array.from({ length: 8 }, queueing));
	assert.ok(pi.requests.length === 9 && Math.max(...pi.requests.map(sizeOf)) < 31_000);
});

test("no figure that is stored or printed shows how Pi was told to compact", async (t) => {
	const pi = await stage(t, {
		config: { compaction: { ...AT_30K.config.compaction, mode: "pi" } },
		...SMALL,
		model: {},
	});
	pi.steps.push(...writesOf(27, 2000));
	const { stdout } = await pi.print("--mode", "json", "--session-dir", "sessions", "Go on.");
	const [file] = globSync("sessions/**/*.jsonl", { cwd: pi.cwd });
	for (const text of [stdout, readFileSync(join(pi.cwd, file), "utf8")]) {
		assert.equal(text.match(/"tokensBefore"/g).length, 2);
		const figures = Array.from(text.matchAll(/"(?:totalTokens|tokensBefore)":(\d+)/g), ([, tokens]) => Number(tokens));
		assert.ok(Math.max(...figures) < 35_000);
	}
});

test("no other extension sees it either, so one that compacts at a size of its own stays idle", async (t) => {
	const seen = [];
	const watcher = (api) => {
		for (const name of ["message_end", "turn_end", "agent_end"])
			api.on(name, (_event, ctx) => void seen.push(ctx.getContextUsage().tokens ?? 0));
	};
	const pi = await start(t, { ...AT_30K, load: [piDcp, watcher] });
	assert.ok(await pi.ask("Go on.", writesOf(16, 2000)));
	assert.ok(pi.compactions().length > 0 && Math.max(...seen) < 35_000, String(Math.max(...seen)));
});

for (const when of ["before", "after"]) {
	test(`a compactor that is loaded ${when} us also wins where a batch would have made room`, async (t) => {
		const load = when === "before" ? [supplier, piDcp, runTool] : [piDcp, supplier, runTool];
		const pi = await start(t, { model: { contextWindow: 64_000 }, load });
		await pi.turn(run(4, 700));
		await pi.turn();
		assert.ok(await pi.ask("Go on.", together(...run(2, 700)), idle()));
		assert.equal(pi.compactions()[0].summary, "Theirs.");
	});
}

test("a host with its own copy of Pi gets digests, also within a run", async (t) => {
	const file = "lib/pi/session/runner.ts";
	const patchesAnother = readFileSync(join(ROOT, file), "utf8")
		.replace("ExtensionRunner.prototype", "({ emit() {} })")
		.replace('Symbol.for("pi-dcp.emission")', "Symbol()");
	const pi = await start(t, { ...AT_30K, load: [copyOfExtension({ [file]: patchesAnother })] });
	assert.ok(await pi.ask("Go on.", writesOf(16, 2000)));
	assert.deepEqual([pi.last.compacted.startsWith("[pi-dcp digest"), pi.summaries], [true, []]);
});

test("a newer copy's wrapper takes the place of the old one at a reload", async (t) => {
	const file = "lib/pi/session/runner.ts";
	const marking = readFileSync(join(ROOT, file), "utf8").replace(
		"\treturn emit(event);",
		"\treturn emit({ ...event, isNew: true });",
	);
	const seen = [];
	const onlooker = (api) => api.on("agent_start", (event) => void seen.push(event.isNew));
	const pi = await start(t, { extensions: [onlooker] });
	for (const copy of [copyOfExtension({ [file]: marking }), EXTENSION]) {
		await pi.restart({ load: [copy, onlooker] });
		await pi.turn();
	}
	assert.deepEqual(seen, [true, undefined]);
});

test("a compaction that another extension cancels after an overflow stays cancelled", async (t) => {
	const pi = await start(t, {
		...SMALL,
		extensions: [(api) => api.on("session_before_compact", () => ({ cancel: true }))],
	});
	await pi.turn(writesOf(8, 2000), { status: 400, message: "prompt is too long: 41000 tokens > 40000 maximum" });
	assert.deepEqual(pi.compactions(), []);
});

test("while we are off, Pi compacts and sends just what it does alone", async (t) => {
	const requests = async (options) => {
		const pi = await start(t, { ...SMALL, ...options });
		await pi.turn(writesOf(14, 2000));
		await pi.session.compact().catch(() => undefined);
		await pi.turn();
		assert.ok(pi.summaries.length > 0);
		return pi.requests.map(({ blocks }) => blocks.filter(({ kind }) => kind !== "system"));
	};
	const alone = await requests({ load: [] });
	assert.deepEqual(await requests({ config: { enabled: false } }), alone);
	assert.deepEqual(await requests({ flags: { "no-dcp": true } }), alone);
});

for (const [way, config] of Object.entries({
	"/compact": {},
	'the mode "pi"': { compaction: { mode: "pi", at: 60_000 } },
})) {
	test(`with ${way}, Pi's summariser sees each result that it would see alone, folded ones too`, async (t) => {
		const pi = await start(t, { config, extensions: [runTool] });
		await pi.pruned(
			Array.from({ length: 10 }, () => together(...run(8, 40))),
			idle(12),
		);
		assert.ok(pi.last.results.filter((text) => text.startsWith("(folded)")).length >= 80);
		await pi.turn(writesOf(config.compaction ? 5 : 2, 11_000));
		if (!config.compaction) await pi.session.compact();
		assert.equal(
			pi.summaries
				.map(({ text }) => text)
				.join()
				.match(/^\[Tool result\]: job\d+ row 0 /gm).length,
			80,
		);
	});
}

test("/compact on a smaller model gives the summariser what fits, after a digest of the rest", async (t) => {
	const pi = await start(t, { models: [{ id: "large" }, { id: "small", contextWindow: 48_000 }] });
	await pi.ask("Use tabs.", writesOf(12, 8000));
	await pi.useModel("small");
	await pi.session.compact();
	const [{ text }] = pi.summaries;
	assert.match(text, /new8 399 .*<previous-summary>.*User: Use tabs\./s);
	assert.deepEqual([await pi.ask("Go on."), pi.overflows], [true, []]);
});

test("a digest that is too large for a smaller model's summariser is written anew, even while we are off", async (t) => {
	const models = [{ id: "large" }, { id: "small", contextWindow: 24_000 }];
	const pi = await start(t, { models, settings: SMALL.settings });
	for (let turn = 0; turn < 10; turn++) await pi.ask(filler(`paste${turn}`, 3000));
	await pi.ask("Go on.", writesOf(4, 3000));
	await pi.dcp("compact");
	await pi.ask("Go on.", writesOf(3, 2000));
	await pi.dcp("off");
	await pi.useModel("small");
	assert.deepEqual([await pi.ask("Go on."), pi.overflows, pi.compactions()[1].fromHook], [true, [], false]);
});

test("print mode prints the answer and ends when we compact after a run", async (t) => {
	const pi = await stage(t, AT_30K);
	pi.steps.push(...writesOf(13, 2000), say("First."), ...writesOf(11, 2000), say("Second."));
	const { stdout, failed } = await pi.print("--session-dir", "sessions", "One.", "Two.");
	assert.deepEqual([stdout, failed], ["Second.\n", false]);
	assert.match(pi.last.compacted, /User: One\./);
});

test("over RPC, a follow-up that comes during our compaction is answered after it", async (t) => {
	const prompted = Promise.withResolvers();
	const send = (command) => child.stdin.write(`${JSON.stringify(command)}\n`);
	const summarise = async () => {
		send({ type: "prompt", message: "Two.", streamingBehavior: "followUp" });
		send({ type: "get_state" });
		await prompted.promise;
		return say("A note.");
	};
	const pi = await stage(t, { config: { ...AT_30K.config, summaries: { model: "current" } }, summarise });
	pi.steps.push(...writesOf(13, 2000), say("First."), say("Second."));
	const child = spawn(process.execPath, [PI_CLI, "-e", EXTENSION, "--mode", "rpc"], { cwd: pi.cwd, env: pi.env });
	t.after(() => child.kill());
	const closed = once(child, "close");
	send({ type: "prompt", message: "One." });
	const events = [];
	for await (const line of createInterface(child.stdout)) {
		const { type, command, success } = JSON.parse(line);
		assert.notEqual(success, false);
		if (command === "get_state") prompted.resolve();
		if (/^(?:agent_start|agent_settled|compaction_end)$/.test(type)) events.push(type);
		if (type === "agent_settled") child.stdin.end();
	}
	assert.deepEqual(events, ["agent_start", "compaction_end", "agent_start", "agent_settled"]);
	assert.deepEqual([await closed, pi.last.blocks.at(-1).text], [[0, null], "Two."]);
	assert.match(pi.last.compacted, /A note\./);
});
