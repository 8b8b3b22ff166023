import assert from "node:assert/strict";
import { test } from "node:test";
import { writeFiles } from "../../scripts/stage/scratch.ts";
import { assertWhole, GONE, start } from "../support/pi.ts";
import { compress, FILES, idle, read, recall } from "../support/steps.ts";

async function worked(t, options) {
	const pi = await start(t, options);
	await pi.turn(read("a.ts"), read("a.ts"), read("b.ts"), idle());
	const beforeDecisions = pi.entries().at(-1).id;
	await pi.pruned(compress("r3", "r3"));
	assert.match(pi.last.result(1), GONE);
	return { pi, beforeDecisions };
}

const WAYS = {
	resume: (pi) => pi.restart(),
	reload: (pi) => pi.session.reload(),
	clone: (pi) => pi.runtime.fork(pi.entries().at(-1).id, { position: "at" }),
};
for (const [way, go] of Object.entries(WAYS)) {
	test(`after a ${way} the request begins with the previous one, and nothing counts twice`, async (t) => {
		// Pi's loader evaluates the modules anew, so nothing can live on in them.
		const { pi } = await worked(t, { byPath: true });
		const figures = async () => {
			const { lastUpdated: _, firstSeen: __, ...stats } = JSON.parse(await pi.dcp("stats --json"));
			return [(await pi.report()).saved, stats];
		};
		const before = await figures();
		await go(pi);
		assert.deepEqual(await figures(), before);
		assert.equal((await pi.turn()).rewrite, false);
		assert.match((await pi.turn(read("c.ts"))).result(-1), /\[r15\]$/);
		assert.deepEqual(pi.warnings(), []);
	});
}

test("a fork from before a decision does not have it", async (t) => {
	const { pi, beforeDecisions } = await worked(t);
	await pi.runtime.fork(beforeDecisions, { position: "at" });
	const sent = await pi.turn();
	assertWhole(sent.result(3), "b.ts");
	assert.match((await pi.turn(compress("r1", "r1"))).result(1), /^\[pi-dcp compression #1/);
});

test("/tree leaves decisions on their branch", async (t) => {
	const { pi, beforeDecisions } = await worked(t);
	const [leaf, pruned] = [pi.entries().at(-1).id, pi.last.results];
	await pi.session.navigateTree(beforeDecisions);
	assertWhole((await pi.turn()).result(3), "b.ts");
	await pi.session.navigateTree(leaf);
	assert.deepEqual((await pi.turn()).results, pruned);
});

test("a new session starts clean", async (t) => {
	const { pi } = await worked(t);
	await pi.runtime.newSession();
	assert.equal((await pi.turn(read("a.ts"))).result(1), `${FILES["a.ts"]}\n[r1]`);
});

test("a config edit changes no text that was already sent", async (t) => {
	const { pi } = await worked(t);
	writeFiles(pi.home, {
		".pi-dcp/config.json": '{"strategies":{"deduplication":{"enabled":false}},"compress":{"protectedTools":["read"]}}',
	});
	await pi.session.reload();
	assert.equal((await pi.turn()).rewrite, false);
});

test("our tools come back after /tree into a stretch where we were off", async (t) => {
	const { pi } = await worked(t);
	await pi.dcp("off");
	await pi.turn();
	const whileOff = pi.entries().at(-1).id;
	await pi.dcp("on");
	await pi.turn();
	await pi.session.navigateTree(whileOff);
	await pi.dcp("on");
	assertWhole((await pi.turn(recall({ id: "r1" }))).result(-1), "a.ts");
});
