// A refused request gets the least change that answers the refusal.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isRateLimit, statedLimit } from "../../lib/core/pruning/lessons.ts";
import { table } from "../support/core.ts";
import { start } from "../support/pi.ts";
import { ROLES_MUST_ALTERNATE, userAfterResult } from "../support/provider-rules.ts";
import { bulk, call, cats, filler, idle, run, runTool, say, writesOf } from "../support/steps.ts";

table(
	"the limit that an error states",
	Object.entries({
		"prompt is too long: 41000 tokens > 32000 maximum": 32_000,
		"This model's maximum context length is 32768 tokens. However, you requested 40000 tokens": 32_768,
		"request (40123 tokens) exceeds the available context size (32768 tokens)": 32_768,
		"Prompt contains 40,000 tokens, too large for model with 32,768 maximum context length": 32_768,
		"The input token count (40000) exceeds the maximum number of tokens allowed (32768)": 32_768,
		"400 Your input exceeds the context window of this model. req_0123456": undefined,
	}).map(([error, limit]) => [error, () => statedLimit(error), limit]),
);

table(
	"a rate limit",
	Object.entries({
		"429 too many tokens": true,
		"Tokens per minute limit exceeded - too many tokens processed": true,
		"Too many tokens per day, please wait": true,
		"413 Request too large on tokens (TPM): Limit 6000": true,
		"400 prompt is too long: 32,429 tokens > 32000 maximum": false,
		"Your request exceeded model token limit: 32000": false,
	}).map(([error, is]) => [error, () => isRateLimit(error), is]),
);

for (const [words, overflow] of Object.entries({
	"states its limit": undefined,
	"does not": "Your input exceeds the context window of this model.",
})) {
	test(`a server that takes 32k of a declared 128k and ${words} goes on answering, and its limit is learned`, async (t) => {
		const pi = await start(t, { model: { contextWindow: 128_000 }, takes: 32_000, overflow });
		for (let turn = 0; turn < 12; turn++) assert.ok(await pi.ask(filler(`paste${turn}`, 2500), writesOf(2, 1500)));
		await pi.restart();
		const refused = pi.overflows.length;
		for (let turn = 0; turn < 6; turn++) assert.ok(await pi.ask("Go on.", writesOf(2, 1500)));
		// Pi starts no compaction until 20k lie outside the digest, which the pastes make large.
		assert.ok(refused <= 2);
		assert.deepEqual([pi.overflows.length, pi.summaries, pi.warnings()], [refused, [], []]);
		assert.match(pi.notices.at(-1).text, /because the provider takes only 3\dk tokens/);
	});
}

test("a session that is far too large for such a server gets its answer too, and another model keeps its window", async (t) => {
	const models = [{ id: "large" }, { id: "local", contextWindow: 128_000, takes: 32_000 }];
	const pi = await start(t, { models, overflow: "Your input exceeds the context window of this model." });
	for (let turn = 0; turn < 9; turn++) await pi.ask(filler(`paste${turn}`, 10_000));
	await pi.useModel("local");
	assert.ok(await pi.ask("What now?"));
	assert.deepEqual([pi.last.blocks.at(-1).text, pi.warnings()], ["What now?", []]);
	await pi.useModel("large");
	assert.equal((await pi.report()).limits.compaction, 200_000 - 16_384);
});

const LIMITED = { status: 429, message: "Tokens per minute limit exceeded - too many tokens processed" };

test("a rate limit soon after our compaction is asked again once, as it would be in Pi alone", async (t) => {
	const pi = await start(t, { model: { contextWindow: 64_000 } });
	await pi.turn(writesOf(8, 4000));
	await pi.dcp("compact");
	assert.ok(await pi.ask("Go on.", LIMITED));
	await pi.turn(LIMITED, LIMITED, LIMITED);
	assert.deepEqual([pi.steps.length, pi.compactions().length], [1, 1]);
});

test("so is one that meets the request after an overflow", async (t) => {
	const pi = await start(t, { model: { contextWindow: 64_000 } });
	const overflow = { status: 400, message: "prompt is too long: 65000 tokens > 64000 maximum" };
	assert.ok(await pi.ask("Go on.", writesOf(10, 4000), overflow, LIMITED));
});

test("after a rate limit that speaks of too many tokens, we take no more than Pi alone does", async (t) => {
	const left = async (options) => {
		const pi = await start(t, { model: { contextWindow: 64_000 }, ...options });
		await pi.turn(writesOf(10, 4000), LIMITED, LIMITED, LIMITED);
		const unasked = pi.steps.splice(0).length;
		const sent = await pi.turn();
		return { unasked, calls: sent.of("call").length, compactions: pi.compactions().length };
	};
	assert.deepEqual(await left(), await left({ load: [] }));
});

test("after a switch to a larger model while a request overflows, the newest message stays", async (t) => {
	const models = [{ contextWindow: 64_000 }, { id: "huge", contextWindow: 1_000_000 }];
	const pi = await start(t, { models });
	await pi.turn(writesOf(3, 10_000));
	const overflow = { status: 400, message: "prompt is too long: 70000 tokens > 64000 maximum" };
	await pi.ask(filler("paste", 9000), () => pi.useModel("huge").then(() => overflow));
	assert.deepEqual([pi.compactions(), (await pi.turn()).count(filler("paste", 9000))], [[], 1]);
});

