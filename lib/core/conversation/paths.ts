import { resolve, sep } from "node:path";
import type { Args } from "../base/messages.ts";

/** The folders against which paths are resolved. */
export interface Folders {
	readonly cwd: string;
	readonly home: string;
}

/** The path that a tool's arguments name, as it was written. */
export function pathIn(args: Args): string | undefined {
	const path = args.path ?? args.file_path ?? args.filePath ?? args.target_file ?? args.notebook_path ?? args.file;
	return typeof path === "string" && path ? path : undefined;
}

/** Pi 1.11 takes a leading `@` as part of the name, and earlier versions take it off. So a path can mean either. */
export function readingsOf(path: string): string[] {
	return /^@./.test(path) ? [path, path.slice(1)] : [path];
}

export function resolvePath(path: string, { cwd, home }: Folders): string {
	const expanded = path.replace(/^~(?=$|[\\/])/, () => home);
	return resolve(cwd, expanded);
}

/** Relative to the project, where it lies inside. */
export function shortPath(path: string, { cwd }: Folders): string {
	return path.startsWith(cwd + sep) ? path.slice(cwd.length + 1) : path;
}
