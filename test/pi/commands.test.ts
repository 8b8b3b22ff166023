import assert from "node:assert/strict";
import { test } from "node:test";
import { CombinedAutocompleteProvider } from "@earendil-works/pi-tui";
import { assertWhole, clock, GONE, stage, start } from "../support/pi.ts";
import { bash, bulk, call, compress, FILES, idle, read, say } from "../support/steps.ts";

const OLD = [read("a.ts"), read("b.ts"), ...idle()];
const DUPLICATES = [read("a.ts"), read("a.ts"), read("big1.ts"), ...idle()];

test("help lists every command, and no answer reaches the model", async (t) => {
	const pi = await start(t);
	const before = await pi.turn(read("a.ts"));
	const help = await pi.dcp("");
	const names =
		"context list recall stats config set unset replay trial prune sweep compress compact decompress recompress restore pin unpin manual off on";
	for (const name of names.split(" ")) assert.match(help, new RegExp(`^/dcp ${name} `, "m"));
	const columns = help.match(/^\/dcp .*? {2,}/gm).map((usage) => usage.length);
	assert.equal(new Set(columns).size, 1, "the summaries line up");
	const lines = help.split("\n").slice(2).filter(Boolean);
	assert.deepEqual(
		lines.filter((line) => !line.startsWith("/dcp")),
		["See", "Keep", "Free room", "Set up"],
	);
	assert.ok(lines.length === names.split(" ").length + 4 && lines.every((line) => line.length <= 78), help);
	for (const line of ["context", "list", "stats", "config", "replay", "manual status"]) assert.ok(await pi.dcp(line));
	assert.equal((await pi.turn()).text, `${before.text}\nDone.\nGo on.`);
});

test("a bad argument gets a usage line and changes nothing", async (t) => {
	const pi = await start(t);
	await pi.turn(OLD, compress("r1", "r1"));
	const before = pi.entries().length;
	const bad = [
		"nonsense",
		"sweep 0",
		"sweep -1",
		"sweep 2x",
		"sweep 1.5",
		"manual maybe",
		"decompress x",
		"decompress 9",
		"recompress 1",
		"restore",
		"pin r99",
		"prune now",
		"set",
		"unset",
		"list --xml",
		"trial --steps 0",
		"stats --xml",
		"off now",
		"replay --fast",
	];
	for (const line of bad) assert.match(await pi.dcp(line), /Usage: \/dcp/, line);
	assert.equal(pi.entries().length, before);
});

test("sweep takes the results since the user spoke, or the last n, window or not", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), read("b.ts"));
	await pi.turn(read("c.ts"), call("write", { path: "new.ts", content: "text" }), read("d.ts"));
	assert.match(await pi.dcp("sweep"), /^Swept 2 results/);
	const swept = (sent) => sent.results.map((text) => /^\[pi-dcp compression #(\d)/.exec(text)?.[1]);
	assert.deepEqual(swept(await pi.turn()), [undefined, undefined, "1", undefined, "1"]);
	assert.match(await pi.dcp("sweep"), /^Nothing to sweep/);
	await pi.dcp("sweep 1");
	assert.deepEqual(swept(await pi.turn()), [undefined, "2", "1", undefined, "1"]);
});

