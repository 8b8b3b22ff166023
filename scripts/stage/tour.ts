// The scripted work of the demo: a tour of a copy of this project's own source.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT, type Scratch } from "./scratch.ts";
import { hasTools, type Request } from "./server.ts";
import { call, type Part, read, say } from "./wire.ts";

/** Small enough that the tour reaches a compaction. */
export const TOUR_MODEL = { id: "scripted", contextWindow: 56_000 };

export const TOUR_PROMPTS = [
	"Read the planner and tell me how it decides.",
	"Now see how it is wired into Pi, and note what you found.",
	"Check the rest against your notes.",
];

const SUMMARY =
	"branch.ts takes session entries into a Branch. cache.ts infers whether " +
	"the cache is warm, and pi-alone.ts follows Pi alone. No faults found. Left to do: lib/pi, lib/ui, lib/disk.";

function readAll(folder: string): Part[] {
	const names = readdirSync(join(ROOT, folder)).filter((name) => name.endsWith(".ts"));
	return names.sort().map((name) => read(`${folder}/${name}`));
}

/** Puts the files in place, and returns the model. It skips the calls of tools that it does not have. */
export function prepareTour({ cwd }: Scratch): (request: Request) => Part[] {
	cpSync(join(ROOT, "lib"), join(cwd, "lib"), { recursive: true });
	const folders = ["cost", "edits", "pruning", "compaction", "tools"];
	const core = [read("lib/core/branch.ts"), ...folders.flatMap((folder) => readAll(`lib/core/${folder}`))];
	const rest = [
		"pi/commands",
		"ui",
		"disk",
		"replay",
		"core/pruning/strategies",
		"core/config",
		"core/conversation",
		"core/reports",
	].map((folder) => `lib/${folder}`);
	const steps = [
		...core.slice(0, 16),
		call("compress", { startToolCallId: "r1", endToolCallId: "r5", topic: "the planner's state", summary: SUMMARY }),
		...core.slice(16),
		say("Strategies propose, protection filters, and timing commits when the rewrite pays."),
		read("lib/core/pruning/plan.ts"),
		...readAll("lib/pi"),
		call("write", { path: "NOTES.md", content: "The context hook plans, and then renders the request.\n" }),
		call("edit", { path: "NOTES.md", edits: [{ oldText: "the request.", newText: "the request from the ledger." }] }),
		say("My notes are in NOTES.md."),
		...rest.flatMap(readAll),
		call("recall", { id: "r1", pattern: "export class" }),
		read("NOTES.md"),
	];
	return (request) => {
		if (!hasTools(request)) return [say(SUMMARY.repeat(12))];
		const isOffered = (step: Part): boolean =>
			step.kind !== "call" || request.blocks.some(({ kind, name }) => kind === "tool" && name === step.name);
		const next = steps.findIndex(isOffered);
		return [steps.splice(0, next + 1).at(-1) ?? say("The notes hold.")];
	};
}
