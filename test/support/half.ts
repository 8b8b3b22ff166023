// The suite runs in two processes, not in one for each file: loading Pi and warming the JIT up take longer than most
// files' tests do. Files therefore share a process, so a test must undo what it changes there.
import { globSync } from "node:fs";
import { enableCompileCache, registerHooks } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const TESTS = join(import.meta.dirname, "..");
const PI = "@earendil-works/pi-coding-agent";

/** The bundle is what the `pi` command runs, and it loads in a third of the time that Pi's separate modules take. */
function useBundledPi() {
	const bundle = new URL("bundle/index.js", import.meta.resolve(PI)).href;
	registerHooks({ resolve: (specifier, context, next) => next(specifier === PI ? bundle : specifier, context) });
}

/** Runs every second test file, from the one at `first`. */
export async function runHalf(first) {
	enableCompileCache();
	useBundledPi();
	const files = globSync("**/*.test.ts", { cwd: TESTS }).sort();
	for (const file of files.filter((_, at) => at % 2 === first)) await import(pathToFileURL(join(TESTS, file)).href);
}
