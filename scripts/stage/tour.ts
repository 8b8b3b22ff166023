// The scripted work of the demo: a review of a copy of this project's own source, in which one fault is planted.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT, type Scratch, writeFiles } from "./scratch.ts";
import { hasTools, type Request } from "./server.ts";
import { bash, call, type Part, read, say } from "./wire.ts";

/** Small enough that the compaction takes the hunt for the fault. */
export const TOUR_MODEL = { id: "scripted", contextWindow: 160_000 };

/** Pi alone is not given the lines that start with `/dcp`. */
export const TOUR_PROMPTS = [
	"The check fails. Read the core, and find out why. Change nothing yet.",
	"No, I still use it. Move it to where it belongs.",
	"Now review the rest, and write down what you find.",
	"/dcp compact",
	"What did the check say when it failed?",
];

const SUMMARY = "cache.ts infers whether the cache is warm, and the other two price Pi alone. None uses node:fs.";

const PLANTED = {
	"check.sh": `if grep -rn '"node:fs"' lib/core; then echo "Error: the core must not touch files"; exit 1; fi\necho "The core is pure."\n`,
	"lib/core/pruning/dump.ts": `import { writeFileSync } from "node:fs";\n\nexport const dump = (plan: object) => writeFileSync("plan.json", JSON.stringify(plan));\n`,
};

/** Reads each file of these folders, and says `finding` along with the last read. */
function survey(folders: string[], finding: string): Part[][] {
	const paths = folders.flatMap((folder) =>
		readdirSync(join(ROOT, "lib", folder))
			.filter((name) => name.endsWith(".ts"))
			.sort()
			.map((name) => `lib/${folder}/${name}`),
	);
	return paths.map((path) => (path === paths.at(-1) ? [say(finding), read(path)] : [read(path)]));
}

function replies(): Part[][] {
	const notes = "The core is pure, and only lib/disk writes to the home folder.\nOpen: nothing imports dump.ts.\n";
	return [
		[bash("sh check.sh")],
		...survey(["core/cost", "core/edits"], "cost/ only measures, and edits/ only renders. Neither touches a file."),
		[call("compress", { startToolCallId: "r2", endToolCallId: "r4", topic: "costs", summary: SUMMARY })],
		...survey(["core/pruning", "core/compaction"], "The planner is pure too, so the fault is in none of its rules."),
		[read("lib/core/pruning/dump.ts")],
		[say("Root cause: lib/core/pruning/dump.ts, a debugging aid, imports node:fs. May I delete it?")],
		[bash("mv lib/core/pruning/dump.ts lib/disk/")],
		[bash("sh check.sh")],
		[say("It is now lib/disk/dump.ts, and the check passes.")],
		...survey(["pi", "pi/commands"], "Each hook is guarded, so that a fault in one cannot stop Pi."),
		...survey(["ui", "disk", "replay"], "The config and the totals are written to a draft first, and then renamed."),
		[bash("grep -rl dump.ts lib || echo 'no importer'")],
		[call("write", { path: "NOTES.md", content: notes })],
		...survey(["core/config", "core/conversation", "core/tools"], "One schema gives the config's types and defaults."),
		[say("My notes are in NOTES.md. One loose end: nothing imports dump.ts.")],
		[call("recall", { id: "r1" })],
		[say('It named line 1 of dump.ts, and then said "the core must not touch files".')],
	];
}

/** Puts the files in place, and returns the model. It skips the calls of tools that it does not have. */
export function prepareTour({ cwd }: Scratch): (request: Request) => Part[] {
	cpSync(join(ROOT, "lib"), join(cwd, "lib"), { recursive: true });
	writeFiles(cwd, PLANTED);
	const steps = replies();
	return (request) => {
		if (!hasTools(request)) return [say("The check failed on dump.ts, which has moved to lib/disk.")];
		const isOffered = (part: Part): boolean =>
			part.kind !== "call" || request.blocks.some(({ kind, name }) => kind === "tool" && name === part.name);
		const next = steps.findIndex((parts) => parts.every(isOffered));
		return steps.splice(0, next + 1).at(-1) ?? [say("There is nothing left to do.")];
	};
}
