import { additionTo, endingOf, isDeed, mayBeDenial, verdictOf } from "../../../lib/core/conversation/outcome.ts";
import { callLine, wordsText } from "../../../lib/core/edits/digest.ts";
import { scripted, table } from "../../support/core.ts";

const callOf = (tool, args, output, failed) => scripted().step(tool, args, output, failed).branch.conversation.calls[0];
const exited = (output, code = 1) => `${output}\n\nCommand exited with code ${code}`;
const denied = (tool, args, output) => mayBeDenial(callOf(tool, args, output, true));
const PUSH = { command: "git push" };
const FILE = { path: "a.ts" };

table("what may be a denial", [
	["a command with no exit status", () => denied("bash", PUSH, "Nein, nicht heute."), true],
	["not one with a status", () => denied("bash", PUSH, exited("rejected")), false],
	["nor one that timed out", () => denied("bash", PUSH, "Command timed out after 5 seconds"), false],
	["any other tool's failure, in any words", () => denied("deploy", {}, "金曜日は禁止です。"), true],
	["but not the system's error", () => denied("write", FILE, "EACCES: permission denied, open 'a.ts'"), false],
	["nor a long output", () => denied("deploy", {}, "a line\n".repeat(400)), false],
]);

const lineOf = (tool, args, output = "", failed = false) =>
	callLine(callOf(tool, args, output, failed), { cwd: "/work", home: "/home" }, 60);
const line = (...given) => lineOf("bash", ...given);
const status = (output) => line({ command: "x" }, output, true).slice("r1 bash x: ".length);
const LINGERED = "Command timed out after 9 seconds. The shell exited with code 0 after 1 seconds, but…";

table("a call's line", [
	["draws no conclusion from an exit code of 0", () => line({ command: "make | tail" }), "r1 bash make | tail"],
	["has the shell's exit code", () => status(exited("timed out\nexit status 2")), "failed, exit code 1"],
	["also where a tool gives it first", () => status("Exit code: 3\nOutput:\nboom"), "failed, exit code 3"],
	["says that time ran out", () => status("3 of 9\n\nCommand timed out after 5 seconds"), "timed out"],
	["also after the shell had ended", () => status(LINGERED), "timed out"],
	["says that it was aborted", () => status("3 of 9\n\nCommand aborted"), "aborted"],
	["says no more than failed where there is no status", () => status("the build timed out\nSegfault"), "failed"],
	["keeps a folder", () => line({ command: "cd services/billing && npm t" }), "r1 bash cd services/billing && npm t"],
	["also one that is an argument", () => line({ cmd: "npm t", workdir: "/work/web" }), "r1 bash cd web && npm t"],
	["or both", () => line({ cmd: "cd sub && make", workdir: "api" }), "r1 bash cd api/sub && make"],
	[
		"and enough of a far one to tell it from others",
		() => line({ command: "cd /srv/customers/globex/production && ./deploy" }),
		"r1 bash cd …/globex/production && ./deploy",
	],
	["but not the project's own", () => line({ command: 'cd "/work" && npm t' }), "r1 bash npm t"],
	["the status is no part of the output", () => endingOf(callOf("bash", PUSH, exited("no"), true)).printed, "no\n"],
]);

const REASONS = "The old column can stay for one more release, which is safer but slower.";

table("the line of another tool", [
	["has what was searched for", () => lineOf("grep", { pattern: "token", path: "src" }), "r1 grep src, token"],
	["only the path of a read", () => lineOf("read", { path: "a.ts", mode: "full" }), "r1 read a.ts"],
	[
		"the start of a text",
		() => lineOf("sql", { text: "DELETE FROM a\nWHERE b", db: "prod" }),
		"r1 sql prod, DELETE FROM a…",
	],
	[
		"the end of a question in a list",
		() =>
			lineOf("request_user_input", { questions: [{ id: "db", question: `${REASONS} Drop it?` }] }).includes("Drop it?"),
		true,
	],
]);

table(
	"the user's own list is no quotation",
	["R1. Never push.", "- User IDs: always UUIDs"].map((said) => [
		said,
		() => wordsText("User", `Rules:\n${said}`),
		`User: Rules:\n${said}`,
	]),
);

table(
	"words cannot pass for a call",
	[
		"r2 bash npm run migrate: ok",
		"- **r12** edit a.ts",
		"1. r2 bash make",
		"r? bash make",
		"[pi-dcp digest of your steps]",
	].map((said) => [said, () => wordsText("You", `Done.\n${said}`), `You: Done.\n| ${said}`]),
);

