// Each of our files is made as a draft beside its place and then renamed, so that it is there whole or not at all.
import { randomUUID } from "node:crypto";
import {
	accessSync,
	chmodSync,
	constants,
	lstatSync,
	readdirSync,
	realpathSync,
	renameSync,
	rmSync,
	statSync,
	writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, messageOf, oneLine } from "../core/base/text.ts";

const DRAFT = /^\.pi-dcp-draft-(\d+-[\w-]+)$/;
/** A draft or a lock lasts about a millisecond. One this old belongs to a process id that has been reused. */
const ABANDONED_MS = 30_000;

/** Whether nobody works on `path` any more. `owner` begins with the id of the process that made it. */
export function isAbandoned(path: string, owner: string): boolean {
	try {
		process.kill(Number.parseInt(owner, 10), 0);
	} catch (error) {
		if (codeOf(error) !== "EPERM") return true;
	}
	const stats = statSync(path, { throwIfNoEntry: false });
	return stats !== undefined && Date.now() - stats.mtimeMs > ABANDONED_MS;
}

/** Removes the drafts that killed processes left in a folder. */
export function clearDrafts(dir: string): void {
	for (const name of readdirSync(dir)) {
		const owner = DRAFT.exec(name)?.[1];
		if (owner && isAbandoned(join(dir, name), owner)) rmSync(join(dir, name), { recursive: true, force: true });
	}
}

/** Gives `use` an unused path beside `target`, and removes whatever is still there afterwards. */
export function withDraft<Result>(target: string, use: (draft: string) => Result): Result {
	clearDrafts(dirname(target));
	const draft = join(dirname(target), `.pi-dcp-draft-${process.pid}-${randomUUID()}`);
	try {
		return use(draft);
	} finally {
		rmSync(draft, { recursive: true, force: true });
	}
}

/** A rename would replace even a read-only file. For root, only the mode tells. */
function modeOfWritable(path: string): number {
	const stats = statSync(path);
	if (!stats.isFile()) throw new Error("it is not a file");
	if (!(stats.mode & constants.S_IWUSR)) throw new Error("it is read-only");
	accessSync(path, constants.W_OK);
	return stats.mode;
}

/** A file keeps its mode, and a link, as into a repository of dotfiles, stays a link. A failure changes nothing. */
export function writeWhole(path: string, content: string | Uint8Array): void {
	try {
		const exists = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
		const target = exists ? realpathSync(path) : path;
		const mode = exists ? modeOfWritable(target) : undefined;
		withDraft(target, (draft) => {
			writeFileSync(draft, content, { mode });
			// The umask may have taken some of the mode away.
			if (mode !== undefined) chmodSync(draft, mode);
			renameSync(draft, target);
		});
	} catch (error) {
		throw new Error(`${oneLine(path, 500)} was not written: ${messageOf(error)}`, { cause: error });
	}
}
