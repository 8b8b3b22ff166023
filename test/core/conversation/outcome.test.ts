import { errorOf, isLaunch } from "../../../lib/core/conversation/outcome.ts";
import { scripted, table } from "../../support/core.ts";

const callOf = (tool, args, output, failed) => scripted().step(tool, args, output, failed).branch.conversation.calls[0];
const denied = (tool, args, output) => callOf(tool, args, output, true).wasDenied;
const PUSH = { command: "git push" };
const FILE = { path: "a.ts" };

table("a denial", [
	["a command with no exit status never ran", () => denied("bash", PUSH, "Nein, nicht heute."), true],
	["one with a status did", () => denied("bash", PUSH, "rejected\n\nCommand exited with code 1"), false],
	["so did one that timed out", () => denied("bash", PUSH, "Command timed out after 5 seconds"), false],
	["an edit may be refused in any words", () => denied("edit", FILE, "Nein, die Datei bleibt."), true],
	["its own errors are none", () => denied("edit", FILE, "Could not find the exact text in a.ts."), false],
	["nor are the system's", () => denied("write", FILE, "EACCES: permission denied, open 'a.ts'"), false],
	["another tool's refusal says so", () => denied("deploy", {}, "Blocked: it is Friday."), true],
	["and its failure does not", () => denied("deploy", {}, "No such user."), false],
]);

const launches = (tool, args, output = "ok") => isLaunch(callOf(tool, args, output, false));

table("a launch", [
	["by a flag", () => [true, false].map((async) => launches("subagent", { async })), [true, false]],
	["by an action", () => ["start", "list"].map((action) => launches("process", { action })), [true, false]],
	[
		"by the shell",
		() => ["a &", "a && b", "a 2>&1"].map((command) => launches("bash", { command })),
		[true, false, false],
	],
	["by its receipt", () => launches("task", {}, "Started agent in the background, id 7"), true],
]);

const error = (output) => errorOf(callOf("bash", PUSH, `${output}\n\nCommand exited with code 1`, true));

table("the error of a command", [
	["is the line that names it", () => error("> build\nError: no left-pad\n  at x\nNode 22"), "Error: no left-pad"],
	["or else the first and the last", () => error("Baue\nfast\nAbbruch"), "Baue … Abbruch"],
]);