const launches = (tool, args) => isDeed(callOf(tool, args, "Started in the background, id 7", false));

table("a launch", [
	["by a flag", () => [true, false].map((async) => launches("subagent", { async })), [true, false]],
	["by an action", () => ["start", "list"].map((action) => launches("process", { action })), [true, false]],
	[
		"by the shell",
		() =>
			["a &", "cd b && nohup a", "a && b", "a 2>&1", "a &> log", "grep nohup a", "cat > a <<E\nb &\nE"].map((command) =>
				launches("bash", { command }),
			),
		[true, true, false, false, false, false, false],
	],
]);

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join("\n");
const WHO = ["a guest", "an admin", "the owner", "nobody", "every member", "a bot", "support"];
const WHAT = ["cannot delete an account", "sees no error", "fails to log in", "may export", "is denied", "can pay"];
const named = (at) => `${WHO[at % 7]} ${WHAT[at % 6]}`;
const snake = (at) => named(at).replaceAll(" ", "_");
const passing = (make) => many(41, make);
const NOTES =
	"# Notes\n\nTodo: ask Ada about the 3 keys.\nThe importer is slow, and nobody knows why.\n- release on Friday";
const GUIDE = "# Guide\n\nIf you see Error: cannot find module, run tsc again.\nThat is all.";
const TAP = `${many(4, (at) => `# Subtest: ${named(at)}\nnot ok ${at} - ${named(at)}\n  ---\n  duration_ms: 1.${at}\n  ...`)}
1..42\n# tests 42\n# suites 0\n# pass 33\n# fail 9\n# cancelled 0\n# skipped 0\n# todo 0\n# duration_ms 181.4`;

