import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { assertWhole, clock, copyOfExtension, GONE, stage, start } from "../support/pi.ts";
import {
	bash,
	bulk,
	call,
	compress,
	echoTools,
	FILES,
	idle,
	lines,
	read,
	recall,
	SUMMARY,
	say,
	together,
} from "../support/steps.ts";

const WORK = [read("a.ts"), read("b.ts"), read("a.ts"), ...idle()];
const NEIGHBOUR = "../.pi-dcp/neighbour.ts";
const beside = (body, load = [NEIGHBOUR, EXTENSION]) => ({
	home: { "neighbour.ts": `export default (pi) => { ${body} };` },
	load,
});
const onContext = (list) => `pi.on("context", ({ messages }) => ({ messages: ${list} }))`;

const CHANGES = {
	adds: '[{ role: "user", content: "A note.", timestamp: 1 }, ...messages]',
	drops: 'messages.filter((m) => m.toolCallId !== "call_4" && m.content[0]?.id !== "call_4")',
	rewrites: 'JSON.parse(JSON.stringify(messages).replaceAll("Go on.", "Proceed."))',
};
for (const [verb, list] of Object.entries(CHANGES)) {
	for (const [when, load] of Object.entries({ before: [NEIGHBOUR, EXTENSION], after: [EXTENSION, NEIGHBOUR] })) {
		test(`the right call is pruned when a neighbour ${verb} messages ${when} us`, async (t) => {
			const sent = await (await start(t, beside(onContext(list), load))).pruned(WORK);
			assert.match(sent.result(1), /duplicate/);
			assertWhole(sent.result(2), "b.ts");
			assertWhole(sent.result(3), "a.ts");
		});
	}
}

const REMOVALS = {
	drops: 'messages.filter((m) => m.toolCallId !== "call_3" && m.content[0]?.id !== "call_3")',
	blanks:
		'messages.map((m) => (m.toolCallId === "call_3" ? { ...m, content: [{ type: "text", text: "(removed)" }] } : m))',
};
for (const [verb, list] of Object.entries(REMOVALS)) {
	test(`a result is no duplicate of one that a neighbour ${verb}`, async (t) => {
		const pi = await start(t, { ...beside(onContext(list)), config: { timing: { mode: "immediate" } } });
		assertWhole((await pi.turn(WORK)).result(1), "a.ts");
	});
}

test("when a neighbour drops one of several messages that look alike, none of them is pruned", async (t) => {
	clock(t);
	const pi = await start(t, beside(onContext("messages.toSpliced(1, messages.length > 28 ? 2 : 0)")));
	const sent = await pi.pruned(WORK.map((step, at) => (at < 3 ? { ...step, id: "call_0" } : step)));
	assertWhole(sent.result(1), "b.ts");
	assertWhole(sent.result(2), "a.ts");
});

test("a summary is still sent once when a neighbour drops the compress call", async (t) => {
	const list = 'messages.filter((m) => m.toolName !== "compress" && m.content[0]?.name !== "compress")';
	const pi = await start(t, beside(onContext(list)));
	assert.equal((await pi.turn(WORK, compress("r1", "r2"))).count(SUMMARY), 1);
});

test("what a neighbour redacts does not come back in a stub", async (t) => {
	const list = 'JSON.parse(JSON.stringify(messages).replaceAll("hunter2", "hidden"))';
	const pi = await start(t, { ...beside(onContext(list)), files: { "hunter2.txt": FILES["a.ts"] } });
	await pi.pruned(read("hunter2.txt"), bash(`exit 1 # hunter2 ${"x".repeat(900)}`), bulk(), idle(20));
	assert.match(pi.last.result(1), GONE);
	assert.equal(pi.last.count("hunter2"), 0);
});

test("loaded twice, one copy runs and the clash is named once", async (t) => {
	const pi = await start(t, { load: [EXTENSION, copyOfExtension()] });
	const sent = await pi.pruned(WORK);
	assert.match(sent.result(1), /duplicate/);
	assert.equal(sent.count("[r2]"), 1);
	assert.equal(pi.warnings().length, 1);
	assert.match(pi.warnings()[0], /installed twice/);
});

test("beside the original, Pi starts, we stand down and say so once", async (t) => {
	const original = `pi.registerCommand("dcp", { handler() {} }); pi.registerTool({ name: "compress", label: "c", description: "Theirs.", parameters: { type: "object" }, execute() {} });`;
	const pi = await stage(t, beside(original));
	pi.steps.push(...bulk(), ...idle(25));
	const { stdout, stderr } = await pi.print("Go on.", "Go on.", "-e", NEIGHBOUR);
	assert.equal(stdout, "Done.\n");
	assert.equal(stderr.match(/another extension also provides \/dcp/g).length, 1);
	assert.equal(pi.last.result(1), FILES["big1.ts"]);
});

