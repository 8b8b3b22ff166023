import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { sizeOf } from "../../scripts/stage/server.ts";
import { assertWhole, clock, GONE, start } from "../support/pi.ts";
import { bulk, idle, read } from "../support/steps.ts";

const watcher = (api) => api.on("context", () => undefined);
const goneIn = ({ results }) => results.flatMap((text, at) => (GONE.test(text) ? `r${at + 1}` : []));

/** The next message ends the protection of the first turn, and with it the use of its reads. */
async function resumed(t, { before = [EXTENSION], after = before, minutes = 120, ...options }) {
	const wait = clock(t);
	const pi = await start(t, { load: before, ...options });
	await pi.turn(bulk(4));
	await pi.turn();
	await pi.turn(read("a.ts"));
	wait(minutes);
	await pi.restart({ load: after });
	return pi;
}

for (const [name, options] of [
	["a resumed session", {}],
	["a session from before the install", { before: [], after: [EXTENSION] }],
	["a session from just before the install", { before: [], after: [EXTENSION], minutes: 1 }],
	["a resumed session beside another context hook", { before: [EXTENSION, watcher] }],
]) {
	test(`${name} says what its next request prunes, and writes nothing until then`, async (t) => {
		const pi = await resumed(t, options);
		const [entries, size] = [pi.entries().length, sizeOf(pi.last)];
		const [, announced] = /will prune about (\d+)k tokens/.exec(pi.notices.at(-1)?.text) ?? [];
		const { pending } = await pi.report();
		const listed = JSON.parse(await pi.dcp("list --json pending"));
		assert.match(await pi.dcp("context"), /with your next message/);
		assert.equal(pi.entries().length, entries);
		const sent = await pi.turn();
		assert.ok(goneIn(sent).length >= 3);
		assert.deepEqual(listed.map(({ label }) => label).sort(), goneIn(sent).sort());
		assert.equal(pending.count, listed.length);
		for (const tokens of [1000 * announced, pending.tokens])
			assert.ok(Math.abs(tokens / (size - sizeOf(sent)) - 1) < 0.05, `${tokens}, ${size - sizeOf(sent)}`);
	});

	test(`in ${name}, a pin is in time, and /dcp prune takes the rest`, async (t) => {
		const pi = await resumed(t, options);
		await pi.dcp("pin r2");
		const [, count] = /^Pruned (\d+)/.exec(await pi.dcp("prune")) ?? [];
		const sent = await pi.turn();
		assertWhole(sent.result(2), "big2.ts");
		assert.equal(goneIn(sent).length, Number(count));
	});
}

test("a session that is resumed with its cache warm announces nothing of what still waits", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), read("big1.ts"), read("a.ts"), idle());
	await pi.restart();
	assert.deepEqual(pi.notices, []);
	assert.match((await pi.report()).pending.reason, /^waiting/);
	assert.deepEqual(goneIn(await pi.turn()), []);
});

test("a session that is resumed on too small a model says that it will be compacted", async (t) => {
	const config = { strategies: { agedOutput: { enabled: false } } };
	const pi = await resumed(t, { config, models: [{}, { id: "small", contextWindow: 50_000 }] });
	await pi.useModel("small");
	await pi.restart();
	assert.match(pi.notices.at(-1).text, /will be compacted with your next message/);
	await pi.dcp("pin r5");
	assertWhole((await pi.turn()).text, "a.ts");
	assert.equal(pi.compactions().length, 1);
});

test("in the TUI the line stands above the editor, follows a pin, and goes with the next message", async (t) => {
	let shown = "";
	const setWidget = (_key, lines) => {
		shown = lines?.join();
	};
	const pi = await resumed(t, { mode: "tui", ui: { setWidget } });
	assert.match(shown, /will prune about 3\dk tokens/);
	await pi.dcp("pin r2");
	assert.match(shown, /will prune about 2\dk tokens/);
	await pi.turn();
	await pi.dcp("unpin r2");
	assert.equal(shown, undefined);
});
