// What other extensions' `context` hooks hide stays hidden, and no hook runs without a request.
import assert from "node:assert/strict";
import { test } from "node:test";
import piDcp from "../../index.ts";
import { GONE, start } from "../support/pi.ts";
import {
	bash,
	bulk,
	cats,
	compress,
	FILES,
	idle,
	read,
	recall,
	say,
	think,
	together,
	writesOf,
} from "../support/steps.ts";
import { WIRES } from "../support/wires.ts";

const redacted = (message) => JSON.parse(JSON.stringify(message).replaceAll("hunter2", "hidden"));
/** It does not look into summaries. */
const redactor = (pi) =>
	pi.on("context", ({ messages }) => ({
		messages: messages.map((one) => (one.role === "compactionSummary" ? one : redacted(one))),
	}));
const FILE = { "hunter2.txt": `hunter2\n${FILES["a.ts"]}` };
const SHORT = { compaction: { keepRecentTokens: 2000 } };
const leaks = (pi) => pi.requests.filter(({ text }) => text.includes("hunter2")).length;
const hiddenEntries = (pi) => pi.entries().filter(({ data }) => data?.kind === "hidden");
const commands =
	(...lines) =>
	async (pi) => {
		for (const line of lines) await pi.dcp(line);
	};

const isCompressed = (sent) => sent.text.includes("[pi-dcp compression #1");

/** Each with what shows in the next request that it has happened. */
const WAYS = {
	"/dcp prune r1": [commands("prune r1"), (sent) => GONE.test(sent.result(1))],
	"/dcp sweep": [commands("sweep"), isCompressed],
	compress: [(pi) => pi.turn(idle(), compress("r1", "r1")), isCompressed],
	"a fold": [
		async (pi) => {
			await pi.dcp("prune");
			await pi.pruned(bulk(), idle(22));
		},
		(sent) => sent.result(1).startsWith("(folded) r1"),
	],
	"/dcp compact": [commands("compact"), (sent) => sent.compacted.includes("hidden.txt")],
	"a pin that is carried": [commands("pin r1", "compact"), (sent) => sent.text.includes("<result>\nhidden\na line 1 ")],
	"a restore after a compaction": [
		async (pi) => {
			await pi.dcp("compact");
			await pi.restart();
			await pi.dcp("restore r1");
		},
		(sent) => sent.text.includes("<result>\nhidden\na line 1 "),
	],
};

for (const wire of Object.keys(WIRES)) {
	test(`recall gives no output that the very last hook of a request hides (${wire})`, async (t) => {
		const hide = (one) => (one.toolName === "read" ? redacted(one) : one);
		const last = (pi) => pi.on("context_with_system", ({ messages }) => ({ messages: messages.map(hide) }));
		const pi = await start(t, { wire, load: [piDcp, last], files: FILE, model: { id: "gemini-3-pro" } });
		const sent = await pi.turn(together(bash("true"), read("dot.png"), read("hunter2.txt")), recall({ id: "r3" }));
		assert.equal(sent.result(-1), `hidden\n${FILES["a.ts"]}\n[r4]`);
		assert.equal(hiddenEntries(pi).flatMap(({ data }) => data.messages).length, 1);
	});
}

