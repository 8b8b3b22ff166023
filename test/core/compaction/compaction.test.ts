import assert from "node:assert/strict";
import { test } from "node:test";
import piDcp from "../../../index.ts";
import { EXTENSION } from "../../../scripts/stage/scratch.ts";
import { sizedTest } from "../../support/long.ts";
import { assertWhole, start } from "../../support/pi.ts";
import {
	bash,
	call,
	compress,
	echoTools,
	FILES,
	idle,
	read,
	recall,
	run,
	runTool,
	SUMMARY,
	say,
	together,
	withUsage,
} from "../../support/steps.ts";

const WINDOW = 60_000;
const SMALL = { model: { contextWindow: WINDOW }, settings: { compaction: { keepRecentTokens: 2000 } } };
/** Pi's line is at 14k, so thirty short steps store more than Pi alone could compact. */
const TINY = {
	model: { contextWindow: 20_000 },
	settings: { compaction: { reserveTokens: 6000, keepRecentTokens: 1000 } },
};
/** Keeps the request far below any line. */
const EAGER = { preset: "aggressive", timing: { mode: "immediate" }, compress: { minContextLimit: 0 } };
const OVERLOADED = { status: 529, message: "overloaded" };
const BY_PI = { compaction: { mode: "pi" } };
const write = (nth) => call("write", { path: `copy${nth}.ts`, content: FILES["big1.ts"] });
const writes = (count, from = 1) => Array.from({ length: count }, (_, at) => write(from + at));
const tokens = (text) => text.length / 3.5;

/** Twice the window unpruned, in results so large that Pi's summariser would read little of each. */
async function twoWindows(t, options = {}) {
	const config = { turnProtection: { maxSteps: 2 }, strategies: { agedOutput: { steps: 2 } } };
	const pi = await start(t, { ...SMALL, config, extensions: [runTool], ...options });
	await pi.turn(read("a.ts"), idle(2), compress("r1", "r1"));
	for (let turn = 0; turn < 4; turn++) await pi.pruned(together(...run(4, 550)), idle(2));
	assert.ok((await pi.report()).unpruned > 2 * WINDOW);
	assert.deepEqual(pi.compactions(), []);
	return pi;
}

test("at the line, a digest takes the place of Pi's summary, with one line to the user", async (t) => {
	const pi = await start(t, { ...SMALL, extensions: [echoTools("todo")], files: { "x/SKILL.md": "Do it so." } });
	pi.steps.push(read("x/SKILL.md"), read("a.ts"), ...idle(), compress("r2", "r2"), call("todo", { text: "old list" }));
	pi.steps.push(call("todo", { text: "new list" }), bash("cat b.ts; exit 1"), say("It is in a.ts."));
	await pi.session.prompt("Find the bug,\n  and touch nothing else.");
	const [digest] = (await pi.turn(writes(5))).of("user").map(({ text }) => text);
	assert.deepEqual([pi.compactions().length, pi.summaries, pi.overflows], [1, [], []]);
	for (const part of [
		"User: Find the bug,\n  and touch nothing else.",
		`Your summary #1, of survey:\n| ${SUMMARY}`,
		"You: It is in a.ts.",
		"r16 bash cat b.ts; exit 1: failed",
		'The todo list:\n| r15 {"text":"new list"}',
		"before you rely on them:\n| r1 read x/SKILL.md",
		"Files changed:\n| copy1.ts",
		"Files read:\n| x/SKILL.md\n| a.ts",
	])
		assert.ok(digest.includes(part), part);
	assert.deepEqual(pi.compactions()[0].details.modifiedFiles.slice(0, 2), ["copy1.ts", "copy2.ts"]);
	assert.deepEqual(
		pi.notices.map(({ text }) => /^pi-dcp compacted .* with no model call/.test(text)),
		[true],
	);

	const sent = await pi.turn(
		recall({ id: "r16", limit: 200 }),
		recall({ id: "r17", pattern: "line 999 " }),
		recall({ query: "it is in a.ts" }),
	);
	assertWhole(sent.result(-3), "b.ts");
	assert.match(sent.result(-2), /big1 line 999 /);
	const [label] = /^m\d+(?= assistant)/m.exec(sent.result(-1));
	assert.match((await pi.turn(recall({ id: label }))).result(-1), /^It is in a\.ts\./);
});

