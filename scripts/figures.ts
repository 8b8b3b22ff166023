// `npm run figures -- DIR`: replays the recordings in a folder, and prints the table of docs/figures.md.

import { resolve } from "node:path";
import { printable } from "../lib/core/base/text.ts";
import type { ModelFacts } from "../lib/core/model/profile.ts";
import { replayOptions } from "../lib/pi/commands/replay.ts";
import { settingsFrom } from "../lib/pi/session/home.ts";
import { replayAll } from "../lib/replay/replay.ts";

/** Dollars for a million tokens. A name decides the kind of cache, so each is one of its kind. */
const ROUTES = {
	"Marked 12×": { id: "claude-sonnet-4-6", cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } },
	"Marked 25×": { id: "claude-sonnet-4-6", cost: { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 } },
	"Prefix 10×": { id: "gpt-5.5", cost: { input: 5, output: 30, cacheRead: 0.5, cacheWrite: 0 } },
	"Prefix 50×": { id: "deepseek-flash", cost: { input: 0.3, output: 1.2, cacheRead: 0.006, cacheWrite: 0 } },
};
const ROWS: [name: string, config: object, window?: number][] = [
	["200k window", {}, 200_000],
	["128k window", {}, 131_072],
	["64k window", {}, 65_536],
	["Pi's compaction off", {}],
];

const [folder] = process.argv.slice(2);
if (!folder) {
	console.error("Usage: npm run figures -- FOLDER_OF_RECORDINGS");
	process.exit(1);
}
const cwd = process.env.INIT_CWD ?? process.cwd();

async function cell(
	config: object,
	window: number | undefined,
	route: Pick<ModelFacts, "id" | "cost">,
): Promise<string> {
	const settingsFor = settingsFrom([{ path: "", text: JSON.stringify(config) }]);
	const model = { ...route, provider: "figures", api: "", contextWindow: window ?? 200_000 };
	const host = {
		cwd,
		sessionDir: "",
		settingsFor,
		find: () => model,
		compaction: { enabled: window !== undefined },
		progress() {},
	};
	const { total, skipped } = await replayAll(
		[resolve(cwd, folder ?? "")],
		replayOptions(host, settingsFor, model),
		() => {},
	);
	if (total) return `${total.billRatio.toFixed(2)} (${total.refetches})`;
	console.error(
		["There is no session to replay.", ...skipped.map(({ file, reason }) => printable(`${file}: ${reason}`))].join(
			"\n",
		),
	);
	process.exit(1);
}

const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
const lines = [line(["", ...Object.keys(ROUTES)]), `${"|---".repeat(Object.keys(ROUTES).length + 1)}|`];
for (const [name, config, window] of ROWS) {
	const cells = [name];
	for (const route of Object.values(ROUTES)) cells.push(await cell(config, window, route));
	lines.push(line(cells));
}
console.log(lines.join("\n"));
