// What is timed inside a running Pi. Each job has a process of its own, so that neither the model nor another job counts.
import { copyFileSync } from "node:fs";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { embedPi } from "../stage/embedded.ts";
import type { Scratch } from "../stage/scratch.ts";
import { STEPS_PER_TURN } from "./work.ts";

export type Job =
	/** At each mark it times the steps just before it, and copies the session to `file`. */
	| { readonly do: "work"; readonly marks: { steps: number; file?: string }[] }
	| { readonly do: "tree" }
	| { readonly do: "replay"; readonly file: string }
	| { readonly do: "recall"; readonly args: object };

export interface Order {
	readonly job: Job;
	readonly scratch: Scratch;
	readonly extensions: string[];
	readonly sessionFile?: string;
}

export interface Cost {
	readonly cpuMs: number;
	/** The most memory that the process has had so far. */
	readonly megabytes: number;
}

/** About the steps of two compactions, so that a figure holds them and the whole rise of the context. */
const MOST_TIMED_STEPS = 500;

/** The cost of one run of `action`, as the mean of so many. */
async function costOf(runs: number, action: () => Promise<unknown>): Promise<Cost> {
	const before = process.cpuUsage();
	for (let run = 0; run < runs; run++) await action();
	const { user, system } = process.cpuUsage(before);
	return { cpuMs: (user + system) / 1000 / runs, megabytes: process.resourceUsage().maxRSS / 1024 };
}

async function work(session: AgentSession, marks: { steps: number; file?: string }[]): Promise<Cost[]> {
	let done = 0;
	const workUntil = async (steps: number): Promise<void> => {
		for (; done < steps; done += STEPS_PER_TURN) {
			await session.prompt(`Go on with task ${done / STEPS_PER_TURN}.`);
			if (session.getLastAssistantText() !== "Done.")
				throw new Error(`The turn from step ${done} on was not finished.`);
		}
	};
	const costs: Cost[] = [];
	for (const { steps, file } of marks) {
		await workUntil(Math.max(steps / 3, steps - MOST_TIMED_STEPS));
		const timed = steps - done;
		const cost = await costOf(1, () => workUntil(steps));
		costs.push({ ...cost, cpuMs: cost.cpuMs / timed });
		if (file && session.sessionFile) copyFileSync(session.sessionFile, file);
	}
	return costs;
}

/** Each jump goes one turn further back. */
function jumpBack(session: AgentSession): Promise<Cost> {
	const entries = session.sessionManager.getBranch();
	const prompts = entries.filter((entry) => entry.type === "message" && entry.message.role === "user");
	return costOf(5, async () => {
		const prompt = prompts.pop();
		if (!prompt) throw new Error("The session has too few turns.");
		await session.navigateTree(prompt.id);
	});
}

async function replay(session: AgentSession, file: string): Promise<Cost> {
	// The first command loads them all.
	await session.prompt("/dcp");
	return costOf(1, () => session.prompt(`/dcp replay "${file}"`));
}

function recall(session: AgentSession, args: object): Promise<Cost> {
	const tool = session.agent.state.tools.find(({ name }) => name === "recall");
	if (!tool) throw new Error("pi-dcp did not load.");
	return costOf(3, () => tool.execute("bench", args));
}

async function costsOf(session: AgentSession, job: Job): Promise<Cost[]> {
	if (job.do === "work") return work(session, job.marks);
	if (job.do === "tree") return [await jumpBack(session)];
	if (job.do === "replay") return [await replay(session, job.file)];
	return [await recall(session, job.args)];
}

/** A fault would make the figures meaningless, and pi-dcp catches what a handler throws. */
function fail(message: string): never {
	console.error(message);
	process.exit(1);
}

const { job, scratch, ...embedding }: Order = JSON.parse(String(process.argv[2]));
const notify = (text: string, level = "info"): void => (level === "info" ? undefined : fail(text));
const runtime = await embedPi(scratch, { ...embedding, onError: fail, ui: { notify } });
console.log(JSON.stringify(await costsOf(runtime.session, job)));
await runtime.dispose();