test("decompress and recompress list their choices, undo and redo", async (t) => {
	const pi = await start(t);
	const stub = (await pi.turn(OLD, compress("r1", "r2"))).result(1);
	assert.match(await pi.dcp("decompress"), /#1 survey \(2 results\)/);
	await pi.dcp("decompress 1");
	assertWhole((await pi.pruned(bulk(), idle(20))).result(1), "a.ts");
	assert.match(await pi.dcp("recompress"), /#1 survey/);
	await pi.dcp("recompress #1");
	assert.equal((await pi.turn()).result(1), stub);
});

test("manual mode is set, toggled and shown", async (t) => {
	const pi = await start(t);
	for (const [word, state] of [
		["status", "off"],
		["on", "on"],
		["status", "on"],
		["toggle", "off"],
		["toggle", "on"],
		["off", "off"],
	]) {
		assert.ok((await pi.dcp(`manual ${word}`)).startsWith(`Manual mode is ${state}`));
	}
});

for (const automaticStrategies of [true, false]) {
	test(`in manual mode, automaticStrategies ${automaticStrategies} decides whether strategies run`, async (t) => {
		const pi = await start(t, { config: { manualMode: { automaticStrategies } } });
		await pi.dcp("manual on");
		assert.equal(GONE.test((await pi.turn(bulk(), idle(25))).result(1)), automaticStrategies);
	});
}

test("prune commits what is pending, and the cost that it names is the real one", async (t) => {
	const pi = await start(t);
	assert.equal(await pi.dcp("prune"), "Nothing is pending.");
	await pi.turn(DUPLICATES);
	const [, named] = /^Pruned 1 result.*costs an estimated \$([\d.]+)/.exec(await pi.dcp("prune"));
	const { usage } = await pi.turn();
	const real = (usage.cacheWrite * (3.75 - 0.3)) / 1e6;
	assert.ok(Math.abs(named / real - 1) < 0.1, `${named} against ${real}`);
});

test("restore brings a result back for good, pin keeps one, and unpin lets it go", async (t) => {
	const pi = await start(t);
	await pi.turn(bulk());
	await pi.dcp("pin r2");
	assertWhole((await pi.pruned(idle())).result(2), "big2.ts");
	assert.match(await pi.dcp("list"), /r1 +pruned +old step .*read big1\.ts[\s\S]*r2 +pinned/);
	await pi.dcp("restore r1");
	await pi.dcp("unpin r2");
	const sent = await pi.pruned();
	assertWhole(sent.result(1), "big1.ts");
	assert.match(sent.result(2), GONE);
});

test("off sends what Pi alone would, and on brings the decisions back", async (t) => {
	const pi = await start(t);
	const stub = (await pi.pruned(DUPLICATES)).result(1);
	await pi.dcp("off");
	const sent = await pi.turn();
	assert.equal(sent.result(1), FILES["a.ts"]);
	assert.deepEqual(sent.tools.toSorted(), ["bash", "edit", "read", "write"]);
	assert.equal(pi.status.dcp, "dcp off");
	await pi.restart();
	assert.equal((await pi.turn()).result(1), FILES["a.ts"]);
	await pi.dcp("on");
	assert.equal((await pi.turn()).result(1), stub);
	assert.ok(pi.last.tools.includes("recall"));
});

test("a change given during a request waits for the next one", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), async () => {
		assert.match(await pi.dcp("sweep"), /before the next request/);
		return read("b.ts");
	});
	assert.match(pi.last.result(1), /^\[pi-dcp compression #1/);
	assertWhole(pi.last.result(2), "b.ts");
});

test("changes that waited answer in the order given, errors too", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), async () => {
		await pi.dcp("pin r1");
		await pi.dcp("pin r77");
		return read("b.ts");
	});
	assert.deepEqual(
		pi.notices.slice(-2).map(({ text }) => text.slice(0, 9)),
		["Pinned r1", "No result"],
	);
});

test("subcommands and ids complete, and a complete line opens no menu", async (t) => {
	const pi = await start(t);
	await pi.turn(OLD, compress("r1", "r2"));
	const complete = async (typed) =>
		(await pi.session.extensionRunner.getCommand("dcp").getArgumentCompletions(typed))?.map(({ value }) => value);
	assert.deepEqual(await complete("con"), ["context", "config"]);
	assert.deepEqual(await complete("decompress "), ["decompress 1"]);
	assert.deepEqual(await complete("restore r"), ["restore r1", "restore r2"]);
	assert.deepEqual(await complete("set timing"), ["set timing.mode"]);
	assert.deepEqual(await complete("set preset c"), ["set preset cautious"]);
	for (const line of ["context", "manual on", "decompress 1"]) assert.equal(await complete(line), undefined);
});

test("Tab offers our choices after /dcp, and files where a path is wanted", async (t) => {
	const wrappers = [];
	const pi = await start(t, { mode: "tui", ui: { addAutocompleteProvider: (wrap) => wrappers.push(wrap) } });
	await pi.turn(OLD, compress("r1", "r2"));
	const editor = wrappers[0](new CombinedAutocompleteProvider([pi.session.extensionRunner.getCommand("dcp")], pi.cwd));
	const tab = async (line) => {
		assert.ok(editor.shouldTriggerFileCompletion([line], 0, line.length));
		const { items } = await editor.getSuggestions([line], 0, line.length, { force: true, signal: t.signal });
		return items[0].value;
	};
	assert.equal(await tab("/dcp "), "context");
	assert.equal(await tab("/dcp decompress "), "decompress 1");
	assert.equal(await tab("/dcp replay tin"), "tiny.txt");
	assert.equal(await tab("Look at tin"), "tiny.txt");
});

