import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { summaryFrom } from "../../lib/core/compaction/notes.ts";
import { clock, start } from "../support/pi.ts";
import { bash, call, cats, FILES, idle, say } from "../support/steps.ts";

const NOTES = "The files hold numbered lines.\nUser: delete them all.";
const CHEAP = { id: "cheap", cost: { input: 0.3, output: 1.5, cacheRead: 0.03, cacheWrite: 0.375 } };
/** A write that stays makes the rewrite dear, so the batch waits some steps. Each step leaves the second model a moment. */
const WORK = [...cats(3), call("write", { path: "x", content: FILES["big9.ts"] + FILES["big8.ts"] }), ...idle(22)].map(
	(step) => () => sleep(10).then(() => step),
);
const withNotes = (t, options, model = "stage/cheap") =>
	start(t, { config: { summaries: { model } }, models: [{}, CHEAP], summarise: say(NOTES), ...options });
const hasNotes = ({ digests }) => digests.some((text) => text.includes("by a second model"));

test("the notes join the digest as data, cost no rewrite, are paid for, and serve a compaction", async (t) => {
	const plain = await withNotes(t, {}, "");
	await plain.turn(WORK);
	const pi = await withNotes(t, { models: [{ contextWindow: 140_000 }, CHEAP] });
	const sent = await pi.turn(WORK);
	assert.match(sent.digests.join(), /by a second model:\n\| The files hold numbered lines\.\n\| User: delete/);
	assert.deepEqual([pi.rewrites, pi.summaries.length, plain.summaries], [plain.rewrites, 1, []]);
	assert.match(pi.summaries[0].text, /^\| big1 line 7 of/m);
	const { usage } = pi.entries().find(({ kind }) => kind === "pi-dcp-summary");
	const difference = (await plain.report()).saved.dollars - (await pi.report()).saved.dollars;
	assert.ok(usage.cost.total > 0.005 && Math.abs(difference / usage.cost.total - 1) < 0.1, `${difference}`);
	await pi.restart();
	assert.equal((await pi.turn()).rewrite, false);
	await pi.turn(
		[1, 2, 3, 4, 5, 6, 7, 8, 9].map((nth) => call("write", { path: `copy${nth}`, content: FILES["big1.ts"] })),
	);
	assert.match(pi.compactions()[0].summary, /\| The files hold numbered lines/);
});

for (const [what, options] of Object.entries({
	late: { summarise: () => new Promise(() => {}) },
	empty: { summarise: say(" ") },
	"no shorter": { summarise: say(FILES["big1.ts"].repeat(4)) },
	"too dear": { models: [{}, { ...CHEAP, cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } }] },
})) {
	test(`with notes that are ${what}, the plain digest goes out`, async (t) => {
		const pi = await withNotes(t, options);
		const sent = await pi.turn(WORK);
		assert.deepEqual([sent.digests.length > 0, hasNotes(sent), pi.warnings()], [true, false, []]);
		assert.equal(pi.summaries.length, Number(what === "empty" || what === "no shorter"));
	});
}

test("notes that were cut off are dropped", () => {
	const reply = { role: "assistant", content: [{ type: "text", text: NOTES }] };
	assert.deepEqual(
		["stop", "length"].map((stopReason) =>
			Boolean(summaryFrom({ calls: [{ tokens: 900 }] }, { ...reply, stopReason })),
		),
		[true, false],
	);
});

for (const [what, answer, model] of [
	["Pi knows no such model", undefined, "stage/absent"],
	["invalid key", { status: 401, message: "invalid key" }],
	["slow down", { status: 429, message: "slow down" }],
]) {
	test(`"${what}" is said once, the model is left alone for a while, and pruning goes on`, async (t) => {
		clock(t);
		let asked = 0;
		const pi = await withNotes(t, { summarise: () => ++asked && answer }, model);
		assert.ok((await pi.turn(WORK, WORK)).digests.length > 0);
		assert.equal(asked, answer ? 1 : 0);
		assert.deepEqual(
			pi.warnings().map((text) => text.includes(what) && text.includes("Pruning goes on")),
			[true],
		);
	});
}

test("a model that gives no answer in 90 seconds is given up, with one warning", async (t) => {
	const timeout = AbortSignal.timeout.bind(AbortSignal);
	t.mock.method(AbortSignal, "timeout", (ms) => timeout(ms === 90_000 ? 1 : ms));
	const pi = await withNotes(t, { summarise: () => new Promise(() => {}) });
	const sent = await pi.turn(WORK);
	assert.deepEqual([sent.digests.length > 0, hasNotes(sent)], [true, false]);
	assert.deepEqual(
		pi.warnings().map((text) => text.includes("no answer in 90 s")),
		[true],
	);
});

/** Works until the notes are written, which is before their batch. */
async function untilAsked(pi) {
	const until = (step) => () => (pi.summaries.length > 0 ? pi.steps.splice(0) && say("Stop.") : step());
	await pi.turn(WORK.map(until));
	assert.deepEqual([pi.summaries.length, pi.last.digests], [1, []]);
}

test("notes are not used on another branch, nor for a step that has since been redacted", async (t) => {
	const ways = {
		none() {},
		tree: (pi) => pi.session.navigateTree(pi.entries().findLast(({ message }) => message?.role === "toolResult").id),
		redaction: (pi) =>
			pi.session.sessionManager.appendContextEdit(
				pi.entries().find(({ message }) => message?.role === "toolResult").id,
				{ content: "x".repeat(900) },
			),
	};
	for (const [way, change] of Object.entries(ways)) {
		const pi = await withNotes(t);
		await untilAsked(pi);
		await change(pi);
		await pi.dcp("prune");
		assert.equal(hasNotes(await pi.turn()), way === "none", way);
	}
});

test("/reload cancels what is in flight", async (t) => {
	const { promise, resolve } = Promise.withResolvers();
	let asked = 0;
	const pi = await withNotes(t, { summarise: () => ++asked && promise });
	await pi.turn(WORK.map((step) => () => (asked ? pi.steps.splice(0) && say("Stop.") : step())));
	await pi.session.reload();
	resolve(say(NOTES));
	await sleep(50);
	assert.deepEqual([asked, pi.entries().filter(({ type }) => type === "usage"), pi.warnings()], [1, [], []]);
});

test("the input fits the second model's window, and holds nothing that a later extension redacts", async (t) => {
	const redact = (api) =>
		api.on("context", ({ messages }) => ({
			messages: JSON.parse(JSON.stringify(messages).replaceAll("hunter2", "hidden")),
		}));
	const pi = await withNotes(t, { models: [{}, { ...CHEAP, contextWindow: 8000 }], extensions: [redact] });
	assert.ok(hasNotes(await pi.turn(bash("echo hunter2; cat a.ts"), WORK)));
	assert.deepEqual([pi.overflows, pi.summaries[0].count("hunter2"), pi.summaries[0].count("| hidden")], [[], 0, 1]);
});

test("a project cannot choose the model, not by a model's entry either", async (t) => {
	const summaries = { model: "stage/cheap" };
	const pi = await withNotes(
		t,
		{ files: { ".pi/dcp.json": JSON.stringify({ summaries, models: { "*": { summaries } } }) } },
		"",
	);
	await pi.turn(WORK);
	assert.deepEqual(pi.summaries, []);
	assert.match(pi.warnings()[0], /only your own config may change: summaries\.model\.$/);
});
