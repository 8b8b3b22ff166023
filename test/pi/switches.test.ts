import assert from "node:assert/strict";
import { test } from "node:test";
import { EXTENSION, ROOT } from "../../scripts/stage/scratch.ts";
import { GONE, NO_FOLDS, stage, start } from "../support/pi.ts";
import { bash, bulk, FILES, idle, say } from "../support/steps.ts";

const WORK = [...bulk(), ...idle(25)];
function assertUntouched(pi) {
	assert.equal(pi.last.result(1), FILES["big1.ts"]);
	assert.deepEqual(pi.last.tools.toSorted(), ["bash", "edit", "read", "write"]);
}

test("enabled: false leaves requests and the session alone", async (t) => {
	const pi = await start(t, { config: { enabled: false } });
	await pi.turn(WORK);
	assertUntouched(pi);
	assert.deepEqual(
		pi.entries().filter(({ type }) => type === "custom"),
		[],
	);
});

test("--no-dcp is for one run", async (t) => {
	const pi = await stage(t);
	pi.steps.push(...WORK);
	await pi.print("Go on.", "--no-dcp");
	assertUntouched(pi);
	await pi.print("Go on.", "--continue");
	assert.match(pi.last.result(1), GONE);
});

test("disabledModels are left alone", async (t) => {
	const pi = await start(t, { config: { disabledModels: ["stage/loc*"] }, models: [{ id: "local" }, { id: "paid" }] });
	await pi.turn(WORK);
	assertUntouched(pi);
	await pi.useModel("paid");
	assert.match((await pi.turn()).result(1), GONE);
	await pi.useModel("local");
	await pi.turn();
	assertUntouched(pi);
});

test("without recall, a stub does not offer it", async (t) => {
	const pi = await start(t, { tools: ["read"], config: NO_FOLDS });
	const sent = await pi.pruned(bulk(1), WORK);
	assert.deepEqual(sent.tools, ["read"]);
	assert.match(sent.result(1), /run it again if needed\]$/);
});

for (const allowSubAgents of [true, false]) {
	test(`with allowSubAgents ${allowSubAgents}, a child Pi is ${allowSubAgents ? "pruned" : "left alone"}`, async (t) => {
		const pi = await stage(t, { config: { experimental: { allowSubAgents } } });
		const child = `"${process.execPath}" "${ROOT}/node_modules/.bin/pi" -e "${EXTENSION}" -p "Go on." </dev/null`;
		pi.steps.push(bash(child), ...WORK, say("The child's answer."));
		await pi.print("Go on.");
		assert.equal(pi.requests.length, WORK.length + 3);
		assert.equal(GONE.test(pi.requests.at(-2).result(1)), allowSubAgents);
		assert.match(pi.last.result(1), /^The child's answer/);
		assert.ok(pi.last.tools.includes("compress"));
	});
}

test("disabledModels takes an id with no provider", async (t) => {
	const pi = await start(t, { config: { disabledModels: ["scripted"] } });
	assert.deepEqual((await pi.turn()).tools, ["read", "bash", "edit", "write"]);
	assert.match(await pi.dcp("list"), /off, because stage\/scripted is in disabledModels/);
});

test("a list of tools that is set after /tree holds", async (t) => {
	const pi = await start(t);
	await pi.turn();
	const { id } = pi.entries().findLast(({ message }) => message?.role === "assistant");
	await pi.turn();
	await pi.session.navigateTree(id);
	pi.session.setActiveToolsByName(["read"]);
	assert.deepEqual((await pi.turn()).tools, ["read"]);
});