const WORK = [...bulk(2), call("write", { path: "new.ts", content: "new" }), ...cats(2, 3), ...idle(12)];
const lessons = (pi) => pi.entries().flatMap(({ data }) => (data?.kind === "lesson" ? data : []));
const ourMarks = ({ blocks }) => blocks.slice(0, -1).filter(({ kind, marked }) => marked && /user|result/.test(kind));

/** A session whose next request has folds, on a route that gives `refusal` to each request that `isRefused`. */
async function folded(t, options, isRefused, refusal) {
	const refusals = [];
	const refuses = (request) => (isRefused(request) ? refusals[refusals.push(refusal) - 1] : undefined);
	const pi = await start(t, { ...options, refuses });
	await pi.turn(WORK);
	await pi.dcp("prune");
	return Object.assign(pi, { refusals });
}

for (const [wire, status, message] of [
	["completions", 400, "Bad request."],
	["anthropic", 400, ROLES_MUST_ALTERNATE],
	["anthropic", 500, "Jinja: raise_exception at line 31"],
	["responses", 422, "Ungültige Reihenfolge."],
]) {
	test(`a route that refuses a user message after a result with "${message}" goes on, also after a restart (${wire})`, async (t) => {
		const pi = await folded(t, { wire }, userAfterResult, { status, message });
		assert.ok(await pi.ask("Go on.", idle(1)));
		await pi.restart();
		assert.ok(await pi.ask("Go on."));
		assert.equal(pi.last.results.filter((text) => /^\(folded\) r\d+ .*big/.test(text)).length, 4);
		assert.equal(pi.refusals.length, wire === "completions" ? 0 : 1);
	});
}

for (const message of ["messages.3.cache_control: Extra inputs are not permitted", "Unprocessable."]) {
	test(`a route that refuses our cache mark with "${message}" gets the request without it`, async (t) => {
		const config = { strategies: { foldSteps: { enabled: false } } };
		const pi = await folded(t, { config }, (request) => ourMarks(request).length > 0, { status: 400, message });
		assert.ok(await pi.ask("Go on.", idle(1)));
		assert.equal(pi.refusals.length, 1);
	});
}

test("a refusal is mended also where Pi first asks for a compaction that is not needed", async (t) => {
	const refuses = (request) => (ourMarks(request).length > 0 ? { status: 400, message: "No." } : undefined);
	const pi = await start(t, { model: { contextWindow: 64_000 }, extensions: [runTool], refuses });
	await pi.turn(run(3, 700), idle(1));
	assert.ok(
		await pi.ask("Go on.", idle(1), () =>
			pi
				.dcp("prune r2 r3")
				.then(() => pi.dcp("prune"))
				.then(() => run(1, 1500)[0]),
		),
	);
	assert.ok(pi.notices.some(({ text }) => text.startsWith("No compaction was needed")));
});

test("a guess that brings no answer is taken back, and the run ends in the error", async (t) => {
	let isDown = false;
	const pi = await folded(t, {}, () => isDown, { status: 400, message: "No." });
	isDown = true;
	assert.equal(await pi.ask("Go on."), false);
	assert.ok(pi.refusals.length > 1 && pi.refusals.length <= 3);
	isDown = false;
	const sent = await pi.turn();
	assert.deepEqual([sent.digests.length, ourMarks(sent).length], [4, 2]);
});

test("a passing fault, or an error for a request like the one before it, teaches nothing and is not asked again", async (t) => {
	const pi = await folded(t, {}, () => false);
	await pi.turn({ status: 529, message: "overloaded" }, say("Yes."));
	assert.equal(pi.steps.length, 1);
	await pi.turn();
	await pi.turn({ status: 400, message: "No." }, say("Not asked for."));
	assert.deepEqual([pi.steps.length, lessons(pi)], [1, []]);
});

test("a refusal whose cause we avoid already is not asked again", async (t) => {
	const refusal = { status: 400, message: ROLES_MUST_ALTERNATE };
	const pi = await start(t);
	await pi.turn(refusal, refusal, refusal);
	assert.equal(pi.steps.length, 1);
});

test("a mark that comes only with a model's second request is taken off too, when that is refused", async (t) => {
	const refuses = ({ blocks, payload }) => {
		const isMarked = blocks.slice(0, -1).some(({ kind, marked }) => marked && /user|result/.test(kind));
		return payload.model === "other" && isMarked ? { status: 400, message: "Invalid request." } : undefined;
	};
	const pi = await start(t, { models: [{}, { id: "other" }], refuses });
	await pi.turn(cats(3), writesOf(20, 10));
	await pi.dcp("prune");
	await pi.turn();
	await pi.useModel("other");
	assert.ok(await pi.ask("Go on.", idle(2)));
	assert.ok(pi.entries().some(({ data }) => data?.refusedBreakpoints));
});
