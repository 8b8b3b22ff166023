// The scripted work of the demo: a tour of a copy of this project's own source.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT, type Scratch } from "./scratch.ts";
import type { Request } from "./server.ts";
import { bash, call, type Part, read, say } from "./wire.ts";

export const TOUR_PROMPTS = [
	"Read the planner and tell me how it decides.",
	"Now see how it is wired into Pi, and note what you found.",
	"Check the rest against your notes.",
];

const SUMMARY =
	"branch.ts takes session entries into a Branch. savings.ts books each request, cache.ts infers whether " +
	"the cache is warm, and render.ts applies the edits. No faults found. Left to do: lib/pi, lib/ui, lib/disk.";

function readAll(folder: string): Part[] {
	const names = readdirSync(join(ROOT, folder)).filter((name) => name.endsWith(".ts"));
	return names.sort().map((name) => read(`${folder}/${name}`));
}

/** Puts the files in place, and returns the model. It skips `compress` where it has no such tool. */
export function prepareTour({ cwd }: Scratch): (request: Request) => Part[] {
	cpSync(join(ROOT, "lib"), join(cwd, "lib"), { recursive: true });
	const core = ["state", "cost", "edits", "policy", "actions"].flatMap((folder) => readAll(`lib/core/${folder}`));
	const steps = [
		...core,
		call("compress", { startToolCallId: "r1", endToolCallId: "r12", topic: "the planner's state", summary: SUMMARY }),
		say("Strategies propose, protection filters, and timing commits when the rewrite pays."),
		bash(
			`wc -l ${readdirSync(join(cwd, "lib/core"))
				.map((name) => `src/${name}`)
				.join(" ")}`,
		),
		read("lib/core/policy/plan.ts"),
		...readAll("lib/pi"),
		read("lib/core/policy/plan.ts"),
		call("write", { path: "NOTES.md", content: "The context hook plans, and then renders the view.\n" }),
		call("edit", { path: "NOTES.md", edits: [{ oldText: "the view.", newText: "the view from the ledger." }] }),
		say("My notes are in NOTES.md."),
		...["lib/pi/commands", "lib/ui", "lib/disk", "lib/replay", "lib/core/policy/strategies"].flatMap(readAll),
		read("NOTES.md"),
	];
	return ({ blocks }) => {
		const canCompress = blocks.some(({ kind, name }) => kind === "tool" && name === "compress");
		const step = steps.shift();
		const skip = step?.kind === "call" && step.name === "compress" && !canCompress;
		return [(skip ? steps.shift() : step) ?? say("The notes hold.")];
	};
}