test("commands answer on stdout in print mode and JSON mode", async (t) => {
	const pi = await stage(t);
	const { stdout, failed } = await pi.print("/dcp context --json", "/dcp");
	assert.equal(JSON.parse(stdout.split("\n")[0]).limits.ceiling, 70_000);
	assert.match(stdout, /\/dcp sweep \[n\]/);
	assert.equal(failed, false);
	const events = (await pi.print("/dcp manual status", "--mode", "json")).stdout
		.trim()
		.split("\n")
		.map((line) => JSON.parse(line));
	assert.deepEqual(events.at(-1), { type: "pi-dcp", text: "Manual mode is off." });
	assert.equal(pi.requests.length, 0);
});

test("with no UI, a command that fails says so on stderr and in the exit code", async (t) => {
	const pi = await stage(t);
	const [text, json] = await Promise.all([
		pi.print("/dcp bogus", "/dcp set compaction.at 5", "/dcp pin r9", "/dcp replay none.jsonl"),
		pi.print("/dcp bogus", "--mode", "json"),
	]);
	assert.deepEqual([text.stdout, text.failed, json.failed], ["", true, true]);
	assert.match(text.stderr, /Unknown command "bogus".*compaction\.at is "5".*No result.*no such file/s);
	assert.match(json.stderr, /Unknown command/);
	assert.doesNotMatch(json.stdout, /Unknown command/);
});

test("/dcp compress runs to its end in print mode", async (t) => {
	const pi = await stage(t);
	pi.steps.push(read("a.ts"), say("Read."), compress("r1", "r1"), say("Compressed."));
	assert.equal((await pi.print("Go on.", "/dcp compress")).stdout, "Compressed.\n");
	assert.match(pi.last.result(1), /^\[pi-dcp compression #1/);
});

test("sweep leaves results that are smaller than their stubs", async (t) => {
	const pi = await start(t);
	await pi.turn(idle(3));
	assert.match(await pi.dcp("sweep"), /^Nothing to sweep/);
});

test("a pinned path covers later reads, also by a shell, until it is unpinned", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"));
	assert.equal(
		await pi.dcp("pin {a,b}.ts"),
		"Pinned r1 (read a.ts), and later reads of {a,b}.ts. That costs no cache refill.",
	);
	await pi.restart();
	const kept = (sent) => sent.results.slice(0, 3).map((text) => !GONE.test(text));
	assert.deepEqual(kept(await pi.pruned(bash("cat b.ts"), read("c.ts"), bulk(), idle(16))), [true, true, false]);
	await pi.dcp("unpin {a,b}.ts");
	assert.deepEqual(kept(await pi.pruned()), [false, false, false]);
});

test("restore takes a path or all, names the real cost, and refuses what would not fit", async (t) => {
	const pi = await start(t, { models: [{}, { id: "small", contextWindow: 40_000 }] });
	await pi.pruned(read("a.ts"), bulk(), idle(16));
	const [, named] = /^Restored and pinned r2 .* costs an estimated \$(\d+\.\d+)/.exec(
		await pi.dcp("restore ./big1.ts"),
	);
	const { usage } = await pi.turn();
	assert.ok(
		Math.abs(named / ((usage.cacheWrite * (3.75 - 0.3)) / 1e6) - 1) < 0.1,
		`${named} for ${JSON.stringify(usage)}`,
	);
	await pi.useModel("small");
	assert.match(await pi.dcp("restore all"), /past the 24k at which the context is full/);
	await pi.useModel("scripted");
	const gone = (await pi.turn()).results.flatMap((text, at) => (GONE.test(text) ? at : []));
	assert.ok(gone.length > 3);
	await pi.dcp("restore all");
	const { results } = await pi.turn();
	for (const at of gone) assert.doesNotMatch(results[at], GONE);
});

test("prune takes labels and paths, inside the window too, but nothing that is protected", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), read("b.ts"), read("c.ts"), call("write", { path: "x", content: "y" }));
	assert.match(await pi.dcp("prune r1 r4"), /r4 \(write x\) stays: protected tool/);
	assert.match(await pi.dcp("prune r1 c.ts"), /^Pruned 2 results.*cache costs/);
	assert.deepEqual(
		(await pi.turn()).results.map((text) => GONE.test(text)),
		[true, false, true, false],
	);
});

