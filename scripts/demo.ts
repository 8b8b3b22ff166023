// `npm run demo`: the same scripted work through the real `pi` command, with and without pi-dcp.
import { short } from "../lib/core/base/text.ts";
import { table } from "../lib/ui/page.ts";
import { money } from "../lib/ui/status.ts";
import { anthropic } from "./stage/anthropic.ts";
import { createScratch, EXTENSION, runPi, useServer } from "./stage/scratch.ts";
import { dollarsOf, sizeOf, startServer } from "./stage/server.ts";
import { prepareTour, TOUR_PROMPTS } from "./stage/tour.ts";

interface Run {
	readonly stdout: string;
	readonly requests: number;
	readonly tokens: number;
	readonly dollars: number;
}

async function run(args: string[]): Promise<Run> {
	const scratch = createScratch();
	const server = await startServer(anthropic, prepareTour(scratch));
	useServer(scratch, server);
	const { stdout, stderr, failed } = await runPi(scratch, ["-p", ...TOUR_PROMPTS, ...args]);
	server.close();
	if (failed) throw new Error(`Pi failed: ${stderr}`);
	const { requests } = server;
	const tokens = requests.reduce((sum, request) => sum + sizeOf(request), 0);
	return { stdout, requests: requests.length, tokens, dollars: dollarsOf(requests) };
}

console.log("Real Pi and its real tools, in a scratch home. The model is scripted, and its prompt cache is simulated.");
console.log("It reads a copy of this project's source, repeats reads, fails a command and compresses.\n");
const [alone, pruned] = await Promise.all([run([]), run(["/dcp context", "-e", EXTENSION])]);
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
console.log(pruned.stdout);
console.log(table(rows, 80, (_color, text) => text).join("\n"));
console.log("\nTo see the figures for your own sessions: npm run replay -- ~/.pi/agent/sessions");
