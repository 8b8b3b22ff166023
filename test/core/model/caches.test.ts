import assert from "node:assert/strict";
import { test } from "node:test";
import { profileOf, unlistedModel } from "../../../lib/core/model/profile.ts";
import { cacheEntries, rewritePrices } from "../../../lib/core/pruning/rewrite.ts";
import { simulatedUsage } from "../../../lib/replay/provider.ts";
import { scripted, table } from "../../support/core.ts";
import { start } from "../../support/pi.ts";
import { bulk, idle } from "../../support/steps.ts";

const cacheOf = (id, api, wroteCache) => {
	const { cache, gapless } = profileOf(unlistedModel("p", id, api), { thinking: true }, { wroteCache });
	return [cache, gapless];
};

table("the kind of cache", [
	["Qwen, until it bills a write", () => cacheOf("qwen3.7-plus", "anthropic-messages", false), ["prefix", false]],
	["Qwen, once it has", () => cacheOf("qwen3.7-plus", "anthropic-messages", true), ["marked", false]],
	["a format with no marks", () => cacheOf("gemini-3-pro", "openai-completions", true), ["prefix", false]],
	["GPT bills writes anywhere", () => cacheOf("gpt-5.6-sol", "anthropic-messages", true), ["recent", false]],
]);

test("Qwen over Anthropic's format gets the same marks and bill as a model with no known name", async (t) => {
	const bills = [];
	for (const id of ["qwen3.7-plus", "scripted"]) {
		const pi = await start(t, { model: { id } });
		const request = await pi.pruned(bulk(), idle(22));
		assert.ok(request.of("user").some(({ marked, text }) => marked && text.startsWith("[pi-dcp digest")));
		bills.push(pi.bill());
	}
	assert.ok(Math.abs(bills[0] / bills[1] - 1) < 0.005);
});

const gpt = () => scripted({ model: { id: "gpt-5.6-sol" } }).idle(1, 10_000);
const stub = (session, nth) => {
	const { id } = session.branch.conversation.calls[nth - 1];
	return session.decide({ kind: "batch", why: "due", prunes: [{ by: "aged", id, text: "gone" }] });
};

/** Whether the large first step is still served once a later result changes: as priced, and as replay simulates it. */
function isServed(session, nth) {
	const sent = () => {
		const input = session.input();
		const blocks = [...input.transcript.indexOf.keys()].map((id) => ({ id, tokens: input.counter.shownTokens(id) }));
		return { profile: input.profile, time: 0, systemTokens: 0, blocks, entries: cacheEntries(input) };
	};
	const previous = sent();
	stub(session, nth);
	return [rewritePrices(session.input()).uncached < 10_000, simulatedUsage(sent(), 0, previous).cacheRead > 10_000];
}

const runs = (session, count) => (count > 0 ? runs(session.run(100), count - 1) : session);
const afterRewrite = () => runs(stub(runs(gpt(), 13), 2), 10);

table("GPT-5.6 looks back twenty endings", [
	["a change in the 19th step from the end", () => isServed(gpt().run(100).idle(18), 2), [true, true]],
	["in the 20th", () => isServed(gpt().run(100).idle(19), 2), [false, false]],
	["a user message is an ending", () => isServed(gpt().run(100).idle(9).user().idle(9), 2), [false, false]],
	["no request has ended within rewritten text", () => isServed(afterRewrite(), 12), [false, false]],
	["but they have since", () => isServed(afterRewrite(), 16), [true, true]],
]);
