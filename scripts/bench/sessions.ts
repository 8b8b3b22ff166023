// The long sessions. Pi alone and Pi with pi-dcp each work through the same steps, and later rows resume their own.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Cost } from "./jobs.ts";
import { type Arm, runInTurns } from "./run.ts";
import { coding } from "./work.ts";

export const LENGTHS = [300, 1500, 3000];

const fileOf = (folder: string, arm: Arm, steps: number): string => join(folder, `${arm}-${steps}.jsonl`);

/** Works through a session in each arm, and keeps it at each length. Returns the cost of a step at each. */
export function record(folder: string): Promise<[alone: Cost[], pruned: Cost[]]> {
	mkdirSync(folder, { recursive: true });
	const marksOf = (arm: Arm) => LENGTHS.map((steps) => ({ steps, file: fileOf(folder, arm, steps) }));
	return runInTurns((arm) => ({ do: "work", marks: marksOf(arm) }), { work: coding });
}

/** The file of a session of one of the lengths. It is recorded first, if the folder does not have it. */
export async function recorded(folder: string, arm: Arm, steps: number): Promise<string> {
	const file = fileOf(folder, arm, steps);
	if (!existsSync(file)) await record(folder);
	return file;
}

/** A file in which a session's work is done so many times, one after the other. */
export function repeated(file: string, times: number): string {
	const [header, ...lines] = readFileSync(file, "utf8").trim().split("\n");
	const lastId = JSON.parse(String(lines.at(-1))).id;
	const inRound = (line: string, round: number): string => {
		const { id, parentId, firstKeptEntryId, ...rest } = JSON.parse(line);
		const parentOfRoot = round > 0 ? `${lastId}-${round - 1}` : null;
		return JSON.stringify({
			...rest,
			id: `${id}-${round}`,
			parentId: parentId ? `${parentId}-${round}` : parentOfRoot,
			firstKeptEntryId: firstKeptEntryId && `${firstKeptEntryId}-${round}`,
		});
	};
	const rounds = Array.from({ length: times }, (_, round) => lines.map((line) => inRound(line, round)));
	const longer = file.replace(/\.jsonl$/, `-times-${times}.jsonl`);
	writeFileSync(longer, [header, ...rounds.flat()].join("\n"));
	return longer;
}
