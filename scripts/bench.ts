// `npm run bench`: the time that pi-dcp adds to a request and to Pi's start, and that `recall` takes.
// `npm run bench -- recall` times only that.
import { readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentSession, AgentSessionRuntime } from "@earendil-works/pi-coding-agent";
import { textOf } from "../lib/core/base/messages.ts";
import type { RecallArgs } from "../lib/core/tools/recall.ts";
import { anthropic } from "./stage/anthropic.ts";
import { embedPi } from "./stage/embedded.ts";
import { createScratch, EXTENSION, ROOT, runPi, useServer } from "./stage/scratch.ts";
import { startServer } from "./stage/server.ts";

const REQUESTS = 21;
const STARTS = 15;
const STEPS_PER_TURN = 20;

const output = (step: number): string => `line of output number ${step}\n`.repeat(60);
const SHAPES: Record<string, (step: number) => [path: string, text: string]> = {
	"distinct reads": (step) => [`file${step}.ts`, output(step)],
	"many duplicates": (step) => [`file${step % 5}.ts`, output(step % 5)],
	"a 10 MB result": (step) => [`file${step}.ts`, step === 3 ? "some output\n".repeat(875_000) : output(step)],
	"200 KB of one character": (step) => [`file${step}.ts`, step === 3 ? "a".repeat(200_000) : output(step)],
};

const RECALLS: Record<string, RecallArgs> = {
	"a question": { query: "why is the tenant wrong?" },
	"a long query": { query: "where does the ledger record which compression was undone by the user after a fork" },
	"a pattern": { pattern: ".*timeout" },
	"a slow pattern": { pattern: "\\w*.*timeout" },
	"a range": { id: "r1-r5000" },
};

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
const rounded = (value: number): number => Number(value.toFixed(1));

async function timed(action: () => unknown): Promise<number> {
	const started = performance.now();
	await action();
	return performance.now() - started;
}

function addStep({ sessionManager }: AgentSession, step: number, [path, text]: [string, string]): void {
	const timestamp = Date.now();
	const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
	const reply: AssistantMessage = {
		role: "assistant",
		content: [{ type: "toolCall", id: `call_${step}`, name: "read", arguments: { path } }],
		api: "anthropic-messages",
		provider: "stage",
		model: "scripted",
		usage: { ...none, totalTokens: 0, cost: { ...none, total: 0 } },
		stopReason: "toolUse",
		timestamp,
	};
	if (step % STEPS_PER_TURN === 0) sessionManager.appendMessage({ role: "user", content: `Task ${step}`, timestamp });
	sessionManager.appendMessage(reply);
	const content = [{ type: "text" as const, text }];
	sessionManager.appendMessage({
		role: "toolResult",
		toolCallId: `call_${step}`,
		toolName: "read",
		content,
		isError: false,
		timestamp,
	});
}

function heapMegabytes(): number {
	// One collection can leave the session of the last measurement behind.
	for (let round = 0; round < 8; round++) globalThis.gc?.();
	return process.memoryUsage().heapUsed / 1e6;
}

const server = await startServer(anthropic, () => []);

function startPi(): Promise<AgentSessionRuntime> {
	const scratch = createScratch();
	useServer(scratch, server);
	const onError = (message: string): never => {
		throw new Error(message);
	};
	return embedPi(scratch, { extensions: [EXTENSION], onError, ui: { notify: onError } });
}

/** Each step has read one of our own source files, about 3.5 KB, and all of them have been compacted away. */
async function measureRecall(steps: number): Promise<object> {
	const runtime = await startPi();
	const { session } = runtime;
	const folder = join(ROOT, "lib");
	const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
	const sources = names.map((name) => readFileSync(join(folder, name), "utf8"));
	for (let step = 0; step < steps; step++)
		addStep(session, step, [`file${step}.ts`, `// ${step}\n${sources[step % sources.length]}`]);
	const kept = session.sessionManager.appendMessage({ role: "user", content: "Go on.", timestamp: Date.now() });
	session.sessionManager.appendCompaction("A summary.", kept, 0);
	const tool = session.agent.state.tools.find(({ name }) => name === "recall");
	if (!tool) throw new Error("pi-dcp did not load.");
	const row: Record<string, string> = {};
	for (const [name, args] of Object.entries(RECALLS)) {
		const times: number[] = [];
		let reply = "";
		for (let run = 0; run < 3; run++)
			times.push(await timed(async () => (reply = textOf((await tool.execute("bench", args)).content))));
		row[name] = `${Math.round(median(times))} ms, ${rounded(reply.length / 1000)} KB`;
	}
	await runtime.dispose();
	return row;
}

/** Times our handler alone, on a copy such as Pi gives it, and times making that copy. */
async function measureHook(shape: (step: number) => [string, string], size: number): Promise<object> {
	const runtime = await startPi();
	const { session } = runtime;
	const [handler] = session.resourceLoader.getExtensions().extensions[0]?.handlers.get("context") ?? [];
	if (!handler) throw new Error("pi-dcp did not load.");
	const steps = Math.round(size / (2 + 1 / STEPS_PER_TURN));
	for (let step = 0; step < steps; step++) addStep(session, step, shape(step));

	const before = heapMegabytes();
	const times = { copy: [] as number[], hook: [] as number[] };
	for (let step = steps; step <= steps + REQUESTS; step++) {
		addStep(session, step, shape(step));
		let { messages } = session.sessionManager.buildSessionContext();
		times.copy.push(await timed(() => (messages = structuredClone(messages))));
		times.hook.push(await timed(() => handler({ type: "context", messages }, session.extensionRunner.createContext())));
	}
	const held = heapMegabytes() - before;
	await runtime.dispose();
	return {
		"first request, ms": rounded(times.hook.shift() ?? 0),
		"steady request, ms": rounded(median(times.hook)),
		"Pi's deep copy, ms": rounded(median(times.copy)),
		"memory held, MB": rounded(held),
	};
}

async function measureStart(): Promise<string> {
	const scratch = createScratch();
	useServer(scratch, server);
	const start = (...args: string[]): Promise<number> =>
		timed(() => runPi(scratch, ["--mode", "rpc", "--no-session", ...args]));
	await start("-e", EXTENSION);
	const times = { alone: [] as number[], loaded: [] as number[] };
	for (let run = 0; run < STARTS; run++) {
		times.alone.push(await start());
		times.loaded.push(await start("-e", EXTENSION));
	}
	const [alone, loaded] = [Math.round(median(times.alone)), Math.round(median(times.loaded))];
	return `Pi's warm start: ${alone} ms alone, ${loaded} ms with pi-dcp, which adds ${loaded - alone} ms.`;
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}. Times are medians.`);
console.table({ "recall, 1000 steps": await measureRecall(1000), "recall, 5000 steps": await measureRecall(5000) });
if (process.argv[2] !== "recall") {
	console.log(await measureStart());
	const rows: Record<string, object> = {};
	for (const [name, shape] of Object.entries(SHAPES)) {
		for (const size of [1000, 10_000]) rows[`${size} messages, ${name}`] = await measureHook(shape, size);
	}
	console.table(rows);
}
server.close();
