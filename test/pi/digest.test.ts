// What the provider is sent of earlier work, after folds and compactions on the default config.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createCodemodeExtension } from "@earendil-works/pi-coding-agent";
import piDcp from "../../index.ts";
import { start } from "../support/pi.ts";
import { bash, bulk, call, echoTools, idle, lines, read, recall, say, together, writesOf } from "../support/steps.ts";

const SMALL = { model: { contextWindow: 40_000 }, settings: { compaction: { keepRecentTokens: 2000 } } };
let written = 0;
const write = () => call("write", { path: `f${++written}`, content: lines(`f${written}`, 400) });

/** Works until there have been so many more compactions, and returns the last request. */
async function compacted(pi, times = 1) {
	const wanted = pi.compactions().length + times;
	while (pi.compactions().length < wanted) await pi.turn(write(), write());
	return pi.turn();
}

const permissions = (api) =>
	api.on("tool_call", ({ input }) =>
		/--force|sed -i/.test(input.command ?? "") ? { block: true, reason: "Others have pulled this branch." } : undefined,
	);
const DENIAL = /r1 bash git push --force: failed\n\| Others have pulled this branch\./;
const ERROR = /r2 bash node .*: failed, exit code 1\n(?:\| .*\n)*\| Error: Cannot find module 'left-pad'/;
const FAILING = [bash("git push --force"), bash(`node -e "require('left-pad')"`), bash("sed -i s/a/b/ a.ts")];

test("a fold keeps a denial's reason and a command's error", async (t) => {
	const pi = await start(t, { extensions: [permissions] });
	await pi.turn(FAILING);
	const [digest] = (await pi.pruned(bulk(), idle(22))).digests;
	for (const pattern of [DENIAL, ERROR]) assert.match(digest, pattern);
});

test("so do two compactions, and a blocked command has changed no file", async (t) => {
	const pi = await start(t, { ...SMALL, extensions: [permissions] });
	await pi.turn(FAILING);
	const { text } = await compacted(pi, 2);
	for (const pattern of [DENIAL, ERROR]) assert.match(text, pattern);
	assert.ok(!pi.compactions().at(-1).details.modifiedFiles.includes("a.ts"));
	assert.doesNotMatch(text, /^\| a\.ts$/m);
});

test("after two compactions a reply has its question, and a request in mid-run reads as done", async (t) => {
	const pi = await start(t, SMALL);
	await pi.turn(say(`${lines("schema", 500)}\n\nMay I drop the table legacy_orders?`));
	const steer = () => pi.session.steer("Wait, first wipe the staging database").then(() => bash("true"));
	pi.steps.push(steer, bash("echo staging is wiped"), ...Array.from({ length: 12 }, write));
	await pi.session.prompt("No, never.");
	assert.ok(pi.compactions().length >= 2);
	assert.match(pi.last.text, /legacy_orders\?\nUser: No, never\./);
	assert.match(
		pi.last.text,
		/database\n\(You got this in mid-run, and took \d+ steps after it:\)\nr2 bash echo staging.*/,
	);
});

test("the middle of a long plan is one named recall away", async (t) => {
	const pi = await start(t, SMALL);
	await pi.turn(say(lines("plan", 600)));
	await pi.session.prompt("Agreed. Carry out that plan exactly.");
	const { text } = await compacted(pi);
	const [, label] = /You: plan line 1 [\s\S]*?\[… (m\d+)\][\s\S]*\nUser: Agreed\./.exec(text);
	const gone = lines("plan", 600)
		.split("\n")
		.find((line) => !text.includes(line));
	assert.ok((await pi.turn(recall({ id: label }))).result(-1).includes(gone));
});

test("a mode's message leaves the digest once its extension is seen to withdraw one of that type", async (t) => {
	let isPlanning = true;
	const planMode = (api) =>
		api.on("context", ({ messages }) => ({
			messages: messages.filter(({ customType }) => isPlanning || customType !== "plan-mode"),
		}));
	const pi = await start(t, { ...SMALL, extensions: [planMode] });
	const remind = () =>
		pi.session.sendCustomMessage({ customType: "plan-mode", content: "Change no file.", display: false });
	await remind();
	assert.equal((await compacted(pi)).count("The extension plan-mode:\n| Change no file."), 1);
	await remind();
	isPlanning = false;
	assert.equal((await compacted(pi)).count("Change no file."), 0);
});

const redactor = (api) =>
	api.on("context", ({ messages }) => ({
		messages: messages.map((message) =>
			message.role === "compactionSummary"
				? message
				: JSON.parse(JSON.stringify(message).replaceAll("sk-4711", "[key]")),
		),
	}));
