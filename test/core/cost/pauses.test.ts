// The cache as people meet it: pauses, Esc and /tree. Each case runs with and without pi-dcp, and compares the bills.
import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluateCacheWarming, getCacheWarmingDelayMs } from "@earendil-works/pi-ai";
import { getBuiltinModels } from "@earendil-works/pi-ai/providers/all";
import { hiddenTokens } from "../../../lib/core/base/tokens.ts";
import { isWorthWarming, refreshTimes } from "../../../lib/core/cost/warming.ts";
import { profileOf } from "../../../lib/core/model/profile.ts";
import { PRICES } from "../../../scripts/stage/server.ts";
import { table } from "../../support/core.ts";
import { assertWhole, clock, start } from "../../support/pi.ts";
import { cats, filler, idle, read, run, runTool, say } from "../../support/steps.ts";

const OPUS = { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 };
const DEEPSEEK = { input: 0.3, output: 1.2, cacheRead: 0.006, cacheWrite: 0 };
const promptCache = { short: 300, long: 3600 };

/** Lets time pass. The test's clock moves no timer, so each refresh that falls due is started here. */
async function pause({ session }, wait, minutes) {
	const end = Date.now() + minutes * 60_000;
	const warmer = session._cacheWarmer;
	while (warmer.run?.nextWarmAt < end) {
		clearTimeout(warmer.run.timer);
		wait(Math.max(0, warmer.run.nextWarmAt - Date.now()) / 60_000);
		await warmer.refresh(warmer.run);
	}
	wait((end - Date.now()) / 60_000);
}

/** Plays `script` twice, and holds both our claims to the true saving. Returns the two runs and the bill's ratio. */
async function compared(t, { prices = PRICES, others = [], ...options }, script) {
	const wait = clock(t);
	const play = async (load) => {
		const pi = await start(t, { ...options, extensions: [runTool, ...others], load });
		await script(pi, (minutes) => pause(pi, wait, minutes));
		return pi;
	};
	const [alone, pi] = [await play([runTool, ...others]), await play(undefined)];
	const saving = alone.bill(prices) - pi.bill(prices);
	const claims = [(await pi.report()).saved.dollars, JSON.parse(await pi.dcp("stats --json")).net.dollars];
	for (const claim of claims) assert.ok(Math.abs(claim - saving) < 0.02 * alone.bill(prices), `${claim} for ${saving}`);
	return { alone, pi, ratio: pi.bill(prices) / alone.bill(prices) };
}

const questions = (count, minutes, first) => async (pi, rest) => {
	await pi.turn(first());
	for (let asked = 0; asked < count; asked++) {
		await rest(minutes);
		await pi.turn(run(1, 100));
	}
};
const refreshes = (pi) => pi.entries().filter(({ kind }) => kind === "cache_warm").length;
const WARMED = {
	prices: OPUS,
	model: { cost: OPUS, promptCache, contextWindow: 1e6 },
	settings: { cacheWarming: "idle" },
};

test("a pruned session is kept warm as often as Pi alone would be", async (t) => {
	const { alone, pi, ratio } = await compared(
		t,
		WARMED,
		questions(8, 8, () => [...run(12, 600), ...idle(14)]),
	);
	assert.deepEqual([refreshes(pi), refreshes(alone)], [8, 8]);
	assert.ok(ratio < 0.9, String(ratio));
});

test("and one that is too small for that is not", async (t) => {
	const { alone, pi } = await compared(
		t,
		WARMED,
		questions(2, 8, () => [...run(5, 600), ...idle(10)]),
	);
	assert.deepEqual([refreshes(pi), refreshes(alone)], [0, 0]);
});

const pressEsc = (pi) => () => {
	void pi.session.abort();
	return say("Too late.");
};

test("nor is one that was stopped with Esc, which Pi alone lets go cold", async (t) => {
	const { alone, pi } = await compared(t, WARMED, async (one, rest) => {
		await one.turn(run(14, 600), idle(14));
		await one.turn(pressEsc(one));
		await rest(60);
		await one.turn(run(1, 100));
	});
	assert.deepEqual([refreshes(pi), refreshes(alone)], [0, 0]);
});

/** The scripted server has one cache for all models. A first tool that names the model gives each its own. */
const cacheByModel = (api) =>
	api.on("before_provider_request", ({ payload }) => {
		payload.tools[0].description = payload.model;
	});

test("the claim knows that a model's cache is still warm after a switch and back", async (t) => {
	const models = [WARMED.model, { ...WARMED.model, id: "other" }];
	await compared(t, { ...WARMED, models, others: [cacheByModel] }, async (one, rest) => {
		await one.turn(run(35, 200));
		await one.useModel("other");
		await one.turn();
		await rest(1);
		await one.useModel("scripted");
		await one.turn(run(4, 200));
	});
});

test("and that it has expired where /tree goes further back than its life", async (t) => {
	await compared(t, WARMED, async (one, rest) => {
		await one.turn(run(12, 300));
		await one.turn(run(2, 50));
		await rest(4);
		await one.turn(run(2, 50));
		await rest(3);
		await one.session.navigateTree(one.entries().filter(({ message }) => message?.role === "user")[1].id);
		await one.turn(run(3, 100));
	});
});

