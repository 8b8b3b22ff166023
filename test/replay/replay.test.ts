import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { EXTENSION, ROOT, writeFiles } from "../../scripts/stage/scratch.ts";
import { dollarsOf } from "../../scripts/stage/server.ts";
import { sizedTest } from "../support/long.ts";
import { SMALL_WINDOW, start } from "../support/pi.ts";
import { bigTurns, bulk, compress, idle, read, recall } from "../support/steps.ts";

const piece = (at) => read(`big${(at % 9) + 1}.ts`, { offset: 100 * Math.floor(at / 9) + 1, limit: 100 });
const WORK = Array.from({ length: 70 }, (_, at) => piece(at));
const inputCost = (requests) =>
	dollarsOf(requests.map(({ usage, blocks }) => ({ usage: { ...usage, output: 0 }, blocks })));
const replay = async (pi, line = "") => JSON.parse(await pi.dcp(`replay ${line} --json`));

/** A session recorded without pi-dcp, and a Pi with pi-dcp in the same project. */
async function recorded(t, options) {
	const pi = await start(t, { ...options, load: [] });
	await pi.turn(WORK);
	const file = pi.session.sessionFile;
	await pi.restart({ load: [EXTENSION], sessionFile: undefined });
	return Object.assign(pi, { file, lines: readFileSync(file, "utf8").trimEnd().split("\n") });
}

let original = null;
/** The same, from a copy of one recording, for tests that do not compare with the requests that made it. */
async function copied(t, options) {
	original ??= await recorded(t);
	const pi = await start(t, options);
	const lines = original.lines.map((line) => line.replaceAll(original.cwd, pi.cwd));
	const file = join(pi.session.sessionManager.getSessionDir(), basename(original.file));
	writeFiles(dirname(file), { [basename(file)]: `${lines.join("\n")}\n` });
	return Object.assign(pi, { file, lines });
}

for (const wire of ["anthropic", "completions"]) {
	test(`replay takes this project's sessions, writes nothing, and is within 0.05 of a real run on the ${wire} wire`, async (t) => {
		const pi = await recorded(t, { wire });
		const { total } = await replay(pi);
		assert.equal(readFileSync(pi.file, "utf8").trimEnd(), pi.lines.join("\n"));
		assert.ok(!existsSync(join(pi.home, ".pi-dcp/stats.json")));
		await pi.turn(WORK);
		const real = inputCost(pi.requests.slice(71)) / inputCost(pi.requests.slice(0, 71));
		assert.ok(real < 0.9 && Math.abs(total.billRatio - real) < 0.05, `${total.billRatio} against ${real}`);
	});
}

sizedTest(
	"a session made with pi-dcp is compared with what Pi alone would have done",
	{ quick: [bigTurns(6, 1, 3), SMALL_WINDOW], full: [bigTurns(12, 3, 10)] },
	async (t, [turns, options]) => {
		const alone = await start(t, { ...options, load: [] });
		for (const steps of turns) await alone.turn(steps);
		const ours = await start(t, options);
		for (const [turn, steps] of turns.entries()) {
			await ours.turn(steps, turn === 0 ? [compress("r1", "r2"), recall({ id: "r1" })] : []);
		}
		const { total } = await replay(ours);
		assert.ok(
			Math.abs(total.without.cost / inputCost(alone.requests) - 1) < 0.1,
			`${total.without.cost} ${inputCost(alone.requests)}`,
		);
		const real = inputCost(ours.requests) / inputCost(alone.requests);
		assert.ok(Math.abs(total.billRatio - real) < 0.05, `${total.billRatio} against ${real}`);
	},
);

test("a damaged line in the middle costs only that line, and --svg needs its folder", async (t) => {
	const pi = await copied(t);
	writeFiles(pi.cwd, { "damaged.jsonl": pi.lines.with(-9, "{damaged").join("\n") });
	assert.equal((await replay(pi, "damaged.jsonl")).total.steps, 70);
	assert.match(await pi.dcp("replay --svg no/such.svg"), /There is no folder/);
});

test("it shows progress, a table and a chart, and takes other prices and another config", async (t) => {
	const bars = [];
	const models = [{}, { id: "dear", cost: { input: 30, output: 150, cacheRead: 3, cacheWrite: 37.5 } }];
	const pi = await copied(t, { models, ui: { setStatus: (_key, text) => bars.push(text) } });
	assert.match(await pi.dcp("replay"), /tokens.*\n~input cost +\$.*\ncache refills +0 +[1-9][\s\S]*█ tokens sent/);
	assert.ok(bars.some((bar) => /█.*100%/.test(bar)));
	const [usual, dear] = [await replay(pi), await replay(pi, "--model stage/dear")];
	assert.ok(Math.abs(dear.total.without.cost / usual.total.without.cost - 10) < 1e-6);
	writeFiles(pi.cwd, { "my config.json": '{"enabled": false}', "bad.json": '{"enabld": false}' });
	assert.equal((await replay(pi, '--config "my config.json"')).total.billRatio, 1);
	assert.match(await pi.dcp("replay --config bad.json"), /unknown key "enabld"/);
	assert.match(await pi.dcp("replay --model no/such"), /knows no model/);
});

