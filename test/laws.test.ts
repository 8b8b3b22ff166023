// What holds for every session, checked on generated ones through real Pi.
import assert from "node:assert/strict";
import { sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { isSent } from "../lib/core/base/messages.ts";
import { messageTokens } from "../lib/core/base/tokens.ts";
import { Branch } from "../lib/core/branch.ts";
import { profileOf } from "../lib/core/model/profile.ts";
import { sizedTest } from "./support/long.ts";
import { clock, start } from "./support/pi.ts";
import { bash, call, compress, edit, idle, read, recall, say, think, together } from "./support/steps.ts";

const SEED = Number(process.env.LAWS_SEED ?? 1);
const RUNS = { quick: Number(process.env.LAWS_RUNS ?? 5), full: 20 };
const FABLE = "claude-fable-5-2";

const file = fc.constantFrom("a.ts", "./a.ts", "b.ts", "c.ts", "big1.ts", "missing.ts", "dot.png");
const label = fc.integer({ min: 1, max: 12 }).map((number) => `r${number}`);
const toolCall = fc.oneof(
	{ weight: 4, arbitrary: file.map((path) => read(path)) },
	fc.tuple(file, fc.integer({ min: 1, max: 60 })).map(([path, offset]) => read(path, { offset, limit: 80 })),

	fc.constant(bash(`cat b.ts; exit 1 # ${"😀".repeat(200)}`)),
	label.map((id) => recall({ id })),
);
/** Pi runs the calls of one reply at once, so a change gets a reply to itself, or a read could find half a file. */
const fileChange = fc.oneof(
	fc.integer({ min: 1, max: 200 }).map((line) => edit("a.ts", line)),
	fc.constant(call("write", { path: "c.ts", content: "new ".repeat(200) })),
);
const step = fc.oneof(
	fc.record({ calls: fc.tuple(fileChange) }),
	{
		weight: 4,
		arbitrary: fc.record({ calls: fc.array(toolCall, { minLength: 1, maxLength: 3 }), reuseId: fc.boolean() }),
	},
	fc.record({ range: fc.tuple(label, label) }),
);
const command = fc.oneof(
	fc.constantFrom(
		"prune",
		"prune",
		"sweep",
		"sweep 2",
		"restore all",
		"pin b.ts",
		"unpin all",
		"decompress 1",
		"recompress 1",
		"decompress 2",
		"manual toggle",
		"off",
		"on",
		"on",
	),
	fc.tuple(fc.constantFrom("restore", "pin", "unpin"), label).map((words) => words.join(" ")),
);
const action = fc.oneof(
	{
		weight: 4,
		arbitrary: fc.record({ steps: fc.array(step, { minLength: 1, maxLength: 5 }), rest: fc.constantFrom(0, 0, 10) }),
	},
	{ weight: 3, arbitrary: fc.record({ command }) },
	fc.record({ move: fc.constantFrom("restart", "compact", "pause", "fork", "tree"), back: fc.nat(3) }),
);
const setting = fc.record({
	config: fc.constantFrom(
		{},
		{ timing: { mode: "immediate" }, compress: { minContextLimit: 0, maxContextLimit: 9000 } },
		{ turnProtection: { enabled: false } },
		{ preset: "aggressive", compress: { minContextLimit: 0 } },
	),
	id: fc.constantFrom("scripted", FABLE),
});

const textOf = (content) => content.map((part) => part.text ?? "<image>").join("\n");
const ours = (pi) => pi.entries().filter(({ customType }) => customType === "pi-dcp");
const isPruned = (text) => /^(?:\[pruned by pi-dcp|\[pi-dcp compression|\(folded\))/.test(text);

/** Every call keeps its place, as a result or as a line of a digest. Words and protected calls are unchanged. */
function assertFaithful(pi, request) {
	const stored = pi.session.messages;
	const parts = stored.flatMap(({ role, content }) => (role === "assistant" ? content : []));
	const calls = parts.filter(({ type }) => type === "toolCall");
	const results = stored.filter(({ role }) => role === "toolResult");
	const sentCalls = request.of("call");
	const said = request.blocks.flatMap(({ kind, text }) =>
		kind === "assistant"
			? text
			: text.startsWith("[pi-dcp digest of your")
				? (text.match(/(?<=^You: ).*/gm) ?? [])
				: [],
	);
	assert.deepEqual(
		said,
		parts.flatMap(({ text }) => text ?? []),
	);
	assert.equal(
		request.of("user").filter(({ text }) => text === "Go on.").length,
		stored.filter(({ role }) => role === "user").length,
	);
	assert.equal(request.results.length, results.length);
	for (const [at, { toolName, content, isError }] of results.entries()) {
		const isProtected = ["write", "edit", "compress"].includes(toolName);
		const shown = request.results[at];
		assert.ok(
			shown.startsWith(textOf(content)) || (!isProtected && isPruned(shown)),
			`result ${at + 1} is ${shown.slice(0, 80)}`,
		);
		if (shown.startsWith("(folded)")) continue;
		const { id, name, text } = sentCalls.shift();
		assert.deepEqual([id, name], [calls[at].id, calls[at].name]);
		if (isProtected || !isError) assert.deepEqual(JSON.parse(text), calls[at].arguments);
	}
}

function assertSummariesOnce(pi, request) {
	const recalls = request.blocks.filter(({ kind, text }) => kind === "result" && /^Compression #\d+ /.test(text));
	for (const { data } of ours(pi).filter(({ data }) => data.summary)) {
		// The model can recall a compress call, and then gets its summary again.
		const asked = recalls.filter(({ text }) => text.includes(data.summary)).length;
		if (request.text.includes(`[pi-dcp compression #${data.number}:`))
			assert.equal(request.count(data.summary), 1 + asked);
	}
}

/** An extension after us, which holds each request against the size that the stored entries predict for it. */
const sizeChecker = (memory, id) => (pi) => {
	let branch = null;
	let taken = [];
	let sent = 0;
	pi.on("context_with_system", ({ messages }) => {
		sent = messages.filter(isSent).reduce((sum, message) => sum + messageTokens(message), 0);
	});
	pi.on("before_provider_request", (_event, ctx) => {
		const entries = ctx.sessionManager.getBranch();
		if (!branch || taken.some((entry, at) => entry !== entries[at])) {
			const profile = profileOf({ ...ctx.model, id }, { thinking: true, longRetention: false });
			const folders = { cwd: ctx.cwd, home: process.env.HOME };
			const profiles = { profileFor: () => profile, observe: () => false, learn: () => undefined };
			branch = new Branch({ folders, profiles, messagesOf: sessionEntryToContextMessages });
			taken = [];
		}
		for (const entry of entries.slice(taken.length)) branch.applyEntry(entry);
		taken = entries;
		if (sent !== branch.counter.shown) memory.broken ??= new Error(`${sent} sent, ${branch.counter.shown} predicted`);
	});
};

/** Runs a turn, and checks the laws that hold for each request. */
async function checkedTurn(pi, memory, replies) {
	const checked = (reply) => (request) => {
		try {
			assertFaithful(pi, request);
			assertSummariesOnce(pi, request);
			const decisions = ours(pi).filter(({ data }) => data.kind !== "nudge").length + pi.compactions().length;
			if (memory.decisions === decisions)
				assert.ok(request.prefixes.includes(memory.prefix), "a rewrite with no new decision");
			Object.assign(memory, { decisions, prefix: request.prefixes.at(-1) });
		} catch (error) {
			memory.broken ??= error;
		}
		return reply;
	};
	await pi.turn([...replies, say("Done.")].map(checked));
	if (memory.broken) throw memory.broken;
}

function repliesFor({ steps, rest }, memory) {
	const replies = steps.map(({ calls, reuseId, range }) => {
		if (range) return [think(), compress(...range, { summary: `Summary number ${memory.summaries++}.` })];
		return [think(), say("Working."), ...calls.map((one, at) => (reuseId ? { ...one, id: `call_x${at}` } : one))];
	});
	return [...replies, ...idle(rest)];
}

async function makeMove(pi, memory, { move, back }, wait) {
	if (move === "restart") return pi.restart();
	if (move === "pause") return wait(90);
	memory.decisions = undefined;
	if (move === "compact")
		return pi.session.compact().catch((error) => assert.match(error.message, /Nothing to compact|Already compacted/));
	const ends = pi.entries().filter(({ message }) => message?.stopReason === "stop");
	const { id } = ends.at(-1 - back) ?? ends[0];
	return move === "fork" ? pi.runtime.fork(id, { position: "at" }) : pi.session.navigateTree(id);
}

async function assertRecallable(pi) {
	const results = pi.entries().flatMap(({ message }) => (message?.role === "toolResult" ? message : []));
	await pi.dcp("on");
	const stubs = (await pi.turn()).results.filter(isPruned).slice(0, 12);
	const numbers = stubs.flatMap((text) => /(?:recall|folded\)) r(\d+)/.exec(text)?.[1] ?? []);
	if (numbers.length > 0) await pi.turn(together(...numbers.map((number) => recall({ id: `r${number}` }))));
	for (const [at, number] of numbers.entries()) {
		for (const part of results[number - 1].content)
			assert.ok(pi.last.result(at - numbers.length).includes(textOf([part])), `r${number}`);
	}
	return numbers.length;
}

async function assertPlansOnce(pi) {
	const messages = [...pi.session.messages, { role: "user", content: "Next.", timestamp: 1 }];
	pi.session.sessionManager.appendMessage(messages.at(-1));
	const first = await pi.session.extensionRunner.emitContext(messages);
	const decided = ours(pi).length;
	assert.deepEqual(await pi.session.extensionRunner.emitContext(messages), first);
	assert.equal(ours(pi).length, decided);
}

sizedTest("the laws hold for generated sessions", RUNS, async (t, numRuns) => {
	const wait = clock(t);
	let recalled = 0;
	const holds = async ({ config, id }, actions) => {
		const settings = { compaction: { keepRecentTokens: 3000 } };
		const memory = { summaries: 0 };
		const model = { id, reasoning: true };
		const pi = await start(t, {
			config,
			settings,
			model,
			binds: () => id === FABLE,
			extensions: [sizeChecker(memory, id)],
		});
		const stored = new Map();
		for (const next of [{ steps: [], rest: 0 }, ...actions, { steps: [], rest: 1 }]) {
			if (next.steps) await checkedTurn(pi, memory, repliesFor(next, memory));
			else if (next.command) await pi.dcp(next.command);
			else await makeMove(pi, memory, next, wait);
			for (const { id, message } of pi.entries().filter(({ type }) => type === "message")) {
				if (!stored.has(id)) stored.set(id, JSON.stringify(message));
				assert.equal(JSON.stringify(message), stored.get(id));
			}
		}
		recalled += await assertRecallable(pi);
		await assertPlansOnce(pi);
		assert.ok(
			ours(pi).every(({ data }) => data.kind !== "hidden"),
			"no hook hides anything here",
		);
		assert.deepEqual(
			pi.warnings().filter((text) => text.startsWith("pi-dcp:")),
			[],
		);
	};
	await fc.assert(fc.asyncProperty(setting, fc.array(action, { minLength: 12, maxLength: 24 }), holds), {
		seed: SEED,
		numRuns,
		endOnFailure: true,
	});
	assert.ok(recalled > numRuns, "the generated sessions should have prunes to check");
});
