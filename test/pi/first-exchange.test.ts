// With no UI, a new session's first prompt and answer go by without the pruner. Nothing else may differ.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import piDcp from "../../index.ts";
import { embedPi } from "../../scripts/stage/embedded.ts";
import { runPi } from "../../scripts/stage/scratch.ts";
import { copyOfExtension, stage, start } from "../support/pi.ts";
import { FILES, filler, read, say, think, together, withUsage } from "../support/steps.ts";

const FABLE = { id: "claude-fable-5-2", reasoning: true };
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const OVERLOADED = { status: 529, message: "Overloaded" };
const SECRET = "My password is hunter2.";
const IMAGE = { type: "image", mimeType: "image/png", data: Buffer.from(FILES["dot.png"]).toString("base64") };

const redactor = (pi) =>
	pi.on("context", ({ messages }) => ({
		messages: JSON.parse(JSON.stringify(messages).replaceAll("hunter2", "hidden")),
	}));
const followsUp = (pi) => {
	const stop = pi.on("message_end", ({ message }) => {
		if (message.role !== "assistant") return;
		stop();
		pi.sendUserMessage("And then?", { deliverAs: "followUp" });
	});
};
const router = (pi) =>
	pi.registerVirtualModel({
		provider: "stage",
		id: "auto",
		name: "Auto",
		route: (_request, { modelRegistry }) => ({ model: modelRegistry.find("stage", "scripted"), thinkingLevel: "off" }),
	});
const turn = (pi) => pi.turn();

async function resumedWhileOff(pi) {
	await pi.turn();
	pi.session.sessionManager.appendCustomEntry("pi-dcp", { v: 4, kind: "power", on: false });
	await pi.restart();
	assert.ok(!pi.session.getActiveToolNames().includes("recall"));
	await pi.turn();
}

/** What the provider got, what is stored, and the stats. Ids are given by their place, and the dates are left out. */
async function outcomeOf(t, mode, options, play) {
	const pi = await start(t, { ...options, mode });
	await play(pi);
	const entries = pi.entries();
	const placed = (value) =>
		entries.reduce((text, { id }, at) => text.replaceAll(id, `#${at}`), JSON.stringify(value ?? null));
	const hasStats = existsSync(join(pi.home, ".pi-dcp", "stats.json"));
	return {
		requests: pi.requests.map(({ blocks }) => blocks.filter(({ kind }) => kind !== "system").map(({ text }) => text)),
		entries: entries.map(({ type, data, message }) => [type, placed(data), message?.role, message?.api]),
		stats: hasStats && { ...JSON.parse(pi.homeFile("stats.json")), firstSeen: 0, lastUpdated: 0, byDay: 0 },
	};
}

