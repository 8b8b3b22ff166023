import assert from "node:assert/strict";
import { chmodSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { withLock } from "../../lib/disk/lock.ts";
import { writeWhole } from "../../lib/disk/whole-file.ts";
import { createScratch, writeFiles } from "../../scripts/stage/scratch.ts";
import { start } from "../support/pi.ts";
import { fillDisk } from "./full-disk.ts";

const DEAD = 2 ** 22 + 1;
const filesIn = (dir) =>
	readdirSync(dir, { recursive: true, withFileTypes: true }).flatMap((one) => (one.isFile() ? one.name : []));

test("a first run on a full disk leaves no file, and the next run writes them", async (t) => {
	const free = fillDisk(t, "writeFileSync", (path) => path.includes("/.pi-dcp/"));
	const pi = await start(t);
	assert.deepEqual(filesIn(join(pi.home, ".pi-dcp")), []);
	assert.match(pi.warnings().join(), /config\.json was not written: ENOSPC/);
	free();
	await pi.restart();
	assert.equal(JSON.parse(pi.homeFile("config.json")).enabled, true);
	assert.equal(pi.warnings().length, 1);
});

test("a full disk leaves an older file as it was, and no claim of a lock", (t) => {
	const { cwd } = createScratch();
	writeFiles(cwd, { "chart.svg": "old" });
	fillDisk(t, "writeFileSync", (path) => path.startsWith(cwd));
	assert.throws(() => writeWhole(join(cwd, "chart.svg"), "new chart"), /chart\.svg was not written/);
	assert.throws(() => withLock(join(cwd, "lock"), assert.fail), /ENOSPC/);
	assert.deepEqual([readdirSync(cwd), readFileSync(join(cwd, "chart.svg"), "utf8")], [["chart.svg"], "old"]);
});

test("the drafts of killed processes are cleared, and nothing else is", (t) => {
	const { cwd } = createScratch();
	const [live, reused] = ["live", "reused"].map((name) => `.pi-dcp-draft-${process.pid}-${name}`);
	const dead = { [`.pi-dcp-draft-${DEAD}-file`]: "", [`.pi-dcp-draft-${DEAD}-claim/holder`]: "" };
	writeFiles(cwd, { ...dead, [live]: "", [reused]: "", [`notes.${DEAD}.tmp`]: "" });
	utimesSync(join(cwd, reused), 0, 0);
	t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
	writeWhole(join(cwd, "new"), "");
	assert.deepEqual(readdirSync(cwd).sort(), [live, "new", `notes.${DEAD}.tmp`]);
});

test("/dcp set keeps a file's mode, and refuses a read-only file or one that would pass the size limit", async (t) => {
	const pi = await start(t, { config: "{}" });
	const path = join(pi.home, ".pi-dcp/config.json");
	chmodSync(path, 0o444);
	assert.match(await pi.dcp("set debug true"), /config\.json was not written: it is read-only/);
	assert.deepEqual([pi.homeFile("config.json"), statSync(path).mode & 0o777], ["{}", 0o444]);
	chmodSync(path, 0o666);
	assert.match(await pi.dcp(`set disabledModels ${"ü".repeat(2 ** 19)}`), /not written: .* limit of 1 MB/);
	assert.equal(pi.homeFile("config.json"), "{}");
	await pi.dcp("set debug true");
	assert.deepEqual([pi.homeFile("config.json"), statSync(path).mode & 0o777], ['{ "debug": true}', 0o666]);
});