for (const [when, load] of Object.entries({ before: [redactor, piDcp], after: [piDcp, redactor] })) {
	for (const [way, [act, hasHappened]] of Object.entries(WAYS)) {
		test(`a name that a hook ${when} us hides stays hidden after a restart and ${way}`, async (t) => {
			const pi = await start(t, { load, files: FILE, settings: SHORT });
			await pi.turn(read("hunter2.txt"), writesOf(2, 1500), idle(2));
			await pi.restart();
			await act(pi);
			assert.ok(hasHappened(await pi.turn()));
			assert.equal(leaks(pi), 0);
		});
	}

	test(`the trial sends nothing that a hook ${when} us hides`, async (t) => {
		const everywhere = (pi) =>
			pi.on("context", ({ messages }) => ({
				messages: JSON.parse(JSON.stringify(messages).replaceAll("hunter2", "hidden")),
			}));
		const summarise = say("The key is hunter2.");
		const pi = await start(t, {
			load: load.with(load.indexOf(redactor), everywhere),
			files: FILE,
			settings: SHORT,
			summarise,
		});
		await pi.turn(writesOf(3, 1500));
		await pi.session.compact();
		await pi.ask("Read hunter2.txt.", read("hunter2.txt"), bulk(), idle(24));
		const before = pi.requests.length;
		await pi.dcp("trial --yes --steps 2");
		const asked = pi.requests.slice(before);
		assert.deepEqual([asked.length, leaks(pi)], [6, 0]);
		assert.ok(asked.every(({ text }) => text.includes("The key is hidden.") && text.includes("hidden.txt")));
	});
}

test("the digest that makes room for Pi's summariser holds nothing that a hook hides", async (t) => {
	const models = [{ id: "large" }, { id: "small", contextWindow: 32_000 }];
	const pi = await start(t, { models, load: [redactor, piDcp], settings: SHORT });
	await pi.ask("The key is hunter2.", writesOf(6, 5000));
	await pi.useModel("small");
	await pi.session.compact();
	assert.deepEqual([pi.summaries[0].count("User: The key is hidden."), leaks(pi)], [1, 0]);
});

const ORDERS = { before: (hook) => [hook, piDcp], after: (hook) => [piDcp, hook] };
const onContext = (change) => (pi) => pi.on("context", ({ messages }) => ({ messages: change(messages) }));
const ENV = { ".env": "USER=admin\nPASSWORD=hunter2" };
const isOfEnv = ({ toolCallId, content }) => [toolCallId, content[0]?.id].includes("env");
const HIDERS = {
	masks: (one) => (one.role === "toolResult" ? redacted(one) : one),
	replaces: (one) => (one.toolCallId === "env" ? { ...one, content: [{ type: "text", text: "(withheld)" }] } : one),
	drops: (one) => (isOfEnv(one) ? [] : one),
};

