// Runs Pi once, alone or with pi-dcp, and gives what that cost.
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createScratch, EXTENSION, runPi, type Scratch, useServer, writeFiles } from "../stage/scratch.ts";
import type { Cost, Job, Order } from "./jobs.ts";
import { answering, projectFiles, startModel, type Work } from "./work.ts";

export type Arm = "alone" | "with";

interface Setting {
	readonly work?: Work;
	readonly contextWindow?: number;
	/** A recorded session, of which a copy is resumed. */
	readonly session?: string;
	readonly beforeTurn?: () => Promise<void>;
}

const EXTENSIONS: Record<Arm, string[]> = { alone: [], with: [EXTENSION] };
/** Plain JavaScript, since loading TypeScript would add to what is timed. */
const REPORT_AT_EXIT = `process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;
/** Where Node and Pi keep what they have compiled. */
const WARM_TEMP = createScratch().home;

function copyInto({ home, cwd }: Scratch, session: string): string {
	const text = readFileSync(session, "utf8");
	const header = JSON.parse(text.slice(0, text.indexOf("\n")));
	const copy = join(home, "session.jsonl");
	writeFileSync(copy, text.replaceAll(header.cwd, cwd));
	return copy;
}

async function staged<Result>(
	{ work = answering, contextWindow = 200_000, session, beforeTurn }: Setting,
	run: (scratch: Scratch, sessionFile?: string) => Promise<Result>,
): Promise<Result> {
	const scratch = createScratch();
	const server = await startModel(work, beforeTurn);
	const model = { id: "scripted", contextWindow };
	useServer(scratch, server, [model], { images: { autoResize: false } });
	writeFiles(scratch.cwd, projectFiles());
	return run(scratch, session && copyInto(scratch, session)).finally(server.close);
}

export function runJob(arm: Arm, job: Job, setting: Setting = {}): Promise<Cost[]> {
	return staged(setting, async (scratch, sessionFile) => {
		const order: Order = { job, scratch, sessionFile, extensions: EXTENSIONS[arm] };
		const args = [join(import.meta.dirname, "jobs.ts"), JSON.stringify(order)];
		const { stdout } = await promisify(execFile)(process.execPath, args);
		return JSON.parse(stdout);
	});
}

/** Runs a job in each arm. They work a turn each in alternation, so that other load on the machine meets both alike. */
export function runInTurns(jobOf: (arm: Arm) => Job, setting: Setting): Promise<[alone: Cost[], pruned: Cost[]]> {
	let wakeOther = (): void => {};
	let isOtherDone = false;
	const beforeTurn = (): Promise<void> =>
		new Promise((wake) => {
			wakeOther();
			wakeOther = wake;
			if (isOtherDone) wake();
		});
	const run = (arm: Arm): Promise<Cost[]> =>
		runJob(arm, jobOf(arm), { ...setting, beforeTurn }).finally(() => {
			isOtherDone = true;
			wakeOther();
		});
	return Promise.all([run("alone"), run("with")]);
}

/** The whole of `pi -p`, up to its first answer. */
export function runToAnswer(arm: Arm, temp: "empty" | "warm", setting: Setting = {}): Promise<Cost> {
	return staged(setting, async (scratch, sessionFile) => {
		const env = {
			...scratch.env,
			TMPDIR: temp === "warm" ? WARM_TEMP : scratch.home,
			NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(REPORT_AT_EXIT)}`,
		};
		const loads = EXTENSIONS[arm].flatMap((path) => ["-e", path]);
		const resumes = sessionFile ? ["--session", sessionFile] : [];
		const { stdout, stderr } = await runPi({ ...scratch, env }, [...loads, ...resumes, "-p", "Go on."]);
		if (stdout !== "Done.\n") throw new Error(`Pi gave no answer: ${stderr}`);
		const { userCPUTime, systemCPUTime, maxRSS }: NodeJS.ResourceUsage = JSON.parse(stderr);
		return { cpuMs: (userCPUTime + systemCPUTime) / 1000, megabytes: maxRSS / 1024 };
	});
}
