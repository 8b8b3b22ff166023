// A home and a project that exist only for one run of Pi.
import { type ChildProcess, execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { PRICES, type Server } from "./server.ts";

export const ROOT = join(import.meta.dirname, "../..");
export const EXTENSION = join(ROOT, "index.ts");
export const PI_CLI = join(ROOT, "node_modules/.bin/pi");

export interface Scratch {
	readonly home: string;
	readonly cwd: string;
	readonly agentDir: string;
	readonly env: Record<string, string | undefined>;
}

export interface Finished {
	readonly stdout: string;
	readonly stderr: string;
	readonly failed: boolean;
}

const made: string[] = [];
process.on("exit", () => {
	for (const home of made) rmSync(home, { recursive: true, force: true });
});

export function createScratch(parent = tmpdir()): Scratch {
	const home = realpathSync(mkdtempSync(join(parent, "pi-dcp-")));
	const [cwd, agentDir] = [join(home, "project"), join(home, ".pi/agent")];
	made.push(home);
	for (const dir of [cwd, agentDir]) mkdirSync(dir, { recursive: true });
	return {
		home,
		cwd,
		agentDir,
		env: { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: agentDir, PI_OFFLINE: "1" },
	};
}

export function writeFiles(dir: string, files: Record<string, string | Uint8Array>): void {
	for (const [name, content] of Object.entries(files)) {
		mkdirSync(dirname(join(dir, name)), { recursive: true });
		writeFileSync(join(dir, name), content);
	}
}

/** Names the server as the provider `stage`. The first of `models` is Pi's default. */
export function useServer(
	{ agentDir }: Scratch,
	{ url, wire }: Server,
	models: { id?: string }[] = [{}],
	settings: object = {},
): void {
	const cost = wire.cache === "marked" ? PRICES : { ...PRICES, cacheWrite: 0 };
	const usual = { id: "scripted", input: ["text", "image"], contextWindow: 200_000, maxTokens: 16_000, cost };
	const declared = models.map((model) => ({ ...usual, ...model }));
	const defaults = {
		defaultProvider: "stage",
		defaultModel: declared[0]?.id,
		cacheWarming: "off",
		retry: { enabled: false },
	};
	writeFiles(agentDir, {
		"models.json": JSON.stringify({
			providers: { stage: { baseUrl: url, api: wire.api, apiKey: "none", models: declared } },
		}),
		"settings.json": JSON.stringify({ ...defaults, ...settings }),
	});
}

/** Runs the `pi` command to its end. */
export function runPi({ cwd, env }: Scratch, args: string[]): Promise<Finished> & { child: ChildProcess } {
	const { promise, resolve } = Promise.withResolvers<Finished>();
	const child = execFile(process.execPath, [PI_CLI, ...args], { cwd, env, maxBuffer: 1e8 }, (error, stdout, stderr) =>
		resolve({ stdout, stderr, failed: error !== null }),
	);
	child.stdin?.end();
	return Object.assign(promise, { child });
}