const CASES = {
	"one answer": [{}, turn],
	"one answer, on a route with a prefix cache": [{ wire: "completions" }, turn],
	"one answer by a model with no prices": [{ model: { cost: FREE } }, turn],
	"one answer with no usage": [{ extensions: [withUsage(() => ({ input: 0, cacheRead: 0, cacheWrite: 0 }))] }, turn],
	"one answer that the cache served": [{ extensions: [withUsage(() => ({ cacheRead: 5000, cacheWrite: 9 }))] }, turn],
	"one answer that was cached for an hour": [{ extensions: [withUsage(() => ({ cacheWrite1h: 9000 }))] }, turn],
	"an answer with bound thinking": [{ model: FABLE }, (pi) => pi.turn(together(think(), say("Done.")))],
	"a first reply with a call": [{ model: FABLE }, (pi) => pi.turn(together(think(), read("a.ts")))],
	"a second prompt": [{}, (pi) => pi.turn().then(() => pi.turn(read("a.ts")))],
	"a follow-up": [{ extensions: [followsUp] }, turn],
	"a resume": [{}, (pi) => pi.turn().then(() => pi.restart().then(() => pi.turn()))],
	"a failed request": [{}, (pi) => pi.turn(OVERLOADED).then(() => pi.turn())],
	"a prompt past the provider's limit": [{ takes: 20_000 }, (pi) => pi.ask(filler("paste", 30_000))],
	"an exchange past compaction.at": [
		{ config: { compaction: { at: 30_000 } }, settings: { compaction: { keepRecentTokens: 100 } } },
		(pi) => pi.ask(filler("paste", 30_000), say(filler("answer", 500))),
	],
	"a prompt with too many images": [
		{ model: { inputLimits: { images: { maxPerRequest: 1 } } } },
		(pi) => pi.session.prompt("Look.", { images: [IMAGE, IMAGE] }),
	],
	"a switch of model during the request": [
		{ models: [{}, { id: "other" }], config: { models: { "stage/other": { compress: { permission: "deny" } } } } },
		(pi) => pi.turn(() => pi.useModel("other").then(() => read("a.ts"))),
	],
	"a second prompt behind a router": [
		{
			extensions: [router],
			settings: { defaultModel: "auto" },
			config: { models: { "stage/scripted": { compress: { permission: "deny" } } } },
		},
		async (pi) => {
			assert.ok((await pi.turn()).tools.includes("compress"));
			assert.ok(!(await pi.turn()).tools.includes("compress"));
		},
	],
	"a resume after /dcp off": [{}, resumedWhileOff],
	"a redactor before us": [{ load: [redactor, piDcp] }, (pi) => pi.ask(SECRET)],
	"a redactor after us": [{ load: [piDcp, redactor] }, (pi) => pi.ask(SECRET)],
	"a list of tools without ours": [{ tools: ["read"] }, turn],
	"compress denied": [{ config: { compress: { permission: "deny" } } }, turn],
	"a disabled model": [{ config: { disabledModels: ["scripted"] } }, turn],
	"enabled false": [{ config: { enabled: false } }, turn],
	"--no-dcp": [{ flags: { "no-dcp": true } }, turn],
};
for (const [what, [options, play]] of Object.entries(CASES)) {
	test(`with ${what}, print mode sends, stores and counts the same as a UI`, async (t) => {
		assert.deepEqual(await outcomeOf(t, "print", options, play), await outcomeOf(t, "rpc", options, play));
	});
}

test("pi -p gives one answer without loading the pruner, and counts what our tools cost", async (t) => {
	const pi = await stage(t, { model: FABLE });
	const entry = copyOfExtension({ "lib/pi/pruner.ts": 'throw new Error("loaded");' });
	pi.steps.push(together(think(), say("Done.")));
	const { stdout, stderr } = await runPi(pi, ["-e", entry, "-p", "Go on."]);
	assert.deepEqual([stdout, stderr, pi.last.tools.slice(-2)], ["Done.\n", "", ["compress", "recall"]]);
	assert.ok(JSON.parse(pi.homeFile("stats.json")).net.dollars < 0);
});

test("where the pruner cannot be loaded, the session goes on unpruned with one warning", async (t) => {
	const pi = await start(t, { load: [copyOfExtension({ "lib/pi/pruner.ts": 'throw new Error("planted");' })] });
	assert.equal((await pi.turn(read("a.ts"))).result(1), FILES["a.ts"]);
	assert.deepEqual(pi.warnings(), ["pi-dcp: internal error: planted. Requests go out unpruned."]);
});

test("when the package is removed during the first request, Pi alone can still go on with the session", async (t) => {
	const entry = copyOfExtension();
	const pi = await start(t, { load: [entry], byPath: true, mode: "print", model: FABLE, binds: () => true });
	const stderr = t.mock.method(process.stderr, "write", () => true);
	await pi.turn(() => {
		rmSync(join(dirname(entry), "lib"), { recursive: true });
		return [think(), read("a.ts")];
	});
	assert.match(stderr.mock.calls[0].arguments[0], /Requests go out unpruned/);
	await pi.restart({ load: [] });
	assert.ok(await pi.ask("Go on."));
});

test("a host that disposes of the session during the first request hears of no error", async (t) => {
	const pi = await stage(t);
	const errors = [];
	const { session } = await embedPi(pi, { extensions: [piDcp], mode: "print", onError: (one) => errors.push(one) });
	pi.steps.push(() => {
		session.dispose();
		return say("Done.");
	});
	await session.prompt("Go on.");
	assert.deepEqual(errors, []);
});
