import assert from "node:assert/strict";
import { test } from "node:test";
import { streamSimple } from "@earendil-works/pi-ai/api/bedrock-converse-stream";
import { streamSimple as streamResponses } from "@earendil-works/pi-ai/api/openai-responses";
import { getBuiltinModels } from "@earendil-works/pi-ai/providers/all";
import { addBreakpoints } from "../../lib/pi/cache/breakpoint.ts";
import { addExplicitBreakpoint } from "../../lib/pi/cache/responses.ts";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { start } from "../support/pi.ts";
import { bash, bulk, call, FILES, idle, read, think, together } from "../support/steps.ts";

const marks = ({ blocks }) => blocks.filter(({ marked }) => marked).length;
const thinking = (steps) => steps.flat().map((step) => together(think(), step));

/** Each batch follows a large call that stays. Returns the tokens that the last two rewrites read from the cache. */
async function threeBatches(pi) {
	const read = [];
	for (const nth of [4, 5, 6]) {
		const write = call("write", { path: `new${nth}.ts`, content: FILES["big9.ts"] });
		await pi.pruned(thinking([write, bash(`cat big${nth}.ts`), nth === 4 ? bulk(2) : [], idle(16)]));
		read.push(pi.requests.findLast(({ rewrite }) => rewrite).usage.cacheRead);
	}
	return read.slice(1);
}

const OAUTH = { "../.pi/agent/auth.json": JSON.stringify({ stage: { type: "api_key", key: "sk-ant-oat-test" } }) };
const ROUTES = {
	"a plain route": {},
	"OAuth, where Pi sets all four": { files: OAUTH },
	"message threads": { model: { reasoning: true, compat: { supportsMessageThreads: true } } },
	"a route that refuses stale thinking": { model: { id: "claude-fable-5-2", reasoning: true }, binds: () => true },
};
for (const [route, options] of Object.entries(ROUTES)) {
	test(`on ${route}, each rewrite reads the settled history from the cache`, async (t) => {
		const [second, third] = await threeBatches(await start(t, { model: { reasoning: true }, ...options }));
		assert.ok(second > 12_000 && third > 24_000, `${second}, ${third}`);
	});
}

test("no fifth breakpoint is sent, whether another extension adds one before or after us", async (t) => {
	const home = {
		"more.ts": `export default (pi) => pi.on("before_provider_request", ({ payload }) => { payload.tools[0].cache_control = { type: "ephemeral" }; });`,
		"copy.ts": `export default (pi) => pi.on("before_provider_request", ({ payload }) => structuredClone(payload));`,
	};
	for (const load of [
		["../.pi-dcp/more.ts", EXTENSION],
		[EXTENSION, "../.pi-dcp/more.ts"],
		[EXTENSION, "../.pi-dcp/more.ts", "../.pi-dcp/copy.ts"],
	]) {
		const pi = await start(t, { home, load });
		await threeBatches(pi);
		assert.equal(Math.max(...pi.requests.map(marks)), 4);
	}
});

test("a model that has refused the breakpoints is asked again without ours, and no other goes without", async (t) => {
	const pi = await start(t, { models: [{ id: "claude-sonnet-4-5" }, { id: "claude-haiku-4-5" }] });
	assert.equal(marks(await pi.pruned(bulk(5), idle(16))), 4);
	assert.ok(
		await pi.ask("More.", { status: 400, message: "A maximum of 4 blocks with cache_control may be provided." }),
	);
	assert.equal(marks(pi.last), 3);
	await pi.useModel("claude-haiku-4-5");
	assert.equal(marks(await pi.turn()), 4);
});

const GPT = { id: "gpt-6.2-sol", compat: { supportsExplicitPromptCacheMode: true } };
const breakpoints = ({ body }) => body.toString().split("prompt_cache_breakpoint").length - 1;

test("on the Responses API, each rewrite reads the settled history from the cache", async (t) => {
	const [second, third] = await threeBatches(await start(t, { wire: "explicit", model: { ...GPT, reasoning: true } }));
	assert.ok(second > 12_000 && third > 24_000, `${second}, ${third}`);
});

test("a breakpoint that the Responses API refuses is taken out, and the request sent again", async (t) => {
	const pi = await start(t, { wire: "explicit", model: GPT });
	assert.ok(breakpoints(await pi.pruned(bulk(), idle(16))) > 0);
	const refusal = { status: 400, message: "Unknown parameter: 'input[2].content[0].prompt_cache_breakpoint'." };
	assert.ok(await pi.ask("More.", refusal));
	assert.equal(breakpoints(pi.last), 0);
});

test("a model without the catalog's flag gets none", async (t) => {
	const pi = await start(t, { wire: "explicit", model: { id: GPT.id } });
	assert.equal(breakpoints(await pi.pruned(bulk(), idle(16))), 0);
});

for (const [apiKey, expected] of [
	["sk-key", true],
	["a ChatGPT token", false],
]) {
	test(`in the payload of Pi's adapter for OpenAI itself, ${apiKey} ${expected ? "gets one" : "gets none"}`, async () => {
		const payloads = [];
		const onPayload = (payload) => {
			payloads.push(payload);
			throw new Error("Stopped before it is sent.");
		};
		const model = getBuiltinModels("openai").find(({ id }) => id === GPT.id);
		await streamResponses(model, { messages: [{ role: "user", content: "Digest." }] }, { onPayload, apiKey }).result();
		assert.equal(addExplicitBreakpoint(payloads[0], { text: "Digest." }), expected);
	});
}

test("Claude over Chat Completions gets it too", async (t) => {
	const pi = await start(t, {
		wire: "completions",
		model: { id: "claude-sonnet-4-6", compat: { cacheControlFormat: "anthropic" } },
	});
	const { payload } = await pi.pruned(bulk(), idle(16), read("a.ts"));
	const marked = payload.messages.flatMap(
		({ content }) => content?.find?.((part) => part.cache_control)?.text.slice(0, 14) ?? [],
	);
	assert.deepEqual([...new Set(marked.slice(1))], ["[pi-dcp digest", "Go on."]);
});

test("in the payload of Pi's Bedrock adapter, two cache points are added and no third", async () => {
	const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
	const model = {
		id: "anthropic.claude-sonnet-4-6",
		name: "Claude",
		api: "bedrock-converse-stream",
		provider: "amazon-bedrock",
		baseUrl: "http://127.0.0.1:1",
		input: ["text"],
		cost,
		contextWindow: 200_000,
		maxTokens: 100,
	};
	const step = (id) => [
		{ role: "assistant", content: [{ type: "toolCall", id, name: "read", arguments: {} }], stopReason: "toolUse" },
		{ role: "toolResult", toolCallId: id, toolName: "read", content: [{ type: "text", text: id }] },
	];
	const messages = [
		{ role: "system", content: "System.", timestamp: 0 },
		{ role: "user", content: "Digest." },
		...["a", "b", "c"].flatMap(step),
	];
	const payloads = [];
	const onPayload = (payload) => {
		payloads.push(payload);
		throw new Error("Stopped before it is sent.");
	};
	await streamSimple(model, { messages }, { onPayload, apiKey: "none", env: { AWS_REGION: "us-east-1" } }).result();
	const [sent] = payloads;
	assert.deepEqual(addBreakpoints(sent, [{ toolCallId: "a" }, { text: "Digest." }, { toolCallId: "b" }]), [
		true,
		true,
		false,
	]);
	assert.deepEqual(
		sent.messages.flatMap(({ content }, at) => (content.at(-1).cachePoint ? at : [])),
		[0, 2, 6],
	);
});
