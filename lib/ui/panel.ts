import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, getKeybindings, matchesKey, Text, TruncatedText, type TUI } from "@earendil-works/pi-tui";
import type { Page } from "./page.ts";

export interface Screen {
	readonly tui: TUI;
	readonly theme: Theme;
	readonly close: () => void;
}

/** The frame's four lines, and Pi's footer below it. */
const RESERVED_ROWS = 8;

type Action = "up" | "down" | "pageUp" | "pageDown" | "confirm" | "cancel";
const ACTIONS: Action[] = ["up", "down", "pageUp", "pageDown", "confirm", "cancel"];

/** What a key does in Pi's own lists, by the user's key bindings. */
export function actionOf(key: string): Action | undefined {
	return ACTIONS.find((action) => getKeybindings().matches(key, `tui.select.${action}`));
}

/** The name of the first key that the user has for an action. */
export function keyFor(action: Action): string {
	return getKeybindings().getKeys(`tui.select.${action}`)[0] ?? "no key to";
}

export function bodyRows({ tui }: Screen): number {
	return Math.max(4, tui.terminal.rows - RESERVED_ROWS);
}

export function frame({ theme }: Screen, width: number, title: string, body: string[], hint: string): string[] {
	const rule = theme.fg("border", "─".repeat(width));
	const heading = new TruncatedText(theme.fg("accent", theme.bold(title)), 1, 0);
	const keys = new Text(theme.fg("dim", hint), 1, 0);
	return [rule, ...heading.render(width), ...body, ...keys.render(width), rule];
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
			return frame(screen, width, page.title, lines.slice(top, top + rows), `${more}${keyFor("cancel")} close`);
		},
		handleInput(key) {
			const action = actionOf(key);
			if (action === "up") top--;
			else if (action === "down") top++;
			else if (action === "pageUp") top -= bodyRows(screen);
			else if (action === "pageDown" || matchesKey(key, "space")) top += bodyRows(screen);
			else if (action || matchesKey(key, "q")) return screen.close();
			screen.tui.requestRender();
		},
		invalidate() {
			laidOut = undefined;
		},
	};
}
