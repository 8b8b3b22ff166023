// What the bench times. Each row gives a line for each size.
import type { Cost } from "./jobs.ts";
import { type Arm, runInTurns, runJob, runToAnswer } from "./run.ts";
import { LENGTHS, record, recorded, repeated } from "./sessions.ts";
import { looking, readingOnce } from "./work.ts";

export interface Line {
	readonly what: string;
	/** Undefined for what Pi alone cannot do. */
	readonly alone?: Cost;
	readonly with?: Cost;
}

/** `folder` holds the recorded sessions. */
type Row = (folder: string) => AsyncGenerator<Line>;

const RUNS = 5;
const RECALLS = {
	"a question": { query: "which module computes part 7 with options?" },
	"a pattern": { pattern: "\\w*.*timeout" },
	"a range": { id: "r1-r3000" },
};

/** The medians of several runs. The arms take turns, so that other load on the machine meets both. */
async function compared(what: string, run: (arm: Arm) => Promise<Cost | Cost[]>): Promise<Line> {
	const costs: Record<Arm, Cost[]> = { alone: [], with: [] };
	for (let round = 0; round < RUNS; round++) {
		for (const arm of ["alone", "with"] as const) costs[arm] = costs[arm].concat(await run(arm));
	}
	const median = (arm: Arm): Cost | undefined => costs[arm].toSorted((a, b) => a.cpuMs - b.cpuMs)[RUNS >> 1];
	return { what, alone: median("alone"), with: median("with") };
}

export const ROWS: Record<string, Row> = {
	async *start() {
		yield compared("pi -p, empty temp folder", (arm) => runToAnswer(arm, "empty"));
		yield compared("the same, with a tool call", (arm) => runToAnswer(arm, "empty", { work: readingOnce }));
		yield compared("pi -p, warm", (arm) => runToAnswer(arm, "warm"));
	},
	async *request(folder) {
		const [alone, pruned] = await record(folder);
		yield* LENGTHS.map((steps, at) => ({ what: `a request at ${steps} steps`, alone: alone[at], with: pruned[at] }));
	},
	async *resume(folder) {
		for (const steps of LENGTHS) {
			const resume = async (arm: Arm): Promise<Cost> =>
				runToAnswer(arm, "warm", { session: await recorded(folder, arm, steps) });
			yield compared(`a resume of ${steps} steps`, resume);
		}
	},
	async *tree(folder) {
		for (const steps of [300, 3000]) {
			const jump = async (arm: Arm): Promise<Cost[]> =>
				runJob(arm, { do: "tree" }, { session: await recorded(folder, arm, steps) });
			yield compared(`/tree at ${steps} steps`, jump);
		}
	},
	async *screenshots() {
		const marks = [100, 200, 300, 400].map((steps) => ({ steps }));
		const setting = { work: looking, contextWindow: 65_536 };
		const [alone, pruned] = await runInTurns(() => ({ do: "work", marks }), setting);
		yield* marks.map(({ steps }, at) => ({
			what: `a request at ${steps} screenshots`,
			alone: alone[at],
			with: pruned[at],
		}));
	},
	async *replay(folder) {
		const long = await recorded(folder, "alone", 3000);
		const files = { 300: await recorded(folder, "alone", 300), 3000: long, 12000: repeated(long, 4) };
		for (const [steps, file] of Object.entries(files)) {
			const [cost] = await runJob("with", { do: "replay", file });
			yield { what: `replay of ${steps} steps`, with: cost };
		}
	},
	async *recall(folder) {
		const session = await recorded(folder, "with", 3000);
		for (const [name, args] of Object.entries(RECALLS)) {
			const [cost] = await runJob("with", { do: "recall", args }, { session });
			yield { what: `recall of ${name}, 3000 steps`, with: cost };
		}
	},
};
