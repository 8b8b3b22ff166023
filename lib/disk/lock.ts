// A lock between processes that survives its holder being killed. It is a folder with one file, named for the holder.
// A folder can be renamed into place only where no other holder's is, and a dead holder's file can be removed by name
// without any risk of removing a newer lock.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "./config-files.ts";

/** The lock is held for about a millisecond. One this old belongs to a process id that has been reused. */
const ABANDONED_MS = 30_000;
/** What a race with another process looks like, on any platform. */
const CONTENDED = ["ENOTEMPTY", "EEXIST", "ENOENT", "EPERM"];

function attempt(action: () => void): boolean {
	try {
		action();
		return true;
	} catch (error) {
		if (CONTENDED.includes(codeOf(error) ?? "")) return false;
		throw error;
	}
}

function isDead(lock: string, holder: string): boolean {
	try {
		process.kill(Number.parseInt(holder, 10), 0);
	} catch (error) {
		if (codeOf(error) !== "EPERM") return true;
	}
	return Date.now() - statSync(join(lock, holder)).mtimeMs > ABANDONED_MS;
}

function release(lock: string, holder: string): void {
	rmSync(join(lock, holder), { force: true });
	attempt(() => rmdirSync(lock));
}

/** Runs `work` under the lock if that is free now, and says whether it did. */
export function withLock(lock: string, work: () => void): boolean {
	const holder = `${process.pid}-${randomUUID()}`;
	const claim = `${lock}.${holder}`;
	mkdirSync(claim, { recursive: true });
	try {
		writeFileSync(join(claim, holder), "");
		if (!attempt(() => renameSync(claim, lock))) {
			attempt(() => {
				for (const other of readdirSync(lock)) if (isDead(lock, other)) rmSync(join(lock, other), { force: true });
				rmdirSync(lock);
			});
			return false;
		}
	} finally {
		rmSync(claim, { recursive: true, force: true });
	}
	try {
		work();
	} finally {
		release(lock, holder);
	}
	return true;
}
