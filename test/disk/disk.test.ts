import assert from "node:assert/strict";
import { existsSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writeFiles } from "../../scripts/stage/scratch.ts";
import { sizedTest } from "../support/long.ts";
import { GONE, stage, start } from "../support/pi.ts";
import { bash, bulk, compress, FILES, idle, read, SUMMARY } from "../support/steps.ts";

const WORK = [read("a.ts"), read("a.ts"), ...idle()];
const COUNTERS = {
	sessionsTouched: 7,
	dedupPruned: 40,
	errorInputsPurged: 2,
	compressionsApplied: 3,
	tokensSaved: 9000,
};
const statsOf = (pi) => JSON.parse(pi.homeFile("stats.json"));

test("the original's totals carry on", async (t) => {
	const pi = await start(t, {
		home: { "stats.json": JSON.stringify({ ...COUNTERS, firstSeen: 5, lastUpdated: 6, theirs: "kept" }) },
	});
	await pi.pruned(bash(`exit 1 # ${"x".repeat(900)}`), read("b.ts"), WORK, compress("r2", "r2"), idle());
	const stats = statsOf(pi);
	assert.deepEqual(
		Object.keys(COUNTERS)
			.slice(0, 4)
			.map((key) => stats[key]),
		[8, 41, 3, 4],
	);
	assert.ok(stats.tokensSaved > 13_000 && stats.tokensSaved < 14_500 && stats.lastUpdated > 6);
	assert.deepEqual([stats.firstSeen, stats.theirs, pi.warnings()], [5, "kept", []]);
});

for (const [what, text, dedupPruned] of [
	["torn", JSON.stringify(COUNTERS).slice(0, 50), 41],
	["holding strings", JSON.stringify({ ...COUNTERS, dedupPruned: "40", tokensSaved: "many" }), 41],
	["no object", "null", 1],
]) {
	test(`a stats file that is ${what} is set aside, and what can be read of it carries on`, async (t) => {
		const pi = await start(t, { home: { "stats.json": text } });
		await pi.pruned(WORK);
		const aside = readdirSync(join(pi.home, ".pi-dcp")).filter((name) => name.includes("damaged"));
		assert.deepEqual(aside.map(pi.homeFile), [text]);
		assert.equal(statsOf(pi).dedupPruned, dedupPruned);
		assert.equal(pi.warnings().length, 1);
	});
}

// Permissions do not stop root, so a file in the folder's place stands for a home that cannot be written.
const HOMES = {
	"cannot be written": ({ home }) => writeFileSync(join(home, ".pi-dcp"), ""),
	"is not set": ({ env }) => Object.assign(env, { HOME: "" }),
	...(existsSync("/dev/full") && {
		"is full": ({ home }) => {
			writeFiles(home, { ".pi-dcp/config.json": '{"debug": true}' });
			for (const name of ["stats.json.tmp", "dcp.log"]) symlinkSync("/dev/full", join(home, ".pi-dcp", name));
		},
	}),
};
for (const [what, spoil] of Object.entries(HOMES)) {
	test(`when home ${what}, pruning goes on and nothing is written into the project`, async (t) => {
		const pi = await stage(t);
		spoil(pi);
		pi.steps.push(...bulk(), ...idle(25));
		const { stdout, stderr } = await pi.print("Go on.");
		assert.equal(stdout, "Done.\n");
		assert.match(pi.last.result(1), GONE);
		assert.equal(stderr.match(/pi-dcp: /g)?.length, what === "is not set" ? undefined : 1);
		assert.deepEqual(readdirSync(pi.cwd).sort(), Object.keys(FILES).sort());
	});
}

test("the log is written only with debug, holds no message content, and is capped", async (t) => {
	const quiet = await start(t);
	await quiet.pruned(WORK);
	assert.ok(!existsSync(join(quiet.home, ".pi-dcp/dcp.log")));
	const pi = await start(t, { config: { debug: true }, home: { "dcp.log": "\n".repeat(600_000) } });
	await pi.pruned(read("b.ts"), WORK, compress("r1", "r1"));
	const log = pi.homeFile("dcp.log");
	assert.match(log, /"event":"batch"/);
	assert.ok(log.length < 10_000);
	for (const content of ["a.ts", "line 1", "survey", SUMMARY, "Go on", pi.cwd])
		assert.ok(!log.includes(content), content);
});

sizedTest(
	"processes in lockstep lose no count, and one that is killed resumes with its decisions",
	{ quick: 3, full: 8 },
	async (t, processes) => {
		const ROUNDS = 6;
		const config = { timing: { mode: "immediate" }, turnProtection: { enabled: false } };
		const all = await Promise.all(Array.from({ length: processes }, () => stage(t, { config })));
		const [victim] = all;
		const gates = Array.from({ length: ROUNDS }, () => ({ waiting: 0, ...Promise.withResolvers() }));
		const runs = all.map((pi) => {
			pi.env.HOME = victim.home;
			const step = (gate, round) => async () => {
				if (++gate.waiting === (round <= 3 ? processes : processes - 1)) gate.resolve();
				await gate.promise;
				if (pi === victim && round === 3) runs[0].child.kill("SIGKILL");
				return read("a.ts");
			};
			pi.steps.push(...gates.slice(0, pi === victim ? 4 : ROUNDS).map(step));
			return pi.print("Go on.");
		});
		const finished = await Promise.all(runs);
		assert.deepEqual(
			finished.map(({ failed }) => failed),
			[true, ...Array(processes - 1).fill(false)],
		);
		const ofVictim = statsOf(victim).dedupPruned - (processes - 1) * (ROUNDS - 1);
		assert.ok(ofVictim >= 0 && ofVictim <= 2, `${ofVictim} counts beyond the survivors'`);
		const stubs = victim.last.results.slice(0, 2);
		writeFiles(victim.home, { ".pi-dcp/config.json": '{"strategies":{"deduplication":{"enabled":false}}}' });
		await victim.print("Go on.", "--continue");
		assert.match(stubs[1], /duplicate/);
		assert.deepEqual(victim.last.results.slice(0, 2), stubs);
	},
);

test("a lock left by a dead process is taken over", async (t) => {
	const pi = await start(t, { home: { [`stats.lock/${2 ** 22 + 1}-dead`]: "" } });
	await pi.pruned(WORK);
	assert.equal(statsOf(pi).dedupPruned, 1);
});

test("a living process keeps its lock, until that is so old that the id must have been reused", async (t) => {
	const holder = `stats.lock/${process.pid}-other`;
	const pi = await start(t, { home: { [holder]: "" } });
	await pi.pruned(WORK);
	assert.ok(!existsSync(join(pi.home, ".pi-dcp/stats.json")));
	const anHourAgo = new Date(Date.now() - 3_600_000);
	utimesSync(join(pi.home, ".pi-dcp", holder), anHourAgo, anHourAgo);
	await pi.turn(idle(1));
	assert.equal(statsOf(pi).dedupPruned, 1);
});