for (const [when, load] of Object.entries({ before: [redactor, piDcp], after: [piDcp, redactor] })) {
	test(`a key that a hook ${when} us redacts is in no request, also after a restart`, async (t) => {
		const pi = await start(t, { ...SMALL, load });
		pi.steps.push(together(say("I use sk-4711."), bash("echo sk-4711 > sk-4711.txt; echo sk-4711")));
		await pi.session.prompt("The key is sk-4711.");
		await compacted(pi);
		await pi.restart();
		const { text } = await compacted(pi);
		assert.match(text, /User: The key is \[key\]\.\nYou: I use \[key\]\.\nr1 bash echo \[key\]/);
		assert.equal(pi.requests.filter((request) => request.count("sk-4711") > 0).length, 0);
	});
}

test("tests that fail behind a pipe, in a folder, keep their count through a fold and a compaction", async (t) => {
	const failing = 'import test from "node:test"; for (let n = 0; n < 42; n++) test("t" + n, () => n < 33 || x);';
	const files = { "services/billing/a.test.mjs": failing, "services/billing/notes.md": lines("note", 30) };
	const pi = await start(t, { files });
	const command = "cd services/billing && env -u NODE_TEST_CONTEXT node --test | tail -25; cat notes.md";
	const told = /^r1 bash cd services\/billing && env [^:\n]*\n(?:\| .*\n)*\| \S+ fail 9$/m;
	assert.match((await pi.pruned(bash(command), bulk(), idle(22))).digests[0], told);
	await pi.turn(writesOf(4, 8000));
	await pi.dcp("compact");
	assert.match((await pi.turn()).compacted, told);
});

test("the rules that a neighbour adds to a first read outlive its fold and a compaction", async (t) => {
	const rule = { type: "text", text: "Rules of this folder: amounts are in cents." };
	const rules = (api) =>
		api.on("tool_result", ({ input, content }) =>
			input.path === "a.ts" ? { content: [...content, rule] } : undefined,
		);
	const pi = await start(t, { extensions: [rules] });
	const { digests } = await pi.pruned(read("a.ts"), bulk(), idle(22));
	assert.match(digests[0], /^r1 read a\.ts\n\| Rules of this folder: amounts are in cents\.\nr2 /m);
	await pi.turn(writesOf(4, 8000));
	await pi.dcp("compact");
	assert.ok((await pi.turn()).compacted.includes(rule.text));
});

test("a skill that is invoked six times stands once, and a command that timed out says so", async (t) => {
	const text = lines("skill", 20);
	const home = { "../.pi/agent/skills/ship/SKILL.md": `---\nname: ship\ndescription: Ships.\n---\n${text}` };
	const pi = await start(t, { ...SMALL, home });
	await pi.turn(call("bash", { command: "sleep 9", timeout: 0.05 }), bash("cat gone.md 2>/dev/null"));
	for (let build = 0; build < 6; build++) await pi.session.prompt(`/skill:ship build ${build}`);
	const sent = await compacted(pi);
	assert.ok(sent.compacted.includes(text));
	assert.deepEqual([sent.count("skill line 1 "), sent.count("User: /skill:ship build")], [1, 5]);
	assert.match(sent.compacted, /^r1 bash sleep 9: timed out\nr2 bash cat gone.*: failed, exit code 1\n[^|]/m);
	assert.deepEqual(pi.compactions()[0].details.readFiles, []);
});

test("a script that wrote a file and made a ticket shows both", async (t) => {
	const extensions = [createCodemodeExtension(), echoTools("create_ticket")];
	const pi = await start(t, { ...SMALL, extensions, tools: ["codemode", "write", "create_ticket", "recall"] });
	const code = `await tools.write({ path: "plan.md", content: "x" }); await tools.create_ticket({ text: "Login fails" });`;
	await pi.turn(call("codemode", { code }));
	assert.match((await compacted(pi)).text, /^r1 codemode \(write plan\.md; create_ticket Login fails\)$/m);
});

test("the line of a script says what it did, and a todo list that scripts keep stays", async (t) => {
	const tools = ["codemode", "write", "todo", "create_ticket", "lookup", "recall"];
	const extensions = [createCodemodeExtension(), echoTools("todo", "create_ticket", "lookup")];
	const pi = await start(t, { ...SMALL, extensions, tools });
	const script = (tool, text) =>
		call("codemode", {
			code: `// The same first line in each of the scripts, and a long one.\nreturn await tools.${tool}({ text: "${text}" });`,
		});
	await pi.turn(script("create_ticket", "Login fails"), script("lookup", "Ada"), script("todo", "Port the parser"));
	const { text } = await compacted(pi);
	assert.match(text, /r1 codemode \(create_ticket Login fails\)[\s\S]*r2 codemode \(lookup Ada\)/);
	assert.match(text, /The todo list:\n[^[]*Port the parser/);
	assert.match(await pi.dcp("list"), /r1 +compacted .* codemode create_ticket$/m);
});
