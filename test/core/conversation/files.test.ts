import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filesOf } from "../../../lib/core/conversation/files.ts";
import { scripted } from "../../support/core.ts";
import { assertWhole, GONE, start } from "../../support/pi.ts";
import { bash, bulk, call, echoTools, FILES, idle, read } from "../../support/steps.ts";

const patch = (path, line = "+new") => `*** Begin Patch\n*** Update File: ${path}\n@@\n${line}\n*** End Patch`;

for (const [tool, args, shows, changes, isEdit = false] of [
	["read", { path: "@a.ts" }, ["/w/@a.ts"], []],
	["mcp__fs__readFile", { file_path: "~/a.ts" }, ["/h/a.ts"], []],
	["str_replace_editor", { command: "view", path: "a.ts" }, ["/w/a.ts"], []],
	["str_replace_editor", { command: "insert", path: "a.ts" }, [], ["/w/a.ts"], true],
	["morph", { path: "a.ts", edits: [] }, [], ["/w/a.ts"], true],
	["apply_patch", { input: patch("a.ts") }, [], ["/w/a.ts"], true],
	["patch", { diff: "--- a/a.ts\n+++ b/a.ts\n" }, [], ["/w/a.ts"], true],
	["write", { path: "notes.md", content: patch("a.ts") }, [], ["/w/notes.md"], true],
	["grep", { path: "a.ts", pattern: "x" }, [], []],
	[
		"bash",
		{ command: 'cd sub && head -n 20 "a b.ts" | cat; sed -n 1,5p c.ts 2>/dev/null' },
		["/w/sub/a b.ts", "/w/sub/c.ts"],
		[],
	],
	["bash", { command: "cat > a.ts <<'EOF'\ncat b.ts\nEOF\nsed -i s/x/y/ c.ts" }, [], ["/w/a.ts", "/w/c.ts"]],
	["bash", { command: "cat a.ts > b.ts 2>&1" }, [], ["/w/b.ts"]],
	["bash", { command: `grep -c '>' a.fasta; grep ">" b; echo \\> c # > d` }, [], []],
	["bash", { command: "[[ $a > b ]] && (( c > 1 )) && make &>/dev/null >&2" }, [], []],
	["bash", { command: "make &> log; LANG=C sudo tee -a b < c" }, [], ["/w/log", "/w/b"]],
	["powershell", { command: "Get-Content -Raw .\\.pi\\x\\SKILL.md -Encoding utf8 2>$null" }, ["/w/.pi/x/SKILL.md"], []],
	["bash", { command: "sed -i -e s/a/b/ -e s/x/y/ a.ini" }, [], ["/w/a.ini"]],
	["bash", { command: "(cd web && make); echo hi > top.txt; cat $f" }, [], ["/w/top.txt"]],
	["bash", { command: "echo hi > out.txt", workdir: "api" }, [], ["/w/api/out.txt"]],
	["bash", { command: "echo hi > $OUT" }, [], ["/w/$OUT"]],
	["bash", { command: "cat schema.sql | psql shop" }, [], []],
	["shell", { command: ["bash", "-lc", "tail -f log"] }, ["/w/log"], []],
	["bash", { command: `apply_patch <<EOF\n${patch("a.ts")}\nEOF` }, [], ["/w/a.ts"], true],
]) {
	test(`the files of ${tool} ${JSON.stringify(args).slice(0, 60)}`, () => {
		const { feeds: _feeds, ...files } = filesOf(tool, args, false, { cwd: "/w", home: "/h" });
		assert.deepEqual(files, { shows, changes, isEdit });
	});
}

for (const [command, output, changes] of [
	["sed -i s/1/2/ VERSION && npm test", "1 failing", ["/w/VERSION"]],
	["npm test && sed -i s/1/2/ VERSION", "1 failing", []],
	["echo x > app.conf", "/bin/bash: line 1: app.conf: Keine Berechtigung", []],
	["sed -i s/a/b/ gone.conf", "sed: can't read gone.conf", []],
]) {
	test(`the files that ${command} has changed when it fails`, () => {
		assert.deepEqual(filesOf("bash", { command }, true, { cwd: "/w", home: "/h" }, output).changes, changes);
	});
}

