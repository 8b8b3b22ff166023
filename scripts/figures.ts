// `npm run figures -- DIR`: replays the recordings in a folder, and prints the table of docs/figures.md.

import { resolve } from "node:path";
import { getBuiltinModel } from "@earendil-works/pi-ai/providers/all";
import { printable } from "../lib/core/base/text.ts";
import type { ModelFacts } from "../lib/core/model/profile.ts";
import { replayOptions } from "../lib/pi/commands/replay.ts";
import { settingsFrom } from "../lib/pi/session/home.ts";
import { replayAll } from "../lib/replay/replay.ts";

/** With the prices, window and cache that Pi's catalog gives them. */
const MODELS: Record<string, ModelFacts> = {
	"Claude Opus 5.5": getBuiltinModel("anthropic", "claude-opus-5-5"),
	"GPT-6.2 Sol": getBuiltinModel("openai", "gpt-6.2-sol"),
	"DeepSeek Flash": getBuiltinModel("deepseek", "deepseek-flash"),
};
const ROWS: [name: string, config: object, window?: number][] = [
	["Default settings", {}],
	["`compaction.at` 120000", { compaction: { at: 120_000 } }],
	["A window of 64k", {}, 65_536],
];

function fail(message: string): never {
	console.error(message);
	process.exit(1);
}

const cwd = process.env.INIT_CWD ?? process.cwd();
const folder = resolve(cwd, process.argv[2] ?? fail("Usage: npm run figures -- FOLDER_OF_RECORDINGS"));

async function cell(config: object, model: ModelFacts): Promise<string> {
	const settingsFor = settingsFrom([{ path: "", text: JSON.stringify(config) }]);
	const host = { cwd, sessionDir: "", settingsFor, find: () => model, compaction: undefined, progress() {} };
	const { total, skipped } = await replayAll([folder], replayOptions(host, settingsFor, model), host.progress);
	if (total) return `${total.billRatio.toFixed(2)} (${total.refetches})`;
	const reasons = skipped.map(({ file, reason }) => printable(`${file}: ${reason}`));
	return fail(["There is no session to replay.", ...reasons].join("\n"));
}

const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
const lines = [line(["", ...Object.keys(MODELS)]), `${"|---".repeat(Object.keys(MODELS).length + 1)}|`];
for (const [name, config, window] of ROWS) {
	const cells = [name];
	for (const model of Object.values(MODELS)) {
		cells.push(await cell(config, { ...model, contextWindow: window ?? model.contextWindow }));
	}
	lines.push(line(cells));
}
console.log(lines.join("\n"));
