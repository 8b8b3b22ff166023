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
export function filesAt(path: string): string[] {
	const below = (folder: string): string[] =>
		readdirSync(folder, { withFileTypes: true }).flatMap((item) => {
			const file = join(folder, item.name);
			if (item.isDirectory()) return below(file);
			return (folder === path && item.isFile()) || /\.jsonl(?:\.gz)?$/.test(item.name) ? file : [];
		});
	return statSync(path, { throwIfNoEntry: false })?.isDirectory() ? below(path).sort() : [path];
}

/** Pi's `SessionManager` is not used, since it rewrites old and torn files as it opens them. Throws the reason to skip. */
export function readRecording(path: string): Recording {
	const stats = statSync(path, { throwIfNoEntry: false });
	if (!stats?.isFile()) throw new Error("there is no such file");
	if (stats.size > MOST_BYTES) throw new Error("it is larger than the limit of 256 MB");
	const bytes = readFileSync(path);
	const text = new TextDecoder().decode(
		path.endsWith(".gz") ? gunzipSync(bytes, { maxOutputLength: MOST_BYTES }) : bytes,
	);
	const all = parseSessionEntries(text).filter((entry) => typeof entry?.type === "string");
	const [header] = all;
	if (header?.type !== "session") throw new Error("it is not a Pi session in UTF-8");
	migrateSessionEntries(all);

	const tree = all.filter((entry) => entry.type !== "session");
	const places = new Map(tree.map(({ id }, place) => [id, place]));
	// Where a parent's line is damaged, the entry before it in the file is the best guess.
	const parentOf = ({ id, parentId }: SessionEntry): SessionEntry | undefined =>
		parentId ? tree[places.get(parentId) ?? (places.get(id) ?? 0) - 1] : undefined;
	const branch = new Set<SessionEntry>();
	for (let entry = tree.at(-1); entry && !branch.has(entry); entry = parentOf(entry)) branch.add(entry);
	return { cwd: header.cwd || "/", entries: [...branch].reverse() };
}
