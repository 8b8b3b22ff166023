// The project that the bench's model works on, and what that model does at each step.
import { randomBytes } from "node:crypto";
import { anthropic } from "../stage/anthropic.ts";
import { hasTools, type Server, startServer } from "../stage/server.ts";
import { call, type Part, read, say } from "../stage/wire.ts";

export const STEPS_PER_TURN = 20;
const SOURCES = 200;
const SCREENSHOTS = 20;
/** As long as a text of the 1,600 tokens that Claude counts for a screenshot. */
const IMAGE_AS_TEXT = "#".repeat(5600);
const PNG_HEADER = Buffer.from("89504e470d0a1a0a0000000d4948445200000500000003200802000000", "hex");

/** What the model does at a step, counted from 0. */
export type Work = (step: number) => Part[];

const versionLine = (file: number, version: number): string => `export const versionOfModule${file} = ${version};`;

function source(file: number): string {
	const lines = Array.from(
		{ length: 60 },
		(_, line) => `export const value${line} = compute(${file}, "part ${line}", options);`,
	);
	return [versionLine(file, 0), ...lines, ""].join("\n");
}

/** Source files of about 3.5 KB, and screenshots of 200 KB. */
export function projectFiles(): Record<string, string | Uint8Array> {
	const files: Record<string, string | Uint8Array> = {};
	for (let file = 0; file < SOURCES; file++) files[`src/module${file}.ts`] = source(file);
	for (let shot = 0; shot < SCREENSHOTS; shot++) {
		files[`shot${shot}.png`] = Buffer.concat([PNG_HEADER, randomBytes(200_000)]);
	}
	return files;
}

/** In each five steps it reads two files, edits the first, reads that again, and goes back to an older one. */
export const coding: Work = (step) => {
	const round = Math.floor(step / 5);
	const file = (2 * round) % SOURCES;
	const pathOf = (number: number): string => `src/module${number % SOURCES}.ts`;
	const version = Math.floor((2 * round) / SOURCES);
	const edits = [{ oldText: versionLine(file, version), newText: versionLine(file, version + 1) }];
	const edit = call("edit", { path: pathOf(file), edits });
	const calls = [read(pathOf(file)), read(pathOf(file + 1)), edit, read(pathOf(file)), read(pathOf(7 * round))];
	return [say(`Step ${step} is about ${pathOf(file)}.`), ...calls.slice(step % 5, (step % 5) + 1)];
};

export const looking: Work = (step) => [read(`shot${step % SCREENSHOTS}.png`)];

export const answering: Work = () => [say("Done.")];

export const readingOnce: Work = (step) => (step === 0 ? [read("src/module0.ts")] : answering(step));

/** A model that does the work, and ends its turn at every twentieth step. Each turn waits for `beforeTurn`. */
export async function startModel(work: Work, beforeTurn?: () => Promise<void>): Promise<Server> {
	const wire: typeof anthropic = {
		...anthropic,
		read: (payload) =>
			anthropic.read(payload).map((block) => ({ ...block, text: block.text.replaceAll("<image>", IMAGE_AS_TEXT) })),
	};
	let steps = 0;
	const server = await startServer(wire, async (request) => {
		// The bodies of thousands of requests would fill the memory.
		server.requests.splice(0, server.requests.length - 1);
		if (!hasTools(request)) return [say("A summary of the work so far. ".repeat(200))];
		const step = steps++;
		if (step % STEPS_PER_TURN === 0) await beforeTurn?.();
		return steps % STEPS_PER_TURN === 0 ? [say("Done.")] : work(step);
	});
	return server;
}
