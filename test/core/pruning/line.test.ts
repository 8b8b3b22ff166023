import assert from "node:assert/strict";
import { PRICES } from "../../../scripts/stage/server.ts";
import { sizedTest } from "../../support/long.ts";
import { start } from "../../support/pi.ts";
import { run, runTool } from "../../support/steps.ts";

const DEAR_MISS = { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 };
const PREFIX = { input: 5, output: 30, cacheRead: 0.5, cacheWrite: 0 };

for (const [contextWindow, size, cost, wire, compaction] of [
	[65_536, 300, PRICES],
	[200_000, 1000, DEAR_MISS],
	[32_768, 200, PREFIX, "completions", { reserveTokens: 8192, keepRecentTokens: 8192 }],
]) {
	sizedTest(
		`results of ${size} lines in a window of ${contextWindow} cost no more than with Pi alone`,
		{ quick: 4, full: 10 },
		async (t, turns) => {
			const bill = async (load) => {
				const pi = await start(t, {
					wire,
					model: { contextWindow, cost },
					settings: { compaction },
					extensions: [runTool],
					load,
				});
				for (let turn = 0; turn < turns; turn++)
					await pi.turn([1, 2, 3, 4, 5].flatMap(() => [...run(1, size), ...run(1, size / 2)]));
				assert.deepEqual(pi.overflows, []);
				return pi.bill(cost);
			};
			const ratio = (await bill()) / (await bill([runTool]));
			assert.ok(ratio <= 1.02, String(ratio));
		},
	);
}
