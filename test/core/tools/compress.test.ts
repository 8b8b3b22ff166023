import assert from "node:assert/strict";
import { test } from "node:test";
import { assertWhole, stage, start } from "../../support/pi.ts";
import { call, compress, FILES, idle, read, SUMMARY } from "../../support/steps.ts";

const OLD = [read("a.ts"), read("b.ts"), read("c.ts"), ...idle()];
const MESSAGE_MODE = { compress: { mode: "message" } };
const detailsOf = (pi) => pi.entries().findLast(({ message }) => message?.toolName === "compress").message.details;

test("a range becomes stubs, with the summary in the request once", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(OLD, compress("r1", "r2"));
	assert.equal(pi.requests[1].result(1), `${FILES["a.ts"]}\n[r1]`);
	assert.match(sent.result(1), /^\[pi-dcp compression #1: survey\]/);
	assert.match(sent.result(2), /^\[pi-dcp compression #1: survey\]/);
	assertWhole(sent.result(3), "c.ts");
	assert.equal(sent.count(SUMMARY), 1);
	assert.deepEqual(detailsOf(pi), { compressionId: 1, topic: "survey", resolvedToolCallIds: ["call_1", "call_2"] });
});

test("message mode takes a list, also as JSON in a string", async (t) => {
	const pi = await start(t, { config: MESSAGE_MODE });
	const sent = await pi.turn(
		OLD,
		call("compress", { toolCallIds: '["r1", "call_3"]', topic: "ends", summary: SUMMARY }),
	);
	assert.deepEqual(
		sent.results.slice(0, 3).map((text) => text.startsWith("[pi-dcp compression #1: ends]")),
		[true, false, true],
	);
});

test("an overlap that adds something is a new compression, and protected tools inside are skipped", async (t) => {
	const pi = await start(t);
	const write = call("write", { path: "new.ts", content: "text" });
	const sent = await pi.turn(
		read("d.ts"),
		write,
		OLD,
		compress("r1", "r1"),
		compress("r1", "r3", { summary: "Second summary." }),
	);
	assert.match(sent.result(2), /^Successfully wrote/);
	assert.match(sent.result(3), /^\[pi-dcp compression #2/);
	assert.deepEqual([sent.count(SUMMARY), sent.count("Second summary.")], [1, 1]);
});

for (const [what, first, last] of [
	["raw ids", "call_1", "call_2"],
	["reversed ends", "r2", "r1"],
	["labels as people write them", "#1", " [R2] "],
	["numbers", 1, 2],
]) {
	test(`compress understands ${what}`, async (t) => {
		const pi = await start(t);
		await pi.turn(OLD, compress(first, last));
		assert.deepEqual(detailsOf(pi).resolvedToolCallIds, ["call_1", "call_2"]);
	});
}

test("a topic cannot end its marker or hold a line break", async (t) => {
	const pi = await start(t);
	const sent = await pi.turn(OLD, compress("r1", "r1", { topic: "a]\nb\x1b[2J" }));
	assert.equal(sent.result(1), "[pi-dcp compression #1: a) b\ufffd(2J] recall r1");
});

const REFUSALS = [
	["protected_window_overlap", compress("r1", "r13")],
	["endpoint_not_found", compress("r1", "r99")],
	["missing_endpoints", compress("r1", undefined)],
	["empty_summary", compress("r1", "r2", { summary: " \n" })],
	["no_savings", compress("r1", "r1", { summary: FILES["big1.ts"] })],
	["empty_ids", call("compress", { toolCallIds: [], topic: "none", summary: SUMMARY }), MESSAGE_MODE],
];
for (const [reason, attempt, config] of REFUSALS) {
	test(`${reason} changes nothing, and its example works`, async (t) => {
		const pi = await start(t, { config });
		const refusal = (await pi.turn(OLD, attempt)).result(-1);
		assert.deepEqual(detailsOf(pi), { refused: true, reason });
		assert.ok(refusal.startsWith(`Refused (${reason})`));
		assert.equal(pi.rewrites, 0);
		const example = JSON.parse(refusal.slice(refusal.indexOf("{")));
		await pi.turn(call("compress", { ...example, summary: SUMMARY }));
		assert.equal(detailsOf(pi).compressionId, 1);
	});
}

test("the same range again is refused, and the third refusal in a row says to stop", async (t) => {
	const pi = await start(t);
	const again = compress("r1", "r2");
	const sent = await pi.turn(OLD, again, again, again, again);
	assert.match(sent.result(-3), /^Refused \(empty_range\).*This would work/);
	assert.match(sent.result(-1), /Do not call compress again/);
});

test("an id that the provider reused is refused with the labels to choose from", async (t) => {
	const pi = await start(t);
	const reads = ["a.ts", "b.ts"].map((path) => call("read", { path }, "call_0"));
	const sent = await pi.turn(reads, idle(), compress("call_0", "call_0"));
	assert.match(sent.result(-1), /^Refused \(ambiguous_id\).*r1 \(read a\.ts\), r2 \(read b\.ts\)/);
});

test("manual mode refuses, except when the user asks with /dcp compress", async (t) => {
	const pi = await start(t, { config: { manualMode: { enabled: true } } });
	assert.match((await pi.turn(OLD, read("d.ts"), compress("r1", "r2"))).result(-1), /^Refused \(manual_mode\)/);
	pi.steps.push(compress("r1", "r14"));
	await pi.dcp("compress the survey");
	await pi.session.waitForIdle();
	assert.match(pi.last.text, /Focus: the survey/);
	assert.match(pi.last.result(14), /^\[pi-dcp compression #1/);
	assert.match((await pi.turn(compress("r1", "r2"))).result(-1), /^Refused \(manual_mode\)/);
});

test("deny leaves the tool and the labels out", async (t) => {
	const pi = await start(t, { config: { compress: { permission: "deny" } } });
	const sent = await pi.turn(read("a.ts"));
	assert.deepEqual(
		sent.tools.filter((name) => ["compress", "recall"].includes(name)),
		["recall"],
	);
	assert.equal(sent.result(1), FILES["a.ts"]);
});

test("ask shows the topic and the summary, and follows the answer", async (t) => {
	const asked = [];
	const confirm = async (...question) => asked.push(question.slice(0, 2)) > 1;
	const pi = await start(t, { config: { compress: { permission: "ask" } }, ui: { confirm } });
	const sent = await pi.turn(OLD, compress("r1", "r2"), compress("r1", "r2"));
	assert.deepEqual(asked[0], ["Compress 2 results: survey?", SUMMARY]);
	assert.match(sent.result(-2), /^Refused \(declined\)/);
	assert.match(sent.result(1), /^\[pi-dcp compression #1/);
});

test("ask refuses where there is no UI", async (t) => {
	const pi = await stage(t, { config: { compress: { permission: "ask" } } });
	pi.steps.push(...OLD, compress("r1", "r2"));
	await pi.print("Go on.");
	assert.match(pi.last.result(-1), /^Refused \(no_ui\)/);
});

test("a refusal offers only what would work", async (t) => {
	const pi = await start(t);
	assert.match((await pi.turn(idle(14), read("a.ts"), compress("r15", "r15"))).result(-1), /Nothing is old and large/);
	pi.steps.push(compress("r99", "r99"), compress("r15", "r15"));
	await pi.dcp("compress");
	await pi.session.waitForIdle();
	assert.match(pi.last.result(-2), /This would work: .*"r15".*"r15"/);
	await pi.dcp("decompress 1");
	assert.match((await pi.turn(idle(), compress("r99", "r99"))).result(-1), /Nothing is old and large/);
});

test("a second try that follows the refusal leaves the summary in the request once", async (t) => {
	const pi = await start(t);
	const refusal = (
		await pi.turn(OLD, compress("r1", "r99"), ({ result }) =>
			call("compress", JSON.parse(/\{.*\}/.exec(result(-1))[0])),
		)
	).result(-2);
	assert.match(refusal, /Do not write the summary again/);
	assert.match(pi.last.result(1), /^\[pi-dcp compression #1/);
	assert.equal(pi.last.count(SUMMARY), 1);
});
