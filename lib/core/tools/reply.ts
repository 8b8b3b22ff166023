// What one reply of `recall` may hold.
import type { Content } from "../base/messages.ts";

export interface Recalled {
	readonly content: Content;
	readonly headline: string;
}

/** Pi's limits for a tool's output are 2,000 lines and 50 KB. Some of each is left for our notices. */
export const MOST_LINES = 1990;
export const MOST_BYTES = 49_000;

/** As many of `rows` as the limits allow. Each is one line. */
export function page<Row extends { text: string }>(rows: readonly Row[], limit: number): Row[] {
	let bytes = 0;
	const wanted = rows.slice(0, Math.min(limit, MOST_LINES));
	for (const [at, { text }] of wanted.entries()) {
		bytes += Buffer.byteLength(text);
		if (bytes > MOST_BYTES) return wanted.slice(0, at);
	}
	return wanted;
}
