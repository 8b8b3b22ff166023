// A page is written once, and shown both as a panel and as plain text.
import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { printable } from "../core/base/text.ts";

export type Paint = (color: ThemeColor, text: string) => string;

export interface Page {
	readonly title: string;
	/** Lines that are wider than `width` get wrapped in a panel. Foreign text must have been made `printable`. */
	readonly lines: (width: number, paint: Paint) => string[];
}

export const PLAIN_WIDTH = 80;
const NAME_WIDTH = 11;

export function plainText({ title, lines }: Page): string {
	return [title, ...lines(PLAIN_WIDTH, (_color, text) => text)].join("\n");
}

export function clip(text: string, width: number): string {
	// Truncating adds a colour reset, which plain text must not have.
	return visibleWidth(text) <= width ? text : truncateToWidth(printable(text), width, "…").replaceAll("\x1b[0m", "");
}

/** A name and its value. One with no value is left out. */
export type Fact = [name: string, value: string | null | false];

/** Each value wraps under itself. */
export function facts(all: readonly Fact[], width: number, paint: Paint, nameWidth = NAME_WIDTH): string[] {
	return all.flatMap(([name, value]) => {
		const lines = value ? wrapTextWithAnsi(value, Math.max(10, width - nameWidth)) : [];
		return lines.map((line, index) => paint("muted", (index === 0 ? name : "").padEnd(nameWidth)) + line);
	});
}

/** The first row is the heading. The first column is text and gives way when room is short; the rest align right. */
export function table(rows: readonly string[][], width: number, paint: Paint): string[] {
	const widths = (rows[0] ?? []).map((_, column) =>
		rows.reduce((most, row) => Math.max(most, visibleWidth(row[column] ?? "")), 0),
	);
	const first = Math.min(widths[0] ?? 0, Math.max(8, width - widths.slice(1).reduce((sum, one) => sum + one + 2, 0)));
	return rows.map(([name = "", ...cells], index) => {
		const shown = clip(name, first);
		const padded = cells.map((cell, at) => cell.padStart(widths[at + 1] ?? 0));
		const line = [shown + " ".repeat(first - visibleWidth(shown)), ...padded].join("  ").trimEnd();
		return index === 0 ? paint("muted", line) : line;
	});
}
