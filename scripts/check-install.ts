// `npm run check-install`: installs pi-dcp in each way that users do, in scratch homes, and checks that it works there.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { anthropic } from "./stage/anthropic.ts";
import { createScratch, ROOT, runPi, type Scratch, useServer } from "./stage/scratch.ts";
import { startServer } from "./stage/server.ts";
import { prepareTour, TOUR_PROMPTS } from "./stage/tour.ts";

const shelf = createScratch().cwd;
const repository = join(shelf, "owner/pi-dcp");
const run = (cwd: string, command: string, ...args: string[]): string =>
	execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

/** The working tree as a repository of its own, without the development packages. */
function publishLocally(): void {
	for (const file of run(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard").split("\n")) {
		if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
	}
	run(repository, "git", "init");
	run(repository, "git", "add", ".");
	const author = ["-c", "user.name=check", "-c", "user.email=check@localhost"];
	run(repository, "git", ...author, "commit", "--no-gpg-sign", "-m", "All");
}

async function freePort(): Promise<number> {
	const server = createServer().listen(0, "127.0.0.1");
	await once(server, "listening");
	const { port } = server.address() as AddressInfo;
	await once(server.close(), "close");
	return port;
}

async function pi(scratch: Scratch, ...args: string[]): Promise<string> {
	const { stdout, stderr, failed } = await runPi(scratch, args);
	assert.ok(!failed && !stderr.includes("pi-dcp:"), `pi ${args.join(" ")}: ${stderr}`);
	return stdout;
}

/** `install` returns the way to remove it again. */
async function check(name: string, install: (scratch: Scratch) => Promise<() => unknown>): Promise<void> {
	const scratch = createScratch();
	// We depend on nothing that Pi does not supply, so no install may need a registry.
	scratch.env.npm_config_offline = "true";
	const server = await startServer(anthropic, prepareTour(scratch));
	const lastSent = (): string =>
		server.requests
			.at(-1)
			?.blocks.map(({ text }) => text)
			.join("\n") ?? "";
	useServer(scratch, server);
	const remove = await install(scratch);
	await pi(scratch, "-p", ...TOUR_PROMPTS);
	assert.match(lastSent(), /\[pi-dcp digest of your steps/);
	assert.match(lastSent(), /\[pi-dcp digest of the conversation/);
	assert.ok(server.requests.some(({ blocks }) => blocks.at(-1)?.text.startsWith("Compression #1 replaced")));
	assert.ok(JSON.parse(await pi(scratch, "-p", "/dcp replay --json")).total.billRatio < 1);

	await remove();
	await pi(scratch, "--continue", "-p", "Are you still there?");
	const results = server.requests.at(-1)?.blocks.filter(({ kind }) => kind === "result") ?? [];
	assert.ok(results.length > 20 && results.every(({ text }) => !/^\[(?:pruned by )?pi-dcp|\[r\d+\]$/.test(text)));
	server.close();
	console.log(`ok: ${name}`);
}

const withPiInstall = (source: string) => async (scratch: Scratch) => {
	await pi(scratch, "install", source);
	return () => pi(scratch, "remove", source);
};

publishLocally();
const port = await freePort();
// Started without the `git` wrapper, which would not pass on the signal that ends it.
const daemonPath = join(run(ROOT, "git", "--exec-path"), "git-daemon");
const daemon = spawn(daemonPath, ["--export-all", "--listen=127.0.0.1", `--port=${port}`, `--base-path=${shelf}`], {
	stdio: "ignore",
});
process.on("exit", () => daemon.kill());
daemon.unref();

run(repository, "npm", "pack", "--pack-destination", shelf);
const tarball = join(shelf, readdirSync(shelf).find((name) => name.endsWith(".tgz")) ?? "");
await check("an npm tarball", withPiInstall(`npm:pi-dcp@file:${tarball}`));
await check("a git URL", withPiInstall(`git:git://127.0.0.1:${port}/owner/pi-dcp`));
await check("a local path", withPiInstall(repository));
await check("a bare clone", async ({ agentDir }) => {
	const clone = join(agentDir, "extensions/pi-dcp");
	run(agentDir, "git", "clone", repository, clone);
	return () => rmSync(clone, { recursive: true });
});