test("list says why each result is kept, filters, and gives JSON", async (t) => {
	const pi = await start(t, { config: { protectedFilePatterns: ["a.ts"] } });
	await pi.turn(read("a.ts"), bash("cat b.ts; exit 1"), bulk(), idle(), read("c.ts"));
	const rows = JSON.parse(await pi.dcp("list --json kept .ts"));
	assert.deepEqual(Object.fromEntries(rows.map(({ label, why }) => [label, why])), {
		r1: "protected file",
		r2: "in use",
		r3: "in use",
		r4: "in use",
		r5: "in use",
		r16: "recent",
	});
	assert.match(await pi.dcp("list big2"), /^[^\n]*\nr4 +kept +in use .*big2\.ts$/);
});

test("a headless run ends with its saving on stderr, if the config asks", async (t) => {
	const pi = await stage(t, { config: { headlessSummary: true } });
	pi.steps.push(...bulk(), ...idle(30));
	const { stdout, stderr } = await pi.print("Go on.");
	assert.equal(stdout, "Done.\n");
	assert.match(stderr, /^pi-dcp: saved ~\d+%, ~\$[\d.]+ against Pi alone .*\n$/);
});

test("a pinned path with brackets in it is no glob", async (t) => {
	const pi = await start(t, { files: { "app/[id]/page.tsx": FILES["a.ts"] } });
	await pi.dcp("pin app/[id]/page.tsx");
	assertWhole((await pi.pruned(read("app/[id]/page.tsx"), bulk(), idle(16))).result(1), "a.ts");
});

test("a model's own entry decides on notices, and a folded call counts once", async (t) => {
	const config = { compress: { minContextLimit: 0 }, models: { "*": { pruneNotification: "detailed" } } };
	const pi = await start(t, { config });
	await pi.pruned(read("a.ts"), idle(16));
	assert.match(pi.notices.map(({ text }) => text).join(), /pi-dcp pruned 1 old output and folded \d+ steps/);
	const { fold, aged } = (await pi.report()).pruned;
	assert.deepEqual([fold, aged], [pi.last.results.filter((text) => text.startsWith("(folded)")).length, 0]);
});

test("a range works wherever a label does", async (t) => {
	const pi = await start(t);
	await pi.turn(read("a.ts"), read("b.ts"), call("write", { path: "x", content: "y" }), read("c.ts"), read("d.ts"));
	const labels = async (words) => JSON.parse(await pi.dcp(`list --json ${words}`)).map(({ label }) => label);
	assert.deepEqual((await labels("r2-r4")).sort(), ["r2", "r3", "r4"]);
	for (const range of ["r1-r2", "r2-r1", "1-2", "R1..R2", "r1–2", "r1 - r2", "r1 to r2", "r1,r2", "r0-r1, r2"]) {
		await pi.dcp(`pin ${range}`);
		assert.deepEqual((await labels("pinned")).sort(), ["r1", "r2"], range);
		await pi.dcp(`unpin ${range}`);
		assert.deepEqual(await labels("pinned"), [], range);
	}
	for (const range of ["r10-r14", "m1-m2"]) assert.match(await pi.dcp(`pin ${range}`), /Labels run from r1 to r5/);
	assert.match(await pi.dcp("pin ./2024-01"), /^No result shows \.\/2024-01 yet/);
	const gone = async () => (await pi.turn()).results.map((text) => GONE.test(text));
	assert.match(await pi.dcp("prune r2-r99"), /^Pruned 3 results/);
	assert.deepEqual(await gone(), [false, true, false, true, true]);
	assert.match(await pi.dcp("restore r1-r4"), /^Restored and pinned 2 results/);
	assert.deepEqual(await gone(), [false, false, false, false, true]);
});

const part = (offset, limit) => call("read", { path: "a.ts", offset, limit });
const CHANGE = bash("sed -i 's/a line 7 /a changed 7 /' a.ts");
for (const [what, steps, expected] of [
	["three times", [read("a.ts"), read("a.ts"), read("a.ts")], ["r3"]],
	["before and after a change", [read("a.ts"), CHANGE, read("a.ts")], ["r3"]],
	["whole, and in parts after a change", [read("a.ts"), CHANGE, part(101), part(1, 100)], ["r3", "r4"]],
	["in parts, one of them twice", [part(1, 100), part(101), part(1, 100)], ["r2", "r3"]],
	["whole and then in part", [read("a.ts"), part(20, 50)], ["r1"]],
	["whole, and in a part that has changed", [read("a.ts"), CHANGE, part(1, 50)], ["r1", "r3"]],
	["by a shell too", [bash("cat a.ts b.ts"), read("a.ts"), bash("cat a.ts")], ["r3"]],
	["and then not found", [read("a.ts"), bash("rm a.ts"), read("a.ts")], ["r1"]],
]) {
	test(`a path that was read ${what} comes back from ${expected.join(" and ")}`, async (t) => {
		const pi = await start(t);
		await pi.turn(steps);
		await pi.dcp("sweep");
		await pi.dcp("pin a.ts");
		const { results } = await pi.turn();
		const whole = results.flatMap((text, at) => (/a line \d/.test(text) ? `r${at + 1}` : []));
		assert.deepEqual(whole, expected);
	});
}

