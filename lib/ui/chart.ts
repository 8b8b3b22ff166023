import { counted, short } from "../core/base/text.ts";
import type { Point } from "../core/cost/savings.ts";
import type { Paint } from "./page.ts";

const ROWS = 6;
const EIGHTHS = " ▁▂▃▄▅▆▇█";

export function peakOf(points: readonly Point[]): number {
	return points.reduce((peak, { sent, unpruned }) => Math.max(peak, sent, unpruned), 1);
}

/** Context size over requests. The two series differ in glyph as well as in colour. */
export function chart(points: readonly Point[], width: number, paint: Paint): string[] {
	if (points.length < 2) return [];
	const peak = peakOf(points);
	const axis = short(peak).length;
	const count = Math.max(2, Math.min(width - axis - 2, 120));
	const indexAt = (column: number): number => Math.round((column * (points.length - 1)) / (count - 1));
	const columns = Array.from({ length: count }, (_, column) => points[indexAt(column)]);
	const rows = Array.from({ length: ROWS }, (_, row) => {
		const filled = (tokens = 0): number =>
			Math.round(8 * Math.min(1, Math.max(0, (ROWS * tokens) / peak - (ROWS - 1 - row))));
		const cells = columns.map((point) => {
			const sent = filled(point?.sent);
			if (filled(point?.unpruned) < Math.max(4, sent + 2)) return EIGHTHS[sent];
			// A request never shows as nothing.
			return sent >= 4 || row === ROWS - 1 ? "█" : "░";
		});
		const tick = row === 0 ? short(peak) : row === ROWS - 1 ? "0" : "";
		const painted = (run: string): string => paint(run.startsWith("░") ? "dim" : "accent", run);
		const bars = cells.join("").trimEnd();
		return paint("dim", `${tick.padStart(axis)} │`) + bars.replace(/░+|[^░ ]+/g, painted);
	});
	const legend = `${paint("accent", "█")} tokens sent  ${paint("dim", "░")} Pi alone`;
	return [...rows, `${legend}  ${paint("dim", `over ${counted(points.length, "request")}`)}`];
}