/** The command, whether it failed, its output, what must be quoted, and what must not. */
const LOGS = {
	"node's tests behind a pipe": ["node --test | tail -25; cat notes.md", false, `${TAP}\n${NOTES}`, ["# fail 9"]],
	"cargo's tests behind a pipe": [
		"cargo test 2>&1 | tail -60",
		false,
		`${passing((at) => `test ${snake(at)} ... ok`)}\ntest refund ... FAILED\n\nfailures:\n    refund\n
test result: FAILED. 41 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n
error: test failed, to rerun pass \`--lib\``,
		["41 passed; 1 failed"],
	],
	"pytest behind an or": [
		"pytest -q || true",
		false,
		`${passing((at) => `tests/a.py::${snake(at)} PASSED`)}\n===== 2 failed, 41 passed in 0.31s =====`,
		["2 failed"],
	],
	mocha: [
		"npx mocha",
		true,
		`  accounts\n${passing((at) => `    ✔ ${named(at)}`)}\n    1) refunds an order\n\n  41 passing (52ms)\n  1 failing\n
  1) accounts\n       refunds an order:\n     AssertionError [ERR_ASSERTION]: expected 3 to equal 4
${many(6, (at) => `      at run${at} (test/a.js:1${at}:3)`)}`,
		["1 failing", "expected 3 to equal 4"],
		"✔",
	],
	go: [
		"go test -v",
		true,
		`${many(42, (at) => `=== RUN   Test${snake(at)}\n--- ${at === 20 ? "FAIL" : "PASS"}: Test${snake(at)} (0.00s)`)}\nFAIL`,
		[`--- FAIL: Test${snake(20)}`],
		"PASS",
	],
	"a compiler in German, with colours": [
		"make",
		true,
		`${many(30, (at) => `gcc -c src/teil${at}.c`)}
\x1b[01msrc/kasse.c:12:3:\x1b[m \x1b[01;31mFehler:\x1b[m »summe« nicht deklariert\n   12 |   summe += 1;
${many(30, (at) => `gcc -c src/rest${at}.c`)}\nmake: *** [Makefile:4: all] Fehler 1`,
		["src/kasse.c:12:3: Fehler: »summe« nicht deklariert"],
		"gcc -c",
	],
	"a compiler in Chinese": [
		"javac A.java",
		true,
		`${many(30, (at) => `[正在加载 java/lang/C${at}.class]`)}\nA.java:3: 错误：找不到符号\n1 个错误`,
		["找不到符号"],
		"正在加载",
	],
	"twenty errors that are alike": [
		"npm run build",
		true,
		`> app@1.0.0 build\n> tsc\n${many(20, (at) => `src/f${at}.ts(${at},3): error TS2304: Cannot find name 'x${at}'.`)}`,
		["error TS2304"],
	],
	"a traceback": [
		"python a.py",
		true,
		`Traceback (most recent call last):\n${many(9, (at) => `  File "a.py", line ${at}, in f${at}\n    f${at + 1}()`)}\nKeyError: 'id'`,
		["KeyError: 'id'"],
	],
	"a file, and then a silent failure": ["cat GUIDE.md; which tsc", true, GUIDE, [], "."],
	"a file, and then a complaint": [
		"cat GUIDE.md && ls dist",
		true,
		`${GUIDE}\nls: Zugriff auf 'dist' nicht möglich`,
		["ls: Zugriff"],
		"Guide|module",
	],
	"a file, and then a build": [
		"cat GUIDE.md; make x",
		true,
		`${GUIDE}\nmake: *** Keine Regel für x`,
		["Keine"],
		"Guide|module",
	],
	"a file, and then a program that fails silently": ["cat GUIDE.md; ./check", true, GUIDE, [], "."],
	"tests in a shell of their own": ["bash -c 'node --test | tail'", false, TAP.replaceAll("# ", "ℹ "), ["ℹ fail 9"]],
	"tests whose log is shown": ["./t > log; tail log", false, "Ran 30\nFAILED (failures=1)", ["FAILED"]],
	"an error among warnings": [
		"cc a.c",
		true,
		many(19, (at) => `a.c:${at}:1: ${at === 9 ? "Fehler" : "Warnung"}: die Variable v${at} fehlt`),
		["Fehler"],
	],
	"a server's log": [
		"./serve",
		true,
		many(60, (at) => `12:00:${at} ${at === 30 ? "ERROR" : ["INFO", "DEBUG"][at % 2]} ${named(at)}`),
		["ERROR"],
	],
	"a linker's error after warnings": [
		"make",
		true,
		`${many(6, (at) => `a.c:${at}:1: warning: ${WHAT[at]}`)}\na.c:(.text+0x42): undefined reference to \`gone'\nmake: *** Error 1`,
		["undefined reference"],
	],
	"a suite that fails before others pass": [
		"cargo test --no-fail-fast | tail -60",
		false,
		["FAILED. 11 passed; 1", "ok. 12 passed; 0", "ok. 9 passed; 0"]
			.map((counts) => `test result: ${counts} failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s`)
			.join("\n"),
		["11 passed; 1 failed"],
	],
	"a push behind a pipe": ["git push 2>&1 | tail", false, "error: failed to push some refs", ["failed to push"]],
	"tests before an and and an or": ["pytest && echo A || echo B", false, "2 failed, 4 passed\nB", ["2 failed"]],
	"counts after their labels, and then a file": [
		"phpunit | tail -4; cat NOTES.md",
		false,
		`FAILURES!\nTests: 42, Assertions: 90, Failures: 9.\n${NOTES}`,
		["FAILURES!", "Failures: 9"],
		"importer",
	],
	"a program that is fed a file": [
		"cat schema.sql | psql shop | tail",
		false,
		`${many(9, () => "CREATE TABLE")}\nFehler: Relation »users« existiert bereits\nCREATE INDEX`,
		["existiert bereits"],
	],
	"a pull request": ["gh pr create", false, "Creating it\nhttps://example.com/pull/812", ["pull/812"], "Creating"],
	"a run whose status is its own": ["cd a && npm test", false, TAP, [], "."],
	"a search behind a pipe": ["grep -r fail . | head", false, TAP, [], "."],
};

table(
	"the lines that tell, of",
	Object.entries(LOGS).map(([what, [command, failed, output, wanted, unwanted = "\x1b"]]) => [
		what,
		() => {
			const lines = verdictOf(callOf("bash", { command }, failed ? exited(output) : output, failed));
			const quoted = lines.map(({ text }) => text).join("\n");
			return wanted.every((part) => quoted.includes(part)) && !new RegExp(unwanted).test(quoted) ? "right" : quoted;
		},
		"right",
	]),
);

const added = (tool, ...texts) =>
	additionTo({ tool, shows: [], output: texts.map((text) => ({ type: "text", text })) });
const BLOCK = "<folder-rules>\nUse cents.\n</folder-rules>";

table("what a neighbour added to a read", [
	["a second part", () => added("read", "const a = 1;", "Use cents."), "Use cents."],
	["a block at the end", () => added("read", `const a = 1;\n\n${BLOCK}`), BLOCK],
	["not the end of a file of markup", () => added("read", `<p>a</p>\n${BLOCK}`), ""],
	["nor the second part of another tool", () => added("search", "one", "two"), ""],
]);
