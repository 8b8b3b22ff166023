// A lock between processes that survives its holder being killed. It is a folder with one file, named for the holder.
// A folder can be renamed into place only where no other holder's is, and a dead holder's file can be removed by name
// without any risk of removing a newer lock.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../core/base/text.ts";
import { isAbandoned, withDraft } from "./whole-file.ts";

/** What a race with another process looks like, on any platform. */
const CONTENDED = ["ENOTEMPTY", "EEXIST", "ENOENT", "EPERM"];

/** Says whether `action` was done. It was not if another process came first; any other failure throws. */
function attempt(action: () => void): boolean {
	try {
		action();
		return true;
	} catch (error) {
		if (CONTENDED.includes(codeOf(error) ?? "")) return false;
		throw error;
	}
}

function release(lock: string, holder: string): void {
	rmSync(join(lock, holder), { force: true });
	attempt(() => rmdirSync(lock));
}

/** Takes the lock if it is free. One that was abandoned is cleared for the next try. */
function take(lock: string, holder: string): boolean {
	mkdirSync(dirname(lock), { recursive: true });
	const isTaken = withDraft(lock, (claim) => {
		mkdirSync(claim);
		writeFileSync(join(claim, holder), "");
		return attempt(() => renameSync(claim, lock));
	});
	if (isTaken) return true;
	attempt(() => {
		for (const other of readdirSync(lock)) {
			if (isAbandoned(join(lock, other), other)) rmSync(join(lock, other), { force: true });
		}
		rmdirSync(lock);
	});
	return false;
}

/** Runs `work` under the lock if that is free now, and says whether it did. */
export function withLock(lock: string, work: () => void): boolean {
	const holder = `${process.pid}-${randomUUID()}`;
	if (!take(lock, holder)) return false;
	try {
		work();
	} finally {
		release(lock, holder);
	}
	return true;
}