for (const [when, order] of Object.entries(ORDERS)) {
	for (const [verb, hide] of Object.entries(HIDERS)) {
		test(`a result that a hook ${when} us ${verb} comes back by no kind of recall, also once the hook is gone`, async (t) => {
			const load = order(onContext((messages) => messages.flatMap(hide)));
			const pi = await start(t, { load, files: ENV, settings: SHORT, model: { contextWindow: 40_000 } });
			await pi.turn({ ...read(".env"), id: "env" }, writesOf(4, 2000));
			await pi.dcp("compact");
			await pi.restart({ load: [piDcp] });
			await pi.turn(
				together(...[{ query: "password" }, { pattern: "PASS" }, { id: "r1" }, { id: "r1-r2" }].map(recall)),
			);
			assert.deepEqual([pi.compactions().length, leaks(pi), hiddenEntries(pi).length], [1, 0, 1]);
			assert.equal(pi.last.result(-2).includes("USER=admin"), verb === "masks");
		});
	}

	test(`a hook ${when} us is called once for each request, through a pin, a note, a compaction and a trial`, async (t) => {
		let calls = 0;
		const counter = (api) => api.on("context", () => void calls++);
		const config = { compaction: { at: 45_000 }, summaries: { model: "current" } };
		const pi = await start(t, { load: order(counter), config });
		await pi.turn(cats(3), idle(20), writesOf(3, 14_000));
		await pi.dcp("pin r1");
		const requests = pi.requests.length - pi.summaries.length;
		await pi.dcp("trial --yes --steps 1");
		assert.deepEqual(
			[calls, pi.requests.length - pi.summaries.length, hiddenEntries(pi)],
			[requests, requests + 3, []],
		);
	});

	test(`a prompt that a hook ${when} us makes anew, with more text, is not taken for hidden`, async (t) => {
		const reminding = (messages) => {
			const { role, content, timestamp } = messages.at(-1);
			const remade = { role, content: [...content, { type: "text", text: "Be brief." }], timestamp: timestamp + 1 };
			return role === "user" ? messages.with(-1, remade) : messages;
		};
		const pi = await start(t, { load: order(onContext(reminding)) });
		await pi.ask("Use tabs.", cats(4));
		await pi.turn(cats(4, 5));
		await pi.dcp("compact");
		assert.match(pi.compactions()[0].summary, /User: Use tabs\./);
	});

	test(`nothing is lost to a hook ${when} us that sends the first exchange and the last messages`, async (t) => {
		const window = (messages) => {
			const from = messages.findLastIndex(({ role }, at) => role === "assistant" && at < messages.length - 5);
			return from < 2 ? messages : [...messages.slice(0, 2), ...messages.slice(from)];
		};
		const pi = await start(t, { load: order(onContext(window)) });
		await pi.ask("Hello.");
		await pi.ask("Use tabs.", read("a.ts"), idle(6));
		assert.deepEqual(hiddenEntries(pi), []);
	});

	for (const [what, head] of Object.entries({
		"only the last messages": 0,
		"the first prompt and the last messages": 1,
	})) {
		test(`nothing is lost to a hook ${when} us that sends ${what}`, async (t) => {
			const window = (messages) => {
				const from = messages.findLastIndex(({ role }, at) => role === "assistant" && at < messages.length - 5);
				return from < 0 ? messages : [...messages.slice(0, head), ...messages.slice(from)];
			};
			const pi = await start(t, { load: order(onContext(window)), settings: SHORT, files: ENV });
			await pi.ask("Use tabs.", read(".env"));
			await pi.session.sendCustomMessage({ customType: "job", content: "Copy the file.", display: false });
			await pi.turn(writesOf(8, 4000));
			await pi.restart();
			await pi.turn();
			await pi.dcp("compact");
			assert.match(pi.compactions()[0].summary, /Use tabs\..*Copy the file\./s);
			assert.match((await pi.turn(recall({ id: "r1" }))).result(-1), /USER=admin/);
		});
	}

	test(`once a hook ${when} us drops an extension's message, the compacted ones of its type leave the digest`, async (t) => {
		let isPlanning = true;
		const mode = onContext((messages) => messages.filter(({ customType }) => isPlanning || customType !== "mode"));
		const pi = await start(t, { load: order(mode) });
		const round = async () => {
			await pi.session.sendCustomMessage({ customType: "mode", content: "Edit nothing.", display: false });
			await pi.turn(writesOf(3, 12_000));
			await pi.dcp("compact");
			return pi.compactions().at(-1).summary.includes("Edit nothing.");
		};
		assert.equal(await round(), true);
		isPlanning = false;
		assert.equal(await round(), false);
	});

	test(`a hook ${when} us that only adds to messages is not recorded, and one with changing masks only once`, async (t) => {
		let count = 0;
		const stamp = (part) => ({ ...part, text: `[${count++}] ${part.text.replace("hunter2", `mask${count}`)}` });
		const change = (one) => (one.role === "toolResult" ? { ...one, content: one.content.map(stamp) } : one);
		const pi = await start(t, { load: order(onContext((messages) => messages.map(change))), files: ENV });
		await pi.turn(read("a.ts"), read(".env"), idle(3));
		assert.equal(hiddenEntries(pi).flatMap(({ data }) => data.messages).length, 1);
	});
}

test("a redactor that is installed before us after a step was folded is seen to hide that step's text", async (t) => {
	const pi = await start(t, { files: ENV, settings: SHORT });
	await pi.pruned(bulk(), bash("cat .env"), idle(22));
	assert.match(pi.last.digests.join(), /hunter2/);
	await pi.restart({ load: [redactor, piDcp] });
	assert.match((await pi.turn(recall({ id: "r4" }))).result(-1), /^USER=admin\nPASSWORD=hidden/);
	assert.equal(hiddenEntries(pi).length, 1);
});

