import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, matchesKey, Text, TruncatedText, type TUI } from "@earendil-works/pi-tui";
import type { Page } from "./page.ts";

export interface Screen {
	readonly tui: TUI;
	readonly theme: Theme;
	readonly close: () => void;
}

/** The frame's four lines, and Pi's footer below it. */
const RESERVED_ROWS = 8;
const CLOSING_KEYS = ["escape", "q", "ctrl+c", "enter"] as const;

export function bodyRows({ tui }: Screen): number {
	return Math.max(4, tui.terminal.rows - RESERVED_ROWS);
}

export function frame({ theme }: Screen, width: number, title: string, body: string[], hint: string): string[] {
	const rule = theme.fg("border", "─".repeat(width));
	const line = (text: string): string[] => new TruncatedText(text, 1, 0).render(width);
	return [rule, ...line(theme.fg("accent", theme.bold(title))), ...body, ...line(theme.fg("dim", hint)), rule];
}

/** Shows a page, and scrolls it where the terminal is too low. */
export function panel(page: Page, screen: Screen): Component {
	let top = 0;
	let laidOut: { width: number; lines: readonly string[] } | undefined;
	return {
		render(width) {
			if (laidOut?.width !== width) {
				const text = page.lines(width - 2, (color, part) => screen.theme.fg(color, part)).join("\n");
				laidOut = { width, lines: new Text(text, 1, 0).render(width) };
			}
			const { lines } = laidOut;
			const rows = bodyRows(screen);
			top = Math.max(0, Math.min(top, lines.length - rows));
			const more = lines.length > rows ? `↑↓ ${top + 1}-${top + rows} of ${lines.length} · ` : "";
			return frame(screen, width, page.title, lines.slice(top, top + rows), `${more}esc close`);
		},
		handleInput(key) {
			if (CLOSING_KEYS.some((one) => matchesKey(key, one))) return screen.close();
			if (matchesKey(key, "up")) top--;
			if (matchesKey(key, "down")) top++;
			if (matchesKey(key, "pageUp")) top -= bodyRows(screen);
			if (matchesKey(key, "pageDown") || matchesKey(key, "space")) top += bodyRows(screen);
			screen.tui.requestRender();
		},
		invalidate() {
			laidOut = undefined;
		},
	};
}