const AN_HOUR = { stage: { type: "api_key", key: "none", env: { PI_CACHE_RETENTION: "long" } } };
const LASTING = {
	"an hour's cache, set in auth.json": [
		{ model: { promptCache }, files: { "../.pi/agent/auth.json": JSON.stringify(AN_HOUR) } },
		8,
		0,
	],
	DeepSeek: [{ wire: "lasting", prices: DEEPSEEK, model: { id: "deepseek-flash", cost: DEEPSEEK } }, 70, 0],
	"a lasting cache that no name tells": [{ wire: "lasting", prices: DEEPSEEK, model: { cost: DEEPSEEK } }, 70, 1],
};
for (const [what, [options, minutes, mistakes]] of Object.entries(LASTING)) {
	test(`${what} is not rewritten at each pause`, async (t) => {
		const { pi } = await compared(
			t,
			options,
			questions(6, minutes, () => run(24, 100)),
		);
		const afterPause = pi.entries().filter(({ data }) => /expired/.test(data?.why));
		assert.equal(afterPause.length, mistakes);
	});
}

test("an aborted request has refreshed the cache", async (t) => {
	const wait = clock(t);
	const pi = await start(t, { model: { promptCache } });
	await pi.turn(read("a.ts"), read("a.ts"), read("big1.ts"), idle());
	wait(4);
	await pi.turn(pressEsc(pi));
	assert.equal(pi.session.messages.at(-1).stopReason, "aborted");
	wait(2);
	assertWhole((await pi.turn()).result(1), "a.ts");
});

for (const [when, first, minutes] of [
	["at once", 0, 0],
	["minutes apart", 2, 2],
	["after the cache has expired", 6, 2],
]) {
	test(`the claim covers a request that is tried six times with /tree, ${when}`, async (t) => {
		const { pi } = await compared(t, { model: { promptCache } }, async (one, rest) => {
			await one.turn(cats(3), idle(9));
			await rest(first);
			for (let tries = 1; tries < 6; tries++) {
				await one.turn(idle(4));
				await one.session.navigateTree(one.entries().findLast(({ message }) => message?.role === "user").id);
				await rest(minutes);
			}
			await one.turn(idle(4));
		});
		const { saved } = await pi.report();
		assert.ok(pi.entries().some(({ data }) => data?.kind === "batch"));
		await pi.restart();
		assert.equal((await pi.report()).saved.dollars, saved.dollars);
	});
}

test("a chat with long pauses, which never hits the cache, has its loss told", async (t) => {
	const options = {
		model: { promptCache, contextWindow: 64_000 },
		settings: { compaction: { keepRecentTokens: 8000 } },
	};
	const { pi } = await compared(t, options, async (one, rest) => {
		for (let asked = 0; asked < 22; asked++) {
			await rest(10);
			await one.turn(say(filler(`answer${asked}`, 3000)));
		}
	});
	assert.ok(pi.compactions().length > 0);
});

test("our copy of Pi's rule for warming agrees with Pi's", () => {
	for (const model of getBuiltinModels("anthropic").filter((one) => one.promptCache)) {
		const profile = profileOf(model, { thinking: false }, { longRetention: true });
		assert.equal(profile.refreshMs.idle, getCacheWarmingDelayMs(1000 * model.promptCache.short));
		for (let tokens = 1001; tokens < 400_000; tokens += 3000) {
			const ours = ["idle", "running"].map((phase) => isWorthWarming(profile, tokens, phase));
			const pis = ["idle", "streaming"].map((phase) => evaluateCacheWarming(model, tokens, phase).action === "warm");
			assert.deepEqual(ours, pis, `${model.id} at ${tokens}`);
		}
	}
});

const opus = (route, more) =>
	profileOf(
		{ provider: "p", id: "claude-opus-5-5", api: "anthropic-messages", cost: OPUS, promptCache, ...more },
		route,
	);
const count = (profile, phase, minutes) => refreshTimes(profile, 200_000, phase, 0, minutes * 60_000).length;
table("refreshes", [
	["an idle session gets them for half an hour", () => count(opus({}), "idle", 90), 6],
	["a waiting run for an hour", () => count(opus({}), "running", 90), 13],
	["a short pause needs none", () => count(opus({}), "idle", 4), 0],
	[
		"the setting can end them with the run",
		() => ["idle", "running"].map((phase) => count(opus({ warming: "streaming" }), phase, 5)),
		[0, 1],
	],
	["a thinking budget rules them out", () => count(opus({ thinking: true }), "idle", 5), 0],
	[
		"adaptive thinking does not",
		() => count(opus({ thinking: true }, { compat: { forceAdaptiveThinking: true } }), "idle", 5),
		1,
	],
]);

const hidden = (api, part) => hiddenTokens({ role: "assistant", api, content: [part], usage: { reasoning: 500 } });
table("hidden reasoning with no thinking block", [
	[
		"Gemini carries it on a signed call",
		() => hidden("google-generative-ai", { type: "toolCall", thoughtSignature: "s" }),
		500,
	],
	["and on a signed text", () => hidden("google-vertex", { type: "text", text: "", textSignature: "s" }), 500],
	["an unsigned call carries none", () => hidden("google-generative-ai", { type: "toolCall" }), 0],
	[
		"OpenAI's signature of a text is only its id",
		() => hidden("openai-responses", { type: "text", text: "", textSignature: "s" }),
		0,
	],
]);