test("a resume beside an idle hook sends what it would with no neighbour", async (t) => {
	const resumed = async (extensions) => {
		const pi = await start(t, { extensions, files: { "check.sh": "seq 500; echo Error: no such table; exit 1" } });
		await pi.turn(bash("sh check.sh"), bulk(), idle(12));
		await pi.restart();
		await pi.dcp("prune");
		return (await pi.turn()).digests;
	};
	const alone = await resumed([]);
	assert.match(alone[0], /^\| .*Error: no such table/m);
	assert.deepEqual(await resumed([(api) => api.on("context", () => undefined)]), alone);
});

for (const [when, order] of Object.entries(ORDERS)) {
	test(`a redactor that is registered ${when} us in the same file holds after a restart`, async (t) => {
		const both = (api) => {
			for (const register of order(redactor)) register(api);
		};
		const pi = await start(t, { load: [both], files: FILE });
		await pi.turn(read("hunter2.txt"));
		await pi.restart();
		await pi.dcp("prune r1");
		assert.match((await pi.turn()).result(1), GONE);
		assert.ok(!JSON.stringify(pi.entries().filter(({ type }) => type === "custom")).includes("hunter2"));
	});
}

test("what a hook had left of a message is not quoted once a context edit has replaced that", async (t) => {
	const pi = await start(t, { load: [redactor, piDcp], files: ENV });
	await pi.turn(read(".env"));
	const { id } = pi.entries().find(({ message }) => message?.role === "toolResult");
	pi.session.sessionManager.appendContextEdit(id, { content: "(redacted)" });
	assert.equal((await pi.turn(recall({ id: "r1" }))).count("admin"), 0);
});

test("a note's and a trial's requests pass through the hooks on the payload", async (t) => {
	const hook = (api) => api.on("before_provider_request", ({ payload }) => redacted(payload));
	const config = { compaction: { at: 45_000 }, summaries: { model: "current" } };
	const pi = await start(t, { extensions: [hook], config });
	await pi.session.prompt("The key is hunter2.");
	await pi.turn(cats(3), idle(20), writesOf(3, 14_000));
	const before = pi.requests.length;
	await pi.dcp("trial --yes --steps 1");
	const ours = [pi.summaries[0], ...pi.requests.slice(before)];
	assert.deepEqual([ours.map(({ count }) => count("The key is hidden.")), leaks(pi)], [[1, 1, 1, 1], 0]);
});

test("a result to which a hook gives another time is not sent a second time after a compaction", async (t) => {
	const stamp = (one) => (one.role === "toolResult" ? { ...one, timestamp: 0 } : one);
	const hook = (pi) => pi.on("context", ({ messages }) => ({ messages: messages.map(stamp) }));
	const pi = await start(t, { load: [piDcp, hook], model: { contextWindow: 32_000 } });
	assert.ok(await pi.ask("Go on.", together(...bulk(4)), idle(1)));
});

test("a reply that has lost its thinking is still compared with what a later hook sends", async (t) => {
	const model = { id: "claude-opus-5-5", reasoning: true };
	const pi = await start(t, { load: [piDcp, redactor], model, settings: { defaultThinkingLevel: "medium" } });
	await pi.turn(read("a.ts"), together(think(), say("The key is hunter2, so keep that in mind.")));
	await pi.dcp("prune r1");
	await pi.turn(cats(4));
	await pi.turn(cats(4, 5));
	await pi.dcp("compact");
	assert.match((await pi.turn()).compacted, /The key is hidden/);
	assert.equal(leaks(pi), 0);
});

test("hooks are watched in a session that begins with /dcp off", async (t) => {
	const pi = await start(t, { load: [redactor, piDcp] });
	await pi.dcp("off");
	await pi.ask("The key is hunter2.", cats(4));
	await pi.turn(cats(4, 5));
	await commands("on", "compact")(pi);
	assert.match((await pi.turn()).compacted, /The key is hidden/);
	assert.equal(leaks(pi), 0);
});
