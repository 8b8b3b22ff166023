import { getSelectListTheme } from "@earendil-works/pi-coding-agent";
import { type Component, Input, matchesKey, SelectList } from "@earendil-works/pi-tui";
import { head, oneLine, printable, short } from "../core/base/text.ts";
import type { Call } from "../core/conversation/call.ts";
import { extentOf } from "../core/edits/stubs.ts";
import { inWords, type Row } from "../core/reports/list.ts";
import { clip, type Page } from "./page.ts";
import { bodyRows, frame, panel, type Screen } from "./panel.ts";

export interface ListSource {
	readonly rows: (filter: string) => Row[];
	readonly original: (call: Call) => string;
	readonly act: (verb: "restore" | "pin" | "unpin", call: Call) => Promise<void>;
}

const TITLE = "pi-dcp list · tool results, with their size in tokens";
const KEYS = "enter view · ctrl+r restore · ctrl+p pin/unpin · esc close";
/** The most that a preview shows: twice what Pi's tools return at most. */
const PREVIEW_CHARS = 100_000;

function lineOf({ call, state, why, tokens, title }: Row, wide: boolean): string {
	const status = wide ? `${state.padEnd(9)} ${(why === state ? "" : inWords(why)).padEnd(14)}` : state.padEnd(9);
	return `${call.label.padEnd(4)} ${status} ${short(tokens).padStart(4)} ${title}`;
}

export function listPage(rows: readonly Row[], filter: string): Page {
	const none = filter ? "Nothing matches." : "There is no tool output yet.";
	return { title: TITLE, lines: (width) => (rows[0] ? rows.map((row) => clip(lineOf(row, true), width)) : [none]) };
}

function previewOf({ call, title }: Row, original: string): Page {
	const rest =
		original.length > PREVIEW_CHARS ? [`… and ${short(original.length - PREVIEW_CHARS)} more characters`] : [];
	return {
		title: `${call.label} ${title}`,
		lines: (_width, paint) => [paint("dim", extentOf(call)), printable(head(original, PREVIEW_CHARS)), ...rest],
	};
}

export function listBrowser(source: ListSource, screen: Screen, initial: string): Component {
	const filter = new Input();
	filter.handleInput(initial);
	let rows = source.rows(initial);
	let selected = 0;
	let preview: Component | undefined;
	const listFor = (wide: boolean): SelectList => {
		const items = rows.map((row, index) => ({ value: String(index), label: lineOf(row, wide) }));
		const list = new SelectList(items, Math.min(20, bodyRows(screen) - 2), getSelectListTheme());
		list.setSelectedIndex(selected);
		return list;
	};
	const reload = (keep?: Call): void => {
		rows = source.rows(filter.getValue());
		const kept = rows.findIndex(({ call }) => call.id === keep?.id);
		selected = Math.max(0, kept);
		screen.tui.requestRender();
	};
	const closePreview = (): void => {
		preview = undefined;
	};
	const act = (verb: "restore" | "pin" | "unpin", { call }: Row): void =>
		void source.act(verb, call).then(() => reload(call));
	return {
		render(width) {
			if (preview) return preview.render(width);
			const list = rows.length > 0 ? listFor(width >= 70).render(width) : [" Nothing matches."];
			return frame(
				screen,
				width,
				TITLE,
				[clip(` Type to filter: ${oneLine(filter.getValue())}`, width), ...list],
				KEYS,
			);
		},
		handleInput(key) {
			const row = rows[selected];
			if (preview) preview.handleInput?.(key);
			else if (matchesKey(key, "escape") || matchesKey(key, "ctrl+c")) screen.close();
			else if (row && matchesKey(key, "enter"))
				preview = panel(previewOf(row, source.original(row.call)), { ...screen, close: closePreview });
			else if (row && matchesKey(key, "ctrl+r")) act("restore", row);
			else if (row && matchesKey(key, "ctrl+p")) act(row.state === "pinned" ? "unpin" : "pin", row);
			else if (matchesKey(key, "up") || matchesKey(key, "down"))
				selected = (selected + rows.length + (matchesKey(key, "up") ? -1 : 1)) % rows.length || 0;
			else {
				filter.handleInput(key);
				reload();
			}
			screen.tui.requestRender();
		},
		invalidate: () => preview?.invalidate(),
	};
}
