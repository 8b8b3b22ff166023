import { runInNewContext } from "node:vm";
import { fileMatcher } from "../../../lib/core/base/globs.ts";
import { nameMatcher } from "../../../lib/core/base/patterns.ts";
import { table } from "../../support/core.ts";

/** A match that backtracks would never return, so it is stopped. */
const stopped = (match) => () => runInNewContext("match()", { match }, { timeout: 20_000 });
const glob = (pattern, path) => stopped(() => fileMatcher([pattern], "/work", "/home")(`/work/${path}`));
const name = (pattern, text) => stopped(() => nameMatcher([pattern])(text));
const LONG = "a".repeat(200);

table("patterns", [
	["a star stays in its folder", glob("src/*.ts", "src/a/b.ts"), false],
	["two stars cross folders", glob("src/**.ts", "src/a/b.ts"), true],
	["**/ may stand for no folder", glob("src/**/b.ts", "src/b.ts"), true],
	["**/ stands for whole folders", glob("src/**/b.ts", "src/ab.ts"), false],
	["a folder covers its files", glob("sr?", "src/a/b.ts"), true],
	["the start of a name is not enough", glob("sr", "src/a.ts"), false],
	["a later choice is tried", glob("{a,ab}c.*", "abc.ts"), true],
	["a range may be backwards", glob("[c-a].ts", "b.ts"), true],
	["a class may be negated", glob("[!a-c].ts", "b.ts"), false],
	["a hyphen that is no range is itself", glob("[a--].ts", "-.ts"), true],
	["an open brace is itself", glob("{a.ts", "{a.ts"), true],
	["many wildcards that fail at the end", glob(`${"**?".repeat(12)}!`, `!${LONG}`), false],
	["many wildcards that match", glob(`${"**?".repeat(12)}!`, `${LONG}!`), true],
	["many choices that fail at the end", glob(`${"{a,a*}".repeat(60)}[b]`, LONG), false],
	["a name ignores case", name("MCP__*__get", "mcp__Tickets__GET"), true],
	["a name must match to its end", name("ask*r", "askers"), false],
	["a name with many stars that fails at the end", name(`${"*a".repeat(30)}b`, LONG), false],
]);
