// `npm run demo`: the same scripted work through the real `pi` command, with and without pi-dcp.
import { short } from "../lib/core/base/text.ts";
import { clip, table } from "../lib/ui/page.ts";
import { money } from "../lib/ui/status.ts";
import { anthropic } from "./stage/anthropic.ts";
import { createScratch, EXTENSION, runPi, useServer } from "./stage/scratch.ts";
import { dollarsOf, hasTools, sizeOf, startServer } from "./stage/server.ts";
import { prepareTour, TOUR_MODEL, TOUR_PROMPTS } from "./stage/tour.ts";

interface Run {
	readonly stdout: string;
	readonly texts: string[];
	readonly requests: number;
	readonly summaries: number;
	readonly tokens: number;
	readonly dollars: number;
}

async function run(args: string[]): Promise<Run> {
	const scratch = createScratch();
	const server = await startServer(anthropic, prepareTour(scratch));
	useServer(scratch, server, [TOUR_MODEL]);
	const { stdout, stderr, failed } = await runPi(scratch, ["-p", ...TOUR_PROMPTS, ...args]);
	server.close();
	if (failed) throw new Error(`Pi failed: ${stderr}`);
	const { requests } = server;
	const tokens = requests.reduce((sum, request) => sum + sizeOf(request), 0);
	const texts = [...new Set(requests.flatMap(({ blocks }) => blocks.map(({ text }) => text)))];
	const summaries = requests.filter((request) => !hasTools(request)).length;
	return { stdout, texts, summaries, requests: requests.length, tokens, dollars: dollarsOf(requests) };
}

console.log("Real Pi and its real tools, in a scratch home. The model is scripted, and its prompt cache is simulated.");
console.log("It reads a copy of this project's source, compresses, takes notes and recalls.\n");
const [alone, pruned] = await Promise.all([run([]), run(["/dcp context", "-e", EXTENSION])]);
const row = (
	name: string,
	key: "requests" | "summaries" | "tokens" | "dollars",
	format: (value: number) => string,
): string[] => [name, format(alone[key]), format(pruned[key]), (pruned[key] / alone[key]).toFixed(2)];
const rows = [
	["", "Pi alone", "pi-dcp", "ratio"],
	row("requests", "requests", String),
	row("of those, for a summary", "summaries", String),
	row("tokens sent", "tokens", short),
	row("cost, output included", "dollars", money),
];
const SIGHTS = {
	"A fold": /^\[pi-dcp digest of your steps/,
	"A compaction with no model": /^The conversation history.*\n\n<summary>\n\[pi-dcp digest/,
	"A recall of the first file, long after it has gone": /^\d+: export class/,
};
for (const [title, pattern] of Object.entries(SIGHTS)) {
	const lines = pruned.texts
		.find((text) => pattern.test(text))
		?.split("\n")
		.filter(Boolean);
	if (!lines) throw new Error(`The demo did not reach this: ${title}`);
	console.log(
		`${title}, as the model gets it:\n${lines
			.slice(0, 7)
			.map((line) => `    ${clip(line, 100)}`)
			.join("\n")}\n`,
	);
}
console.log(pruned.stdout);
console.log(table(rows, 80, (_color, text) => text).join("\n"));
console.log("\nTo see the figures for your own sessions: npm run replay -- ~/.pi/agent/sessions");
