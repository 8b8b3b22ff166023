import assert from "node:assert/strict";
import { test } from "node:test";
import { createCodemodeExtension } from "@earendil-works/pi-coding-agent";
import { actionsOf } from "../../../lib/core/conversation/action.ts";
import { NO_FLOOR, scripted, table } from "../../support/core.ts";
import { GONE, NO_FOLDS, start } from "../../support/pi.ts";
import { bulk, call, echoTools, idle, lines, read } from "../../support/steps.ts";

const did = (tool, args, ...calls) => {
	const record = { calls: calls.map(([name, given, status = "ok"]) => ({ name, arguments: given, status })) };
	const { inner, shows, changes } = actionsOf({ cwd: "/w", home: "/h" }, tool, args, false, record);
	return [...inner.map((one) => `${one.tool} ${JSON.stringify(one.args)} ${one.failed}`), ...shows, ...changes];
};
const A = { path: "a" };

table("what a call stands for", [
	["a plain call", () => did("grep", { tool: "x" }), []],
	["a script", () => did("codemode", {}, ["read", A]), ['read {"path":"a"} false', "/w/a"]],
	["an edit that failed in one", () => did("codemode", {}, ["edit", A, "error"]), ['edit {"path":"a"} true']],
	["arguments that Pi left out", () => did("codemode", {}, ["write"]), ["write {} false"]],
	["an adapter", () => did("mcp", { tool: "fs_write", args: A }), ['fs_write {"path":"a"} false', "/w/a"]],
	["with JSON", () => did("mcp", { tool: "fs_read", args: '{"path":"a"}' }), ['fs_read {"path":"a"} false', "/w/a"]],
	["with broken JSON", () => did("mcp", { tool: "x", args: "{" }), ["x {} false"]],
	["with null", () => did("mcp", { tool: "x", args: "null" }), ["x {} false"]],
	["that names no tool", () => did("mcp", { search: "x" }), []],
	["in a script", () => did("codemode", {}, ["mcp", { tool: "x" }]), ["x {} false"]],
]);

const viaAdapter = (session, tool, args, output = 1) => session.step("mcp", { tool, args }, output);
const core = (config = {}) => scripted({ config: { ...NO_FLOOR, ...config } });
const afterPin = () => viaAdapter(core().decide({ kind: "pin-all", ids: [], path: "a" }), "fs_read", A, 1000).idle(30);

table("through an adapter", [
	["output ages", () => viaAdapter(core(), "fs_read", A, 1000).idle(30).pending(), "aged"],
	["a pinned path holds", () => afterPin().pending(), undefined],
	[
		"a write makes a read stale",
		() =>
			viaAdapter(core().read("a"), "fs_write", { ...A, content: "" })
				.idle(12)
				.pending(),
		"stale",
	],
	[
		"an edit keeps the file in use",
		() => [A, { path: "b" }].map((args) => viaAdapter(core().read("a").idle(30), "fs_edit", args).pending()),
		[undefined, "aged"],
	],
]);

test("what an earlier release pruned in spite of a pinned path is sent as it was", () => {
	const session = afterPin();
	const { ledger, conversation } = session.branch;
	const { id } = conversation.calls[0];
	session.decide({ kind: "batch", why: "due", prunes: [{ by: "aged", id, text: "gone" }] });
	assert.equal(ledger.stubOf(id)?.replacement, "gone");
	session.decide({ kind: "pin-all", ids: [id] });
	assert.equal(ledger.stubOf(id), undefined);
});

test("only those inner arguments can be quoted that the model was sent", () => {
	const session = viaAdapter(core(), "ticket", JSON.stringify({ title: 'A "bug"', token: "secret" }));
	const { quotable, conversation } = session.input();
	const [{ replyId, args }] = conversation.calls;
	const sent = { text: "", args: [{ ...args, args: args.args.replace("secret", "***") }], images: true };
	session.decide({ kind: "hidden", messages: [{ id: replyId, sent }] });
	assert.deepEqual(quotable.callAsIn(conversation.calls[0]).inner[0].args, { title: 'A "bug"' });
});

const script = (code) => call("codemode", { code });
/** A script that makes these calls, and prints enough to be worth pruning. */
const doing = (calls) => script(`${calls}; return ${JSON.stringify(lines(calls.slice(6, 20), 100))};`);
const withScripts = (t, options) =>
	start(t, {
		extensions: [createCodemodeExtension(), echoTools("todo", "ticket", "ask_user_question", "lookup")],
		tools: ["codemode", "read", "write", "edit", "todo", "ticket", "ask_user_question", "lookup", "compress", "recall"],
		...options,
	});

test("in Pi's codemode, protected tools and files hold, and other scripts go", async (t) => {
	const config = { protectedFilePatterns: ["b.ts"], compress: { protectedTools: ["tick*"] } };
	const pi = await withScripts(t, { config, files: { "SKILL.md": "Be brief." } });
	await pi.dcp("pin c.ts");
	const kept = [
		'await tools.write({ path: "new.ts", content: "x".repeat(9000) })',
		'await tools.edit({ path: "d.ts", edits: [{ oldText: "line 7 of", newText: "x" }] })',
		'await tools.todo({ text: "x" })',
		'await tools.ticket({ text: "x" })',
		'await tools.ask_user_question({ text: "x" })',
		'await tools.read({ path: "b.ts" })',
		'await tools.read({ path: "c.ts" })',
		'await tools.read({ path: "SKILL.md" })',
		'for (let n = 0; n < 256; n++) await tools.lookup({ text: "x" }); await tools.read({ path: "b.ts" })',
	];
	const { results } = await pi.pruned(doing('await tools.lookup({ text: "x" })'), kept.map(doing), bulk(), idle(22));
	assert.match(results[0], GONE);
	for (const at of kept.keys()) assert.match(results[at + 1], new RegExp(`line 100 of.*\\n\\[r${at + 2}\\]$`, "s"));
	assert.match(await pi.dcp("list r10"), /kept +long script/);
});

test("in Pi's codemode, a write makes an earlier read stale, unless it writes back what it read", async (t) => {
	const pi = await withScripts(t, { config: NO_FOLDS });
	const anew = script('await tools.write({ path: "a.ts", content: "new" })');
	const back = script('await tools.read({ path: "b.ts" }); await tools.write({ path: "b.ts", content: "new" })');
	const request = await pi.pruned(read("a.ts"), read("b.ts"), anew, back, idle());
	assert.match(request.result(1), /stale read a.ts, rewritten since/);
	assert.doesNotMatch(request.result(2), GONE);
});
