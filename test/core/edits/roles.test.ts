import assert from "node:assert/strict";
import { test } from "node:test";
import { CARRYING_SUMMARY, FOLD_FLAG } from "../../../lib/core/edits/render.ts";
import { withAlternatingRoles } from "../../../lib/core/edits/roles.ts";
import { unlistedModel } from "../../../lib/core/model/profile.ts";
import { Models } from "../../../lib/pi/session/models.ts";
import { table } from "../../support/core.ts";
import { start } from "../../support/pi.ts";
import { ROLES_MUST_ALTERNATE } from "../../support/provider-rules.ts";
import { bulk, call, cats, FILES, idle } from "../../support/steps.ts";

const one = (role, more = { content: role }) => ({ role, ...more });
const DIGEST = one("user", { content: "D", [FOLD_FLAG]: true });
const SUMMARY = one("compactionSummary", { summary: "S" });
const textIn = ({ summary, output, content }) =>
	summary ?? output ?? content.map?.(({ text }) => text).join() ?? content;
const sent = (...request) => withAlternatingRoles(request).map(textIn);

table("with alternating roles", [
	["digests join the prompt", () => sent(one("user"), DIGEST, DIGEST), ["user,D,D"]],
	["or a result", () => sent(one("toolResult"), DIGEST), ["toolResult,D"]],
	["or a shell command", () => sent(one("bashExecution", { output: "out" }), DIGEST), ["out\nD"]],
	["or a summary", () => sent(SUMMARY, DIGEST), ["S\nD"]],
	["never a reply", () => sent(one("assistant"), DIGEST), ["assistant", "D"]],
	[
		"nor what is not sent",
		() => sent(one("user"), one("assistant", { content: "", stopReason: "error" }), DIGEST),
		["user,D", ""],
	],
	["a summary joins a prompt", () => sent(SUMMARY, one("user"), DIGEST), ["<summary>\nS\n</summary>,user,D"]],
	[
		"also one with pins",
		() => sent(one("custom", { customType: CARRYING_SUMMARY, content: "P" }), one("user")),
		["P,user"],
	],
	["the user's words never join a result", () => sent(one("toolResult"), one("user")), ["toolResult", "user"]],
]);

const wire = "completions";
const write = call("write", { path: "new.ts", content: "new" });
const WORK = [...bulk(2), write, ...cats(2, 3), ...idle(22)];
/** How many of the four large results stand as a line of a digest. */
const folded = ({ text }) => text.match(/^r\d+ .*big\d.ts$/gm)?.length;

for (const id of ["devstral-2512", "ministral-14b"]) {
	test(`${id} gets folds, and no request that its template refuses`, async (t) => {
		const pi = await start(t, { wire, model: { id } });
		assert.equal(folded(await pi.pruned(WORK)), 4);
		assert.equal((await pi.turn(idle(1))).rewrite, false);
	});
}

test("folds and a compaction made for another model neither strand Devstral nor pass its window", async (t) => {
	const models = [{}, { id: "devstral", contextWindow: 32_000 }];
	const pi = await start(t, { wire, models, settings: { compaction: { reserveTokens: 2000 } } });
	await pi.turn();
	await pi.pruned(WORK);
	const [, { id }] = pi.entries().filter(({ message }) => message?.role === "user");
	pi.session.sessionManager.appendCompaction("What came before.", id, 1000);
	await pi.restart();
	await pi.useModel("devstral");
	const request = await pi.turn();
	assert.deepEqual([request.payload.model, folded(request), request.count("What came before.")], ["devstral", 4, 1]);
	assert.deepEqual(pi.overflows, []);
});

test("a pin and a compaction do not strand Devstral", async (t) => {
	const pi = await start(t, { wire, model: { id: "devstral" } });
	await pi.turn(cats(1));
	await pi.dcp("pin r1");
	await pi.ask("And then?");
	const { id } = pi.entries().findLast(({ message }) => message?.role === "user");
	pi.session.sessionManager.appendCompaction("What came before.", id, 1000);
	assert.ok(await pi.ask("Go on.", idle(1)));
	assert.equal(pi.last.count(FILES["big1.ts"]), 1);
});

test("a later hook that drops user messages with certain words takes neither a summary nor the prompt after it", async (t) => {
	const isDropped = (message) => message.role === "user" && JSON.stringify(message).includes("[PLAN MODE]");
	const hook = (api) =>
		api.on("context", ({ messages }) => ({ messages: messages.filter((message) => !isDropped(message)) }));
	const pi = await start(t, { wire, extensions: [hook] });
	await pi.turn(cats(1));
	await pi.dcp("pin r1");
	await pi.ask("And then?");
	const { id } = pi.entries().findLast(({ message }) => message?.role === "user");
	pi.session.sessionManager.appendCompaction("It began in [PLAN MODE].", id, 1000);
	const { count } = await pi.turn();
	assert.deepEqual(["It began in", FILES["big1.ts"], "And then?"].map(count), [1, 1, 1]);
});

test("on Chat Completions, a fold in mid-run starts no user turn, whatever the model is called", async (t) => {
	const pi = await start(t, { wire, config: { timing: { mode: "immediate" } } });
	const sent = await pi.turn(WORK);
	assert.deepEqual([folded(sent), sent.payload.messages.filter(({ role }) => role === "user").length], [4, 1]);
});

test("behind a router, one model's refusal holds for whichever answers next", () => {
	const modelRegistry = { find: () => undefined, isUsingOAuth: () => false };
	const models = new Models({ getSettings: () => ({}), getThinkingLevel: () => "off" }, { modelRegistry });
	const router = unlistedModel("p", "auto", "pi-virtual");
	const alternates = (selected) =>
		models.current(selected, { provider: "p", model: "a", api: "x" }).needsAlternatingRoles;
	assert.equal(alternates(router), false);
	models.profiles.observe({ provider: "p", model: "b", errorMessage: ROLES_MUST_ALTERNATE });
	assert.deepEqual([alternates(router), alternates(unlistedModel("p", "a", "x"))], [true, false]);
});
