import { oneLine } from "../base/text.ts";

/** Something in one of the user's files that cannot be used. */
export interface Problem {
	readonly kind: "unreadable file" | "repeated key" | "bad key" | "bad value" | "floor above ceiling" | "too many";
	readonly file: string;
	/** What is wrong, as a sentence that follows the file's name. */
	readonly cause: string;
	/** What is done about it, as a sentence. */
	readonly outcome?: string;
	/** The user may have meant to protect something, so no new decision is made until the file is mended. */
	readonly pauses?: boolean;
	/** The setting that a bad value was meant for, written with dots. */
	readonly key?: string;
}

export function problemText({ file, cause, outcome }: Problem): string {
	return `${oneLine(file, 500)}: ${cause}${outcome ? ` ${outcome}` : ""}`;
}

export function projectLine({ path, ignored }: { path: string; ignored: readonly string[] }): string {
	const inForce = `${oneLine(path, 500)} is in force`;
	if (ignored.length === 0) return `${inForce}.`;
	return `${inForce}, except for what only your own config may change: ${ignored.join(", ")}.`;
}
