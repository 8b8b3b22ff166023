import { counted, oneLine, short } from "../core/base/text.ts";
import type { Point } from "../core/cost/savings.ts";
import type { Comparison } from "../core/reports/comparison.ts";
import { peakOf } from "./chart.ts";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [760, 320, 60, 740, 70, 280];

const escaped = (text: string): string => oneLine(text, 90).replace(/[<>&"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Context size over requests, with and without pi-dcp. */
export function svgChart({ name, model, history, billRatio }: Comparison): string {
	const peak = peakOf(history);
	const y = (tokens: number): number => Math.round(BOTTOM - ((BOTTOM - TOP) * tokens) / peak);
	const x = (index: number): number => Math.round(LEFT + ((RIGHT - LEFT) * index) / Math.max(1, history.length - 1));
	const area = (series: keyof Point, fill: string): string => {
		const points = history.map((point, index) => `${x(index)},${y(point[series])}`);
		return `<polygon fill="${fill}" points="${LEFT},${BOTTOM} ${points.join(" ")} ${x(history.length - 1)},${BOTTOM}"/>`;
	};
	const text = (left: number, top: number, words: string, more = ""): string =>
		`<text x="${left}" y="${top}"${more}>${escaped(words)}</text>`;
	const key = (left: number, fill: string, words: string): string =>
		`<rect x="${left}" y="${BOTTOM + 14}" width="12" height="12" fill="${fill}"/>${text(left + 18, BOTTOM + 25, words)}`;
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13" fill="#24292f">`,
		`<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
		text(LEFT, 26, `Tokens in each request: ${name}`, ' font-size="16" font-weight="bold"'),
		text(LEFT, 48, `Estimated input cost is ${billRatio.toFixed(2)} of Pi alone, for ${model}`),
		area("unpruned", "#d0d7de"),
		area("sent", "#0969da"),
		...[0, peak / 2, peak].map((tokens) => text(LEFT - 8, y(tokens) + 4, short(tokens), ' text-anchor="end"')),
		key(LEFT, "#d0d7de", "Pi alone"),
		key(LEFT + 100, "#0969da", "with pi-dcp"),
		text(RIGHT, BOTTOM + 25, counted(history.length, "request"), ' text-anchor="end"'),
		"</svg>\n",
	].join("\n");
}