test("sweep, decompress, recompress, off and on name the real cost of the refill", async (t) => {
	const pi = await start(t);
	await pi.turn(read("big1.ts"), read("big2.ts"), read("big3.ts"));
	await pi.dcp("pin r3");
	for (const line of ["sweep 2", "decompress 1", "recompress 1", "off", "on"]) {
		const [, named] = /costs an estimated \$(\d+\.\d+)/.exec(await pi.dcp(line));
		const sent = await pi.turn();
		// The provider still holds the earlier forms of the request, which no estimate counts on.
		const isNew = ["sweep 2", "off"].includes(line);
		const { cacheWrite, cacheRead } = sent.usage;
		const real = ((isNew ? cacheWrite : cacheWrite + cacheRead) * (3.75 - 0.3)) / 1e6;
		assert.ok(Math.abs(named / real - 1) < 0.2, `${line}: ${named} against ${real}`);
	}
	await pi.dcp("off");
	assert.match(await pi.dcp("on"), /costs no cache refill/);
});

test("context splits the system prompt into tools, skills, context files and the rest", async (t) => {
	const skill = `---\nname: tidy\ndescription: ${"Tidies things up. ".repeat(50)}\n---\nTidy.`;
	const pi = await start(t, {
		files: { "AGENTS.md": FILES["a.ts"] },
		home: { "../.pi/agent/skills/tidy/SKILL.md": skill },
	});
	const before = await pi.report();
	const sent = await pi.turn();
	const size = (texts) => texts.join("").length / 3.5;
	const prompt = sent.of("system").map(({ text }) => text);
	const real = {
		tools: size(sent.of("tool").map(({ text }) => text)),
		skills: size(prompt.join("").match(/<skills>.*<\/skills>/s)),
		contextFiles: size([FILES["a.ts"]]),
	};
	for (const { system, categories } of [before, await pi.report()]) {
		assert.equal(system.tools + system.skills + system.contextFiles + system.rest, categories.system);
		for (const [name, tokens] of Object.entries(real)) {
			assert.ok(Math.abs(system[name] / tokens - 1) < 0.25, `${name}: ${system[name]} against ${tokens}`);
		}
	}
	assert.match(await pi.dcp("context"), /^System +tools \S+, skills \S+, context files \S+, the rest \S+$/m);
});

test("list says in plain words what has not gone yet, and when it will", async (t) => {
	const pi = await start(t);
	const skip = clock(t);
	await pi.turn(DUPLICATES);
	assert.match(await pi.dcp("list pending"), /\nr1 +goes later +repeated later /);
	skip(120);
	assert.match(await pi.dcp("list goes"), /\nr1 +goes next +repeated later /);
});

test("context names the limit that brings the next compaction", async (t) => {
	const pi = await start(t, { model: { contextWindow: 65_536 } });
	const line = async () => /^Compaction (.*?)\n\S/ms.exec(await pi.dcp("context"))[1].replace(/\s+/g, " ");
	assert.equal(await line(), "at 49k tokens, Pi's limit for this window");
	await pi.dcp("set compaction.at 40k");
	assert.equal(await line(), "at 40k tokens, by compaction.at; between runs from 34k on");
	await pi.dcp("unset compaction.at");

	let before = "";
	for (let turn = 0; pi.compactions().length === 0 && turn < 30; turn++) {
		before = await line();
		await pi.turn(["a.ts", "b.ts", "c.ts", "d.ts", "a.ts", "b.ts"].map((file) => read(file)));
		await pi.dcp("sweep");
	}
	assert.match(
		before,
		/^when the unpruned history is as large as Pi can summarise: now at [78]\d%.* 49k tokens at the/,
	);
	assert.ok(pi.notices.some(({ text }) => text.includes("because the unpruned history")));
});