test("old versions and torn files play, and what is no session is named and skipped", async (t) => {
	const pi = await copied(t);
	const old = pi.lines.map((line) =>
		JSON.stringify({
			...JSON.parse(line),
			parentId: undefined,
			version: undefined,
			...(!line.includes('"type":"session"') && { id: undefined }),
		}),
	);
	writeFiles(join(pi.cwd, "logs"), {
		"old.jsonl": old.join("\n"),
		"torn.jsonl": `${pi.lines.join("\n")}\n{"type":"mess`,
		"windows.jsonl": `\ufeff${pi.lines.join("\r\n")}\r\n`,
		"notes.jsonl": '{"hello": 1}\n',
	});
	const { billRatio } = (await replay(pi)).total;
	const { sessions, skipped } = await replay(pi, "logs missing.jsonl");
	assert.deepEqual(
		sessions.map((one) => [one.name, one.billRatio]),
		["old", "torn", "windows"].map((name) => [name, billRatio]),
	);
	assert.deepEqual(
		skipped.map(({ file }) => file),
		[join(pi.cwd, "logs/notes.jsonl"), join(pi.cwd, "missing.jsonl")],
	);
});

test("it follows the last branch, through a compaction", async (t) => {
	const pi = await start(t, { settings: { compaction: { keepRecentTokens: 1 } } });
	await pi.turn(bulk());
	const fork = pi.entries().at(-1).id;
	await pi.turn(idle(7));
	await pi.session.navigateTree(fork);
	await pi.session.compact();
	await pi.turn(idle(1));
	const [{ steps, history }] = (await replay(pi)).sessions;
	assert.equal(steps, 6);
	assert.ok(history[4].unpruned < history[3].unpruned / 5);
});

test("--svg draws a name as text, and replaces no file but a picture", async (t) => {
	const pi = await copied(t);
	writeFiles(pi.cwd, { "<script>&.jsonl": pi.lines.join("\n") });
	await pi.dcp("replay <script>&.jsonl --svg chart.svg");
	const svg = readFileSync(join(pi.cwd, "chart.svg"), "utf8");
	assert.match(svg, /^<svg.*&#60;script&#62;&#38;.*<polygon/s);
	assert.doesNotMatch(svg, /<script/);
	assert.match(await pi.dcp(`replay --svg ${pi.file}`), /must end in \.svg/);
	assert.equal(readFileSync(pi.file, "utf8").trimEnd(), pi.lines.join("\n"));
});

test("npm run replay gives the same figures as the command", async (t) => {
	const pi = await copied(t);
	const { stdout } = await promisify(execFile)("npm", ["--prefix", ROOT, "run", "--silent", "replay", "--", "--json"], {
		cwd: pi.cwd,
		env: { ...pi.env, npm_config_update_notifier: "false" },
	});
	assert.deepEqual(JSON.parse(stdout), await replay(pi));
});

test("it honours a small window and Pi's compaction settings", async (t) => {
	const models = [{}, { id: "small", contextWindow: 50_000 }];
	const settings = {
		compaction: { modelOverrides: { "stage/small": { reserveTokens: 20_000 } }, keepRecentTokens: 8000 },
	};
	const pi = await copied(t, { models, settings });
	const { total } = await replay(pi, "--model stage/small");
	const live = async (load) => {
		const one = await start(t, { model: models[1], settings, load });
		await one.turn(WORK);
		return inputCost(one.requests) + (one.summaries.reduce((sum, { usage }) => sum + usage.output, 0) * 15) / 1e6;
	};
	const real = (await live()) / (await live([]));
	assert.ok(Math.abs(total.billRatio - real) < 0.05, `${total.billRatio} against ${real}`);
	writeFiles(pi.cwd, { "off.json": '{"enabled": false}' });
	assert.equal((await replay(pi, "--model stage/small --config off.json")).total.billRatio, 1);
});

test("it ends on a loop of links, and names the models that have no prices", async (t) => {
	const pi = await copied(t);
	writeFiles(pi.cwd, { "logs/a.jsonl": pi.lines.join("\n").replaceAll('"scripted"', '"unheard-of"') });
	symlinkSync(join(pi.cwd, "logs"), join(pi.cwd, "logs/loop"));
	assert.match(await pi.dcp("replay logs"), /1 session\n[\s\S]*Pi has no prices for stage\/unheard-of/);
});

sizedTest("npm run figures prints a table for a folder", { quick: 90, full: Infinity }, async (t, entries) => {
	const pi = await copied(t);
	writeFiles(dirname(pi.file), { [basename(pi.file)]: pi.lines.slice(0, entries).join("\n") });
	const { stdout } = await promisify(execFile)(
		"npm",
		["--prefix", ROOT, "run", "--silent", "figures", "--", dirname(pi.file)],
		{ env: pi.env },
	);
	assert.match(stdout, /^\| A window of 64k( \| [01]\.\d\d \(0\)){3} \|$/m);
	const { total } = await replay(pi, "--model deepseek/deepseek-flash");
	assert.equal(/^\| Default settings.* ([\d.]+) \(0\) \|$/m.exec(stdout)[1], total.billRatio.toFixed(2));
});