test("the digest stays within its budget, and does not grow over 50 compactions", async (t) => {
	const pi = await start(t, {
		model: { contextWindow: 21_000 },
		settings: { compaction: { reserveTokens: 10_000, keepRecentTokens: 500 } },
	});
	const path = (at) => `some/rather/long/path/to/the/file/number${at}.ts`;
	await pi.turn(
		Array.from({ length: 110 }, (_, at) =>
			together(
				say(`Now file ${at}. `.repeat(8)),
				call("write", { path: path(at), content: FILES["big1.ts"].slice(0, 16_000) }),
			),
		),
	);
	const sizes = pi.compactions().map(({ summary }) => tokens(summary));
	assert.ok(sizes.length >= 50 && Math.max(...sizes) < 4000 && sizes.at(-1) < 1.01 * sizes.at(-20), String(sizes));
	assert.deepEqual([pi.summaries, pi.overflows], [[], []]);
});

test("a digest after Pi's own summary keeps that, and what the user said before it", async (t) => {
	const pi = await start(t, SMALL);
	await pi.session.prompt("Use tabs.");
	await pi.turn(read("a.ts"), read("b.ts"));
	await pi.session.compact();
	const { text } = await pi.turn(writes(5));
	assert.deepEqual(
		pi.compactions().map(({ fromHook }) => fromHook),
		[false, true],
	);
	assert.match(text, /User: Use tabs\.[\s\S]*A summary of the conversation up to here:\n\| Pi's own summary/);
});

test("after an overflow, the digest lets the request be tried again", async (t) => {
	const pi = await twoWindows(t);
	await pi.turn(read("b.ts"), read("c.ts"), {
		status: 400,
		message: "prompt is too long: 61000 tokens > 60000 maximum",
	});
	assert.deepEqual([pi.compactions().length, pi.summaries, pi.session.messages.at(-1).stopReason], [1, [], "stop"]);
});

test("/compact stays Pi's, and its summariser gets the originals with our summaries", async (t) => {
	const pi = await twoWindows(t);
	const stored = structuredClone(pi.entries());
	await pi.session.compact();
	assert.equal(pi.compactions()[0].fromHook, false);
	const read = pi.summaries.map(({ text }) => text).join();
	assert.ok(read.includes(SUMMARY) && !read.includes("pi-dcp digest") && !read.includes("[pruned by"));
	assert.ok(read.match(/^\[Tool result\]: job\d+ row 0 /gm).length >= 12);
	assert.deepEqual(pi.entries().slice(0, stored.length), stored);
});

sizedTest(
	"with Pi's compaction off there is none",
	{ quick: [TINY, 45], full: [SMALL, 120] },
	async (t, [{ model, settings }, steps]) => {
		const compaction = { ...settings.compaction, enabled: false };
		const pi = await start(t, { model, settings: { compaction }, extensions: [runTool] });
		await pi.turn(run(steps, 45));
		assert.deepEqual([pi.compactions(), pi.overflows], [[], []]);
	},
);

for (const [way, turnOff] of Object.entries({
	"/dcp off": (pi) => pi.dcp("off"),
	"--no-dcp": async (pi) => {
		await pi.restart({ flags: { "no-dcp": true } });
		await pi.turn();
		return pi.warnings().join();
	},
})) {
	test(`${way} in a session that has outgrown the window says so, and sends no request past it`, async (t) => {
		const pi = await twoWindows(t);
		assert.match(await turnOff(pi), /too much for a window of 60k.*until the next compaction/);
		await pi.turn(run(8, 550));
		assert.deepEqual([pi.overflows, pi.compactions()[0].fromHook], [[], false]);
		assert.doesNotMatch((await pi.turn(read("b.ts"))).result(-1), /\[r\d+\]$/);
	});
}

for (const [mode, config] of Object.entries({ digest: {}, pi: BY_PI })) {
	const sizes = { quick: [{ ...TINY, config: { ...EAGER, ...config } }, 55], full: [{ ...SMALL, config }, 170] };
	sizedTest(
		`in the mode ${mode}, Pi alone can carry on after a long run that pruning kept small`,
		sizes,
		async (t, [options, steps]) => {
			const pi = await start(t, { ...options, extensions: [runTool] });
			await pi.turn(run(steps, 36));
			assert.equal(pi.summaries.length > 0, mode === "pi");
			assert.ok(!pi.session.extensionRunner.hasHandlers("turn_end"));
			await pi.turn(run(12, 36));
			await pi.restart({ load: [runTool] });
			await pi.turn(run(3, 36));
			await pi.session.compact();
			await pi.turn();
			assert.deepEqual(pi.overflows, []);
		},
	);
}

test("with a provider that reports no usage, there is no compaction while the pruned request fits", async (t) => {
	const zero = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
	const pi = await start(t, { model: { contextWindow: 131_072 }, extensions: [runTool, withUsage(() => zero)] });
	await pi.turn(Array.from({ length: 25 }, () => [75, 100, 125, 150].flatMap((count) => run(1, count))).flat());
	assert.deepEqual([pi.compactions(), pi.overflows], [[], []]);
});

test("protected results and a person's answers reach the summariser, even when it is short of room", async (t) => {
	const pi = await start(t, { ...SMALL, config: BY_PI, extensions: [echoTools("todo", "ask_user")] });
	await pi.turn(call("todo", { text: FILES["a.ts"] }), call("ask_user", { text: FILES["b.ts"] }));
	for (const nth of [1, 2, 3, 4]) await pi.turn(call("write", { path: `copy${nth}.ts`, content: FILES["big1.ts"] }));
	const [input] = pi.summaries;
	assert.deepEqual([input.count("[Tool result]: a line 1 "), input.count("[Tool result]: b line 1 ")], [1, 1]);
});

test("a cut call's error and a summary can be recalled once Pi has compacted them away", async (t) => {
	const pi = await start(t, SMALL);
	await pi.pruned(bash(`cat a.ts; exit 1 # ${"x".repeat(900)}`), read("d.ts"), idle(20), compress("r2", "r2"));
	for (const name of ["b.ts", "c.ts"]) await pi.turn(read(name));
	await pi.session.compact();
	const sent = await pi.turn(recall({ id: "r1" }), recall({ query: SUMMARY }));
	assert.ok(sent.result(-2).includes("x".repeat(900)) && sent.result(-2).includes(FILES["a.ts"]));
	assert.match(sent.result(-1), /r23 compress/);
});

test("a 529 whose retries run out brings no compaction", async (t) => {
	const pi = await twoWindows(t, { settings: { ...SMALL.settings, retry: { maxRetries: 2, baseDelayMs: 1 } } });
	await pi.turn(OVERLOADED, OVERLOADED, OVERLOADED);
	assert.equal(pi.session.messages.at(-1).stopReason, "error");
	await pi.turn();
	assert.deepEqual(pi.compactions(), []);
});

const THEIRS = `export default (pi) => pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({ compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore } }));`;
for (const [when, load] of Object.entries({
	before: ["../.pi-dcp/theirs.ts", EXTENSION],
	after: [EXTENSION, "../.pi-dcp/theirs.ts"],
})) {
	test(`the compaction of an extension that is loaded ${when} us is kept`, async (t) => {
		const pi = await start(t, { ...SMALL, home: { "theirs.ts": THEIRS }, load });
		await pi.turn(writes(5));
		assert.deepEqual(
			pi.compactions().map(({ summary }) => summary),
			["Theirs."],
		);
	});
}

test("a range that begins in what was compacted away covers the rest, and one wholly there is refused", async (t) => {
	const pi = await start(t, { settings: { compaction: { keepRecentTokens: 3000 } } });
	await pi.turn(read("big1.ts"));
	await pi.turn(read("a.ts"), read("b.ts"));
	await pi.session.compact();
	const sent = await pi.turn(idle(), compress("r1", "r1"), compress("r1", "r3"));
	assert.match(sent.result(-2), /^Refused \(empty_range\)/);
	assert.match(sent.result(-1), /^Compression #1/);
});

test("a digest keeps the last answer, a person's answers and a todo list that is kept by changes", async (t) => {
	const pi = await start(t, { ...SMALL, extensions: [echoTools("todo", "ask_user")] });
	const todo = (action, text) => call("todo", { action, text });
	await pi.turn(
		call("ask_user", { text: "Never touch prod." }),
		todo("add", "Added #1"),
		todo("toggle", "#1 done"),
		say(FILES["a.ts"]),
	);
	const { text } = await pi.turn(writes(5));
	for (const part of ["| Never touch prod.", "| Added #1", "| #1 done", `You: ${FILES["a.ts"]}`])
		assert.ok(text.includes(part), part);
});

test("a digest keeps an extension's task, but not a note that its extension has withdrawn", async (t) => {
	const withdraw = (pi) =>
		pi.on("context", ({ messages }) => ({ messages: messages.filter(({ customType }) => customType !== "mode") }));
	const pi = await start(t, {
		...SMALL,
		home: { "mode.ts": `export default ${withdraw}` },
		load: ["../.pi-dcp/mode.ts", EXTENSION],
	});
	await pi.session.sendCustomMessage({ customType: "mode", content: "Edit nothing.", display: false });
	await pi.session.sendCustomMessage({ customType: "job", content: "Copy the file.", display: false });
	await pi.turn(writes(9));
	assert.ok(pi.compactions().length > 1);
	for (const { summary } of pi.compactions())
		assert.deepEqual([summary.includes("Copy the file."), summary.includes("Edit nothing.")], [true, false]);
});

test("where Pi's line lies low in the window, a long prompt does not make compactions come more often", async (t) => {
	const compactions = async (load) => {
		const pi = await start(t, {
			model: { contextWindow: 32_768 },
			settings: { compaction: { keepRecentTokens: 4000 } },
			files: { "AGENTS.md": FILES["a.ts"] + FILES["b.ts"] },
			extensions: [runTool],
			load,
		});
		pi.steps.push(...run(40, 80));
		await pi.session.prompt(FILES["big1.ts"].slice(0, 19_000));
		return pi.compactions().length;
	};
	const [ours, alone] = [await compactions(), await compactions([runTool])];
	assert.ok(ours <= 1.5 * alone, `${ours} against ${alone}`);
});

test("a digest keeps each of the user's messages, equal ones too", async (t) => {
	const pi = await start(t, SMALL);
	for (const words of ["Use tabs.", "Use spaces.", "Use tabs."]) await pi.session.prompt(words);
	const [digest] = (await pi.turn(writes(5))).of("user");
	assert.equal(pi.compactions().length, 1);
	assert.deepEqual(digest.text.match(/Use (?:tabs|spaces)\./g), ["Use tabs.", "Use spaces.", "Use tabs."]);
});

test("Pi's summary lists the files that were read and changed before our digest", async (t) => {
	const pi = await start(t, SMALL);
	await pi.turn(read("a.ts"), writes(5));
	await pi.turn(read("b.ts"), read("c.ts"));
	await pi.session.compact();
	assert.deepEqual(
		pi.compactions().map(({ fromHook }) => fromHook),
		[true, false],
	);
	const { text } = await pi.turn();
	assert.match(text, /<modified-files>[^<]*^copy1\.ts$/m);
	assert.match(text, /<read-files>[^<]*^a\.ts$/m);
});

/** A run that pruning keeps small, and that stores more than Pi alone could compact. `neighbour` runs before us. */
async function outgrown(t, neighbour, config = {}) {
	const pi = await start(t, { ...TINY, config: { ...EAGER, ...config }, load: [neighbour, piDcp, runTool] });
	await pi.turn(run(30, 36));
	return pi;
}

const compactsWith = (more) => (pi) =>
	pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
		compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore, ...more },
	}));
