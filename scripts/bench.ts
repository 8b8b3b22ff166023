// `npm run bench -- [ROW...] [--sessions DIR]`: CPU time and memory with pi-dcp, beside Pi alone.
// Recording the long sessions takes minutes. With `--sessions` they are kept in DIR, and only the row "request" renews them.
import { cpus } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Cost } from "./bench/jobs.ts";
import { type Line, ROWS } from "./bench/rows.ts";
import { createScratch } from "./stage/scratch.ts";

function print(what: string, ...cells: string[]): void {
	console.log(what.padEnd(34) + cells.map((cell) => cell.padStart(22)).join(""));
}

function cellOf(cost: Cost | undefined): string {
	return cost ? `${cost.cpuMs.toFixed(cost.cpuMs < 100 ? 1 : 0)} ms, ${Math.round(cost.megabytes)} MB` : "";
}

function printLine({ what, alone, with: pruned }: Line): void {
	const ratio = alone && pruned ? (pruned.cpuMs / alone.cpuMs).toFixed(2) : "";
	print(what, cellOf(alone), cellOf(pruned), ratio);
}

const { values, positionals } = parseArgs({ options: { sessions: { type: "string" } }, allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(ROWS, name));
if (unknown) {
	console.error(`There is no row ${unknown}. The rows are ${Object.keys(ROWS).join(", ")}.`);
	process.exit(1);
}
const folder = resolve(values.sessions ?? createScratch().home);

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}.`);
print("CPU time, peak memory", "Pi alone", "with pi-dcp", "times Pi alone");
for (const [name, row] of Object.entries(ROWS)) {
	if (positionals.length > 0 && !positionals.includes(name)) continue;
	for await (const line of row(folder)) printLine(line);
}