for (const [command, kept] of [
	["cat PLAN.md | awk 'NR > 1'", "protected file"],
	["head PLAN.md | grep x | python -", "protected file"],
	["cat PLAN.md > copy", undefined],
]) {
	test(`with PLAN.md protected, ${command} is ${kept ?? "not kept"}`, () => {
		const session = scripted({ config: { protectedFilePatterns: ["PLAN.md"] } }).step("bash", { command }, 500);
		assert.equal(session.input().protection.keeps(session.branch.conversation.calls[0]), kept);
	});
}

const secondReadGives = (text) => (pi) => {
	let reads = 0;
	pi.on("tool_result", ({ input }) =>
		input.path === "a.ts" && ++reads === 2 ? { content: [{ type: "text", text }] } : undefined,
	);
};
for (const text of [
	"File unchanged since your last read.",
	`${FILES["b.ts"]}\n\n[Showing lines 1-500 of 900. Use offset=501 to continue.]`,
]) {
	test(`a read that ends in "${text.slice(-25)}" replaces nothing that it does not hold`, async (t) => {
		const pi = await start(t, { extensions: [secondReadGives(text)] });
		assertWhole((await pi.pruned(read("a.ts"), read("a.ts"), idle())).result(1), "a.ts");
	});
}

test("the same command with other output is no duplicate", async (t) => {
	const next = bash("head -n 50 a.ts; sed -i 1,50d a.ts");
	assert.match((await (await start(t)).pruned(next, next, idle())).result(1), /^a line 1 /);
});

test("patches hold the read of their file as edits do, and are protected like them", async (t) => {
	const pi = await start(t, { extensions: [echoTools("apply_patch")], config: { timing: { mode: "immediate" } } });
	const patches = Array.from({ length: 20 }, () => [
		call("apply_patch", { input: patch("a.ts"), text: FILES["b.ts"].slice(0, 800) }),
		...idle(1),
	]);
	const sent = await pi.turn(read("a.ts"), bulk(), patches.flat());
	assertWhole(sent.result(1), "a.ts");
	assert.match(sent.result(2), GONE);
	assert.equal(sent.of("call").filter(({ name }) => name === "apply_patch").length, 20);
});

test("a skill or a protected file is kept when a shell shows it", async (t) => {
	const pi = await start(t, {
		files: { "deploy/SKILL.md": FILES["a.ts"] },
		config: { protectedFilePatterns: ["b.ts"] },
	});
	const sent = await pi.pruned(
		bash("cd deploy; cat SKILL.md"),
		bash("sed -n 1,200p b.ts"),
		bash("cat c.ts"),
		bulk(),
		idle(16),
	);
	assert.deepEqual(
		sent.results.slice(0, 3).map((text) => GONE.test(text)),
		[false, false, true],
	);
});

test("an edit may take a marker out of a file, but no patch may put one in, nor a write its label", async (t) => {
	const pi = await start(t, { extensions: [echoTools("apply_patch")] });
	const stub = (await pi.pruned(read("a.ts"), read("a.ts"), idle())).result(1);
	await pi.session.executeBash(`echo '${stub}' > spoilt.txt`);
	const { results } = await pi.turn(
		call("edit", { path: "spoilt.txt", edits: [{ oldText: stub, newText: "mended" }] }),
		call("apply_patch", { input: patch("b.ts", `-${stub}`), text: "Patched." }),
		call("apply_patch", { input: patch("b.ts", `+${stub}`) }),
		call("write", { path: "a.ts", content: "all new\n[r2]\n" }),
		call("write", { path: "copy.ts", content: `${FILES["a.ts"]}\n[r2]` }),
		call("write", { path: "notes.md", content: "See\n[r2]" }),
	);
	assert.deepEqual(
		results.slice(-6).map((text) => /recall \{"id":"(r\d)"/.exec(text)?.[1]),
		[undefined, undefined, "r1", "r2", "r2", undefined],
	);
	assert.equal(readFileSync(join(pi.cwd, "spoilt.txt"), "utf8"), "mended\n");
});
