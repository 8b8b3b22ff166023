import { resolve, sep } from "node:path";
import type { Args } from "../base/messages.ts";

export interface Place {
	readonly cwd: string;
	readonly home: string;
}

/** The path that a tool's arguments name, as it was written. */
export function pathIn(args: Args): string | undefined {
	const path = args.path ?? args.file_path ?? args.filePath ?? args.target_file ?? args.notebook_path ?? args.file;
	return typeof path === "string" && path ? path : undefined;
}

/** Resolves a path as Pi's file tools do. */
export function resolvePath(path: string, { cwd, home }: Place): string {
	const expanded = path.replace(/^@/, "").replace(/^~(?=$|[\\/])/, () => home);
	return resolve(cwd, expanded);
}

/** Relative to the project, where it lies inside. */
export function shortPath(path: string, { cwd }: Place): string {
	return path.startsWith(cwd + sep) ? path.slice(cwd.length + 1) : path;
}
