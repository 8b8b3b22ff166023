import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { migrateSessionEntries, parseSessionEntries, type SessionEntry } from "@earendil-works/pi-coding-agent";

export interface Recording {
	readonly cwd: string;
	/** The branch that the session ended on. */
	readonly entries: SessionEntry[];
}

const MOST_BYTES = 256 * 1024 * 1024;

/** A folder stands for the files in it, and for the session files in the folders below. Links to folders are not followed. */
export function filesAt(paths: readonly string[]): string[] {
	const below = (folder: string, isNamed = false): string[] =>
		readdirSync(folder, { withFileTypes: true }).flatMap((item) => {
			if (item.isDirectory()) return below(join(folder, item.name));
			return (isNamed && item.isFile()) || /\.jsonl(?:\.gz)?$/.test(item.name) ? join(folder, item.name) : [];
		});
	const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
	return [...new Set(paths.flatMap((path) => (isFolder(path) ? below(path, true).sort() : path)))];
}

/** Pi's `SessionManager` is not used, since it rewrites old and torn files as it opens them. Throws the reason to skip. */
export function readRecording(path: string): Recording {
	const stats = statSync(path, { throwIfNoEntry: false });
	if (!stats?.isFile()) throw new Error("there is no such file");
	if (stats.size > MOST_BYTES) throw new Error("it is larger than the limit of 256 MB");
	const bytes = readFileSync(path);
	const plain = path.endsWith(".gz") ? gunzipSync(bytes, { maxOutputLength: MOST_BYTES }) : bytes;
	const all = parseSessionEntries(new TextDecoder().decode(plain)).filter((entry) => typeof entry?.type === "string");
	const [header] = all;
	if (header?.type !== "session") throw new Error("it is not a Pi session in UTF-8");
	migrateSessionEntries(all);

	const tree = all.filter((entry) => entry.type !== "session");
	const indexOf = new Map(tree.map(({ id }, index) => [id, index]));
	// Where a parent's line is damaged, the entry before it in the file is the best guess.
	const parentOf = ({ id, parentId }: SessionEntry): SessionEntry | undefined =>
		parentId ? tree[indexOf.get(parentId) ?? (indexOf.get(id) ?? 0) - 1] : undefined;
	const branch = new Set<SessionEntry>();
	for (let entry = tree.at(-1); entry && !branch.has(entry); entry = parentOf(entry)) branch.add(entry);
	return { cwd: header.cwd || "/", entries: [...branch].reverse() };
}