const summariesOf = (pi) => pi.compactions().map(({ summary }) => summary);

test("at the end of a step, we keep another extension's entries, and give way to its compaction", async (t) => {
	const drafting = (draftAt) => (pi) => {
		let step = 0;
		pi.on("turn_end", ({ entries }, ctx) => ({ entries: [...entries, ...draftAt(step++, ctx)] }));
	};
	const noted = await outgrown(
		t,
		drafting((step) => [{ type: "custom", customType: "step", data: step }]),
	);
	const notesIn = (entries) => entries.flatMap(({ customType, data }) => (customType === "step" ? data : []));
	assert.equal(noted.compactions().length, 1);
	assert.deepEqual(notesIn(noted.entries()), [...noted.requests.keys()]);

	const ourStep = notesIn(noted.entries().slice(0, noted.entries().indexOf(noted.compactions()[0]))).at(-1);
	const theirs = ({ sessionManager }) => {
		const { id } = sessionManager.getBranch().findLast(({ message }) => message?.role === "assistant");
		return { type: "compaction", summary: "Theirs.", firstKeptEntryId: id };
	};
	const pi = await outgrown(
		t,
		drafting((step, ctx) => (step === ourStep ? [theirs(ctx)] : [])),
	);
	assert.deepEqual(summariesOf(pi), ["Theirs."]);
	assert.equal(pi.last.count("Theirs."), 1);
});

test("once another extension has compacted, the next compaction is left to it too", async (t) => {
	const pi = await start(t, { ...TINY, config: EAGER, extensions: [runTool, compactsWith({})] });
	await pi.turn(run(4, 36));
	await pi.session.compact();
	await pi.turn(run(30, 36));
	assert.deepEqual(summariesOf(pi), ["Theirs.", "Theirs."]);
});

test("what a compaction that we asked for has cost comes off the saving", async (t) => {
	const saved = async (total) => {
		const tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
		const usage = { ...tokens, totalTokens: 0, cost: { ...tokens, total } };
		const pi = await outgrown(t, compactsWith({ usage }), BY_PI);
		await pi.turn();
		assert.deepEqual(summariesOf(pi), ["Theirs."]);
		return (await pi.report()).saved.dollars;
	};
	assert.equal(((await saved(0)) - (await saved(5))).toFixed(1), "5.0");
});
