import assert from "node:assert/strict";
import { test } from "node:test";
import { replayOptions } from "../../lib/pi/commands/replay.ts";
import { settingsFrom } from "../../lib/pi/session/home.ts";
import { readRecording } from "../../lib/replay/recording.ts";
import { simulate } from "../../lib/replay/simulate.ts";
import { start } from "../support/pi.ts";
import { run, runTool } from "../support/steps.ts";

const compaction = { reserveTokens: 5800, keepRecentTokens: 1000 };
const EAGER = { preset: "aggressive", timing: { mode: "immediate" }, compress: { minContextLimit: 0 } };

/** The steps after which the live session compacted. */
function liveCompactions(pi) {
	let step = 0;
	return pi.entries().flatMap(({ type, message }) => {
		if (message?.role === "assistant") step++;
		return type === "compaction" ? step : [];
	});
}

/** The same for a replay of it, with those compactions taken out of the recording. */
function replayedCompactions(pi, config) {
	const { cwd, entries } = readRecording(pi.session.sessionFile);
	const recording = { cwd, entries: entries.filter(({ type }) => type !== "compaction") };
	const settingsFor = settingsFrom([{ path: "", text: JSON.stringify(config) }]);
	const options = replayOptions({ compaction }, settingsFor, pi.session.model);
	const steps = [];
	for (const { input } of simulate("", recording, options)) {
		if (input.cache.compacted) steps.push(input.conversation.step);
	}
	return steps;
}

for (const mode of ["digest", "pi"]) {
	test(`in the mode ${mode}, replay compacts after the same steps as the live session`, async (t) => {
		const config = { ...EAGER, compaction: { mode } };
		const pi = await start(t, {
			config,
			model: { contextWindow: 20_000 },
			settings: { compaction },
			extensions: [runTool],
		});
		// Replay estimates what the provider counted, so each step is larger than the error of that estimate.
		const step = () => run(4, 36);
		for (const steps of [12, 2, 2, 2, 2]) await pi.turn(Array.from({ length: steps }, () => step));
		await pi.turn();
		assert.ok(pi.compactions().length > 1);
		assert.deepEqual(replayedCompactions(pi, config), liveCompactions(pi));
	});
}
