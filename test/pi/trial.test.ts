import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { stage, start } from "../support/pi.ts";
import { call, cats, idle, read, recall } from "../support/steps.ts";

const LINE = "big1 line 500 of the original";
const MODELS = {
	needy: ({ text }) =>
		text.includes(LINE)
			? call("edit", { path: "big1.ts", edits: [{ oldText: LINE, newText: "x" }] })
			: recall({ id: "r1" }),
	carefree: () => read("a.ts"),
};

/** A session recorded without pi-dcp, and a new one with it in which `model` answers. */
async function ready(t, model, ui = {}) {
	const questions = [];
	const select = async (question) => questions.push(question) && "Yes";
	const pi = await start(t, { load: [], ui: { select, ...ui } });
	await pi.turn(cats(3), idle(35));
	const { sessionFile } = pi.session;
	await pi.restart({ load: [EXTENSION], sessionFile: undefined });
	pi.steps.push(...Array(100).fill(model));
	const before = pi.requests.length;
	return Object.assign(pi, { sessionFile, questions, asked: () => pi.requests.slice(before) });
}

test("a model that needs pruned text is told from one that does not", async (t) => {
	const reports = {};
	for (const [name, model] of Object.entries(MODELS)) {
		const pi = await ready(t, model);
		const stored = readFileSync(pi.sessionFile, "utf8");
		reports[name] = JSON.parse(await pi.dcp("trial --json"));
		assert.equal(readFileSync(pi.sessionFile, "utf8"), stored);
		const booked = [pi.session.getSessionStats().cost, -JSON.parse(pi.homeFile("stats.json")).net.dollars];
		for (const dollars of booked) assert.equal(dollars.toFixed(3), reports[name].dollars.toFixed(3));
		assert.deepEqual(
			pi
				.asked()
				.slice(0, 3)
				.map(({ digests }) => digests.length > 0),
			[false, false, true],
		);
		const [, price] = /60 requests, .* about \$([\d.]+)/.exec(pi.questions[0]);
		assert.ok(reports[name].dollars > 0 && reports[name].dollars < price);
	}
	const { needy, carefree } = reports;
	assert.deepEqual(
		[needy.verdict, needy.pruned.agreement.share, needy.pruned.fetchedBack, needy.unpruned.rightQuotes],
		["differs", 0, 20, 40],
	);
	assert.deepEqual(
		[carefree.verdict, carefree.pruned.agreement.share, carefree.pruned.fetchedBack],
		["no difference seen", 1, 0],
	);
	assert.equal(carefree.pruned.agreement.low.toFixed(2), "0.84");
	assert.ok(Math.abs(needy.tokens.estimated / needy.tokens.billed - 1) < 0.25);
});

test("with few steps it says that it cannot tell, and a failed request costs one step", async (t) => {
	const pi = await ready(t, MODELS.carefree);
	pi.steps.unshift({ status: 400, message: "no luck" });
	assert.match(
		await pi.dcp("trial --steps 4"),
		/3 of 4 steps[\s\S]*Too few steps to tell[\s\S]*not a solve rate[\s\S]*Failed +1 step.*no luck/,
	);
});

test("Esc stops it with the results so far, and no is no", async (t) => {
	const keys = [];
	const pi = await ready(t, MODELS.carefree, { onTerminalInput: (listener) => keys.push(listener) && (() => {}) });
	pi.steps.splice(7, 0, () => keys[0]("\x1b") && read("a.ts"));
	assert.deepEqual((({ steps, failures }) => [steps, failures])(JSON.parse(await pi.dcp("trial --json"))), [2, []]);
	const declined = await ready(t, MODELS.carefree, { select: async (_question, [first]) => first });
	assert.deepEqual([await declined.dcp("trial"), declined.asked()], ["Nothing was sent.", []]);
});

test("with no UI it needs --yes", async (t) => {
	const pi = await stage(t);
	pi.steps.push(...cats(3), ...idle(20));
	await pi.print("Go on.");
	const before = pi.requests.length;
	assert.match((await pi.print("/dcp trial")).stderr, /about \$.*add --yes/);
	assert.equal(pi.requests.length, before);
	assert.equal(JSON.parse((await pi.print("/dcp trial --yes --steps 2 --json")).stdout).steps, 2);
});

test("it sends nothing that another extension has redacted since", async (t) => {
	const pi = await stage(t);
	pi.steps.push(...cats(3), ...idle(20));
	await pi.print("Go on.");
	const [file] = readdirSync(join(pi.agentDir, "sessions"), { recursive: true }).filter((name) =>
		name.endsWith(".jsonl"),
	);
	const session = SessionManager.open(join(pi.agentDir, "sessions", file));
	session.appendContextEdit(session.getBranch().find(({ message }) => message?.role === "user").id, {
		content: "(redacted)",
	});
	const before = pi.requests.length;
	await pi.print("/dcp trial --yes --steps 1");
	assert.deepEqual(
		pi.requests.slice(before).map(({ count }) => count("Go on.")),
		[0, 0, 0],
	);
});
