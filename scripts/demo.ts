// `npm run demo`: the same scripted work through the real `pi` command, with and without pi-dcp.
import { short } from "../lib/core/base/text.ts";
import { clip, table } from "../lib/ui/page.ts";
import { money } from "../lib/ui/status.ts";
import { anthropic } from "./stage/anthropic.ts";
import { createScratch, EXTENSION, runPi, useServer } from "./stage/scratch.ts";
import { dollarsOf, sizeOf, startServer } from "./stage/server.ts";
import { prepareTour, TOUR_MODEL, TOUR_PROMPTS } from "./stage/tour.ts";

interface Run {
	readonly stdout: string;
	readonly texts: string[];
	readonly requests: number;
	readonly tokens: number;
	readonly dollars: number;
}

async function run(args: string[]): Promise<Run> {
	const scratch = createScratch();
	const server = await startServer(anthropic, prepareTour(scratch));
	useServer(scratch, server, [TOUR_MODEL]);
	const { stdout, stderr, failed } = await runPi(scratch, ["-p", ...args]);
	server.close();
	if (failed) throw new Error(`Pi failed: ${stderr}`);
	const { requests } = server;
	const tokens = requests.reduce((sum, request) => sum + sizeOf(request), 0);
	const texts = [...new Set(requests.flatMap(({ blocks }) => blocks.map(({ text }) => text)))];
	return { stdout, texts, requests: requests.length, tokens, dollars: dollarsOf(requests) };
}

console.log("Real Pi and its real tools, in a scratch home. The model is scripted, and its prompt cache is simulated.");
console.log("It finds and mends a fault in a copy of this project's source, and reviews the rest.\n");
const [alone, pruned] = await Promise.all([
	run(TOUR_PROMPTS.filter((line) => !line.startsWith("/dcp"))),
	run([...TOUR_PROMPTS, "/dcp context", "-e", EXTENSION]),
]);
const row = (name: string, key: "requests" | "tokens" | "dollars", format: (value: number) => string): string[] => [
	name,
	format(alone[key]),
	format(pruned[key]),
	(pruned[key] / alone[key]).toFixed(2),
];
const rows = [
	["", "Pi alone", "pi-dcp", "ratio"],
	row("requests", "requests", String),
	row("tokens sent", "tokens", short),
	row("cost, output included", "dollars", money),
];
/** A run of reads or of file names. */
const LIKE_LINES = /^((?:r\d+ read |\| lib\/).*\n)(?:(?:r\d+ read |\| lib\/).*\n){2,}/gm;
const SIGHTS: [title: string, pattern: RegExp, mostLines: number][] = [
	["A fold", /^\[pi-dcp digest of your steps/, 12],
	["The digest of a compaction", /^The conversation history.*\n\n<summary>\n\[pi-dcp digest/, 60],
];
for (const [title, pattern, mostLines] of SIGHTS) {
	const text = pruned.texts.find((one) => pattern.test(one));
	if (!text) throw new Error(`The demo did not reach this: ${title}`);
	const lines = text
		.replace(LIKE_LINES, (all, first) => `${first}(and ${all.split("\n").length - 2} more like it)\n`)
		.split("\n")
		.filter(Boolean);
	const rest = lines.length > mostLines ? [`(and ${lines.length - mostLines} more lines)`] : [];
	const shown = [...lines.slice(0, mostLines), ...rest].map((line) => `    ${clip(line, 110)}`);
	console.log(`${title}, as the model gets it:\n${shown.join("\n")}\n`);
}
if (pruned.dollars >= alone.dollars) throw new Error("The demo saved nothing.");
console.log(pruned.stdout);
console.log(table(rows, 80, (_color, text) => text).join("\n"));
console.log("\nTo see the figures for your own sessions: npm run replay -- ~/.pi/agent/sessions");
