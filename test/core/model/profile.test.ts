import assert from "node:assert/strict";
import { test } from "node:test";
import { getBuiltinModels, getBuiltinProviders } from "@earendil-works/pi-ai/providers/all";
import { profileOf, unlistedModel } from "../../../lib/core/model/profile.ts";
import { Profiles } from "../../../lib/core/model/profiles.ts";

const ROUTE = { thinking: true, longRetention: false };
const CATALOG = getBuiltinProviders().flatMap((provider) => getBuiltinModels(provider));
const failing = (holds) =>
	CATALOG.filter((model) => !holds(model, profileOf(model, ROUTE))).map(({ provider, id }) => `${provider}/${id}`);
const isClaude = ({ id }) => id.includes("claude");

test("in Pi's catalog, just the Claude models have a marked cache, and it lives five minutes", () => {
	assert.ok(CATALOG.length > 1000);
	assert.deepEqual(
		failing((model, { cache }) => (cache === "marked") === isClaude(model)),
		[],
	);
	assert.deepEqual(
		failing((model, { lifetimeMs }) => lifetimeMs === (isClaude(model) ? 300_000 : undefined)),
		[],
	);
});

test("in Pi's catalog, the flag for explicit breakpoints wins over the name, and Codex and sign-ins get none", () => {
	const isFlagged = ({ compat }) => Boolean(compat?.supportsExplicitPromptCacheMode);
	assert.deepEqual(
		failing((model, { cache, takesBreakpoints }) => takesBreakpoints === (cache === "marked" || isFlagged(model))),
		[],
	);
	const daybreak = CATALOG.find((model) => model.id.includes("daybreak") && isFlagged(model));
	assert.equal(profileOf(daybreak, ROUTE).cache, "recent");
	assert.equal(profileOf(daybreak, { ...ROUTE, subscription: true }).takesBreakpoints, false);
	assert.equal(profileOf({ ...daybreak, api: "openai-codex-responses" }, ROUTE).takesBreakpoints, false);
});

test("in Pi's catalog, no miss costs less than input", () => {
	assert.deepEqual(
		failing((_, { base, tiers }) =>
			[base, ...tiers.map(({ rates }) => rates)].every(({ miss, input }) => miss >= input),
		),
		[],
	);
});

test("in Pi's catalog, reasoning is bound on just the newest models, and refused only where Pi asks for no drop", () => {
	const BOUND = /(?:fable|mythos)-5[-.][1-9]|(?:opus|sonnet|haiku)-5[-.][5-9]|claude-\w+-latest|gpt-6\.[2-9]/;
	assert.deepEqual(
		failing(({ id }, { reasoning }) => (reasoning !== "free") === BOUND.test(id)),
		[],
	);
	const drops = ({ api, id, compat }) =>
		api === "bedrock-converse-stream"
			? !/us-gov|mythos/.test(id)
			: api === "anthropic-messages" && Boolean(compat?.supportsMidConvoEffort);
	assert.deepEqual(
		failing(
			(model, { reasoning }) =>
				(reasoning === "refused") === (isClaude(model) && BOUND.test(model.id) && !drops(model)),
		),
		[],
	);
});

const BEDROCK = "bedrock-converse-stream";
for (const [id, api, expected, route] of [
	["claude-5-5-opus", "anthropic-messages", "marked refused"],
	["sonnet", "openai-completions", "marked refused"],
	["claude-3-7-sonnet-latest", "anthropic-messages", "marked free"],
	["claude-sonnet-4-20250514", "anthropic-messages", "marked free"],
	["gpt-35-turbo", "openai-completions", "prefix free"],
	["gpt-5.6-sol", "openai-responses", "recent free"],
	["qwen3-opus-distilled", "openai-completions", "prefix free"],
	["arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5-5", BEDROCK, "marked dropped"],
	["anthropic.claude-opus-5-5", BEDROCK, "marked refused", { awsRegion: "us-gov-west-1" }],
	["anthropic.claude-opus-5-5", BEDROCK, "marked refused", { thinking: false }],
]) {
	test(`${id} ${JSON.stringify(route ?? "")} is ${expected}`, () => {
		const { cache, reasoning } = profileOf(unlistedModel("p", id, api), { ...ROUTE, ...route });
		assert.equal(`${cache} ${reasoning}`, expected);
	});
}

test("where the name does not tell, the replies do", () => {
	const find = (provider, id) => CATALOG.find((model) => model.provider === provider && model.id === id);
	const profiles = new Profiles({ find, routeOf: () => ROUTE });
	const arn = {
		provider: "amazon-bedrock",
		model: "arn:aws:bedrock:us-east-1:1:application-inference-profile/x7",
		api: BEDROCK,
	};
	assert.equal(profiles.profileFor(arn).cache, "prefix");
	profiles.observe({ ...arn, usage: { cacheWrite: 2000 } });
	profiles.observe({ ...arn, errorMessage: "messages.3: thinking block is bound to a different prefix" });
	assert.deepEqual([profiles.profileFor(arn).cache, profiles.profileFor(arn).reasoning], ["marked", "refused"]);
	const routed = profiles.profileFor({
		provider: "openrouter",
		model: "openrouter/auto",
		responseModel: "anthropic/claude-sonnet-4.6",
	});
	assert.deepEqual([routed.cache, routed.base.input, routed.model], ["marked", 3e-6, "openrouter/openrouter/auto"]);
});