test("a neighbour's tool named recall is left to it", async (t) => {
	const pi = await start(t, { extensions: [echoTools("recall")] });
	const sent = await pi.pruned(WORK, call("recall", { text: "Theirs." }));
	assert.equal(sent.result(-1), "Theirs.");
	assert.doesNotMatch(sent.result(1), /recall/);
	assert.equal(pi.warnings().length, 1);
});

test("a result that a neighbour drops cannot be compressed", async (t) => {
	const pi = await start(t, beside(onContext(REMOVALS.drops)));
	assert.match((await pi.turn(WORK, compress("r3", "r3"))).result(-1), /^Refused \(empty_range\)/);
});

test("recall keeps a redaction that a neighbour stored as a context edit", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"));
	const { id } = pi.entries().find(({ message }) => message?.role === "toolResult");
	pi.session.sessionManager.appendContextEdit(id, { content: "(redacted)" });
	assert.match((await pi.turn(call("recall", { id: "r1" }))).result(-1), /^\(redacted\)/);
});

test("a note that a neighbour adds to a read does not hide that the read was cut short", async (t) => {
	const note = `pi.on("tool_result", ({ content }) => ({ content: [...content, { type: "text", text: "No errors." }] }))`;
	const pi = await start(t, { ...beside(note), files: { "long.ts": lines("long", 3000) } });
	const sent = await pi.pruned(read("long.ts", { offset: 2800 }), read("long.ts"), idle());
	assert.match(sent.result(1), /^long line 2800 /);
});

for (const [when, load] of Object.entries({ before: [NEIGHBOUR, EXTENSION], after: [EXTENSION, NEIGHBOUR] })) {
	test(`a neighbour that clones the messages ${when} us changes no request`, async (t) => {
		const requests = async (options) => {
			const pi = await start(t, options);
			await pi.turn(WORK, compress("r2", "r2"), bulk(), idle(30));
			assert.ok(pi.last.digests.length > 0);
			return pi.requests.map(({ blocks }) => blocks.filter(({ kind }) => kind !== "system"));
		};
		assert.deepEqual(
			await requests(beside(onContext("JSON.parse(JSON.stringify(messages))"), load)),
			await requests({}),
		);
	});
}

for (const [verb, replacement] of Object.entries({ replaced: { content: "(redacted)" }, removed: null })) {
	test(`what a context edit has ${verb} comes back neither by recall nor in a digest`, async (t) => {
		const pi = await start(t, { model: { contextWindow: 90_000 } });
		await pi.session.prompt("The password is hunter2.");
		await pi.pruned(together(say("I see hunter2."), bash("echo hunter2")), bulk(), idle(16));
		assert.match(pi.last.digests[0], /hunter2/);
		const secrets = pi
			.entries()
			.filter(({ type, message }) => type === "message" && JSON.stringify(message).includes("hunter2"));
		for (const { id, message } of secrets)
			pi.session.sessionManager.appendContextEdit(id, message.role === "toolResult" ? null : replacement);
		const from = pi.requests.length;
		await pi.pruned(recall({ id: "r1" }), recall({ id: "m2" }), recall({ id: "m4" }));
		await pi.turn(
			[1, 2, 3, 4, 5, 6, 7].map((nth) => call("write", { path: `copy${nth}`, content: FILES["big1.ts"] })),
			recall({ pattern: "hunter." }),
		);
		assert.ok(pi.compactions().length > 0);
		assert.deepEqual(
			pi.requests.slice(from).filter(({ text }) => text.includes("hunter2")),
			[],
		);
	});
}

const MASK = `messages.map((m) => (m.role === "toolResult" ? JSON.parse(JSON.stringify(m).replaceAll("hunter2", "hidden")) : m))`;
for (const [when, load] of Object.entries({ before: [NEIGHBOUR, EXTENSION], after: [EXTENSION, NEIGHBOUR] })) {
	test(`no digest quotes output that a neighbour masks ${when} us, also right after a restart`, async (t) => {
		const pi = await start(t, { ...beside(onContext(MASK), load), files: { ".env": "KEY=hunter2" } });
		await pi.turn(bash("cat .env"), bulk(), idle(10));
		await pi.restart();
		await pi.dcp("prune");
		assert.ok((await pi.pruned(idle(20))).digests.length > 0);
		assert.deepEqual(
			pi.requests.filter(({ text }) => text.includes("hunter2")),
			[],
		);
	});
}

test("a command right after a context edit quotes nothing of the old text", async (t) => {
	const pi = await start(t, { files: { ".env": "KEY=hunter2" } });
	await pi.turn(bash("cat .env"), bulk(), idle(9));
	pi.session.sessionManager.appendContextEdit(pi.entries().find(({ message }) => message?.role === "toolResult").id, {
		content: "(redacted)",
	});
	await pi.dcp("prune");
	assert.equal((await pi.turn()).count("hunter2"), 0);
});
