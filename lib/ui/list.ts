import { getSelectListTheme } from "@earendil-works/pi-coding-agent";
import { type Component, Input, matchesKey, SelectList } from "@earendil-works/pi-tui";
import { head, oneLine, printable, short } from "../core/base/text.ts";
import type { Call } from "../core/conversation/call.ts";
import { extentOf } from "../core/edits/stubs.ts";
import { inWords, type Row } from "../core/reports/list.ts";
import { clip, type Page } from "./page.ts";
import { actionOf, bodyRows, frame, keyFor, panel, type Screen } from "./panel.ts";

export interface ListSource {
	readonly rows: (filter: string) => Row[];
	readonly original: (call: Call) => string;
	readonly act: (verb: "restore" | "pin" | "unpin", call: Call) => Promise<void>;
}

const TITLE = "pi-dcp list · tool results, with their size in tokens";
const MEANINGS: Record<Row["state"], string> = {
	pruned: "Not sent. The model can recall it.",
	pending: "Sent for now. A pin keeps it.",
	pinned: "Sent whole until you unpin it.",
	kept: "Sent whole.",
	compacted: "Not sent. The model can recall it.",
};
/** The most that a preview shows: twice what Pi's tools return at most. */
const PREVIEW_CHARS = 100_000;

function lineOf(row: Row, wide: boolean): string {
	const [state, why] = inWords(row);
	const status = state.padEnd(10) + (wide ? ` ${why.padEnd(14)}` : "");
	return `${row.call.label.padEnd(5)} ${status} ${short(row.tokens).padStart(4)} ${row.title}`;
}

/** Tab pins too, for those who have Ctrl+P move up. */
function keysLine(): string {
	const pin = actionOf("\x10") ? "tab" : "ctrl+p";
	return `${keyFor("confirm")} view · ctrl+r restore · ${pin} pin/unpin · ${keyFor("cancel")} close`;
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
	const closePreview = (): void => {
		preview = undefined;
	};
	const open = (row: Row | undefined): void => {
		preview = row && panel(previewOf(row, source.original(row.call)), { ...screen, close: closePreview });
	};
	// A SelectList keeps the items and the height that it was made with, and both follow the terminal.
	const listFor = (wide: boolean): SelectList => {
		const items = rows.map((row, index) => ({ value: String(index), label: lineOf(row, wide) }));
		const list = new SelectList(items, Math.max(1, Math.min(20, bodyRows(screen) - 3)), getSelectListTheme());
		list.setSelectedIndex(selected);
		list.onSelectionChange = ({ value }) => {
			selected = Number(value);
		};
		list.onSelect = () => open(rows[selected]);
		list.onCancel = screen.close;
		return list;
	};
	const reload = (keep?: Call): void => {
		rows = source.rows(filter.getValue());
		const kept = rows.findIndex(({ call }) => call.id === keep?.id);
		selected = Math.max(0, kept);
		screen.tui.requestRender();
	};
	const act = (verb: "restore" | "pin" | "unpin", { call }: Row): void =>
		void source.act(verb, call).then(() => reload(call));
	return {
		render(width) {
			if (preview) return preview.render(width);
			const row = rows[selected];
			const prompt = clip(` Type to filter: ${oneLine(filter.getValue())}`, width);
			if (!row) return frame(screen, width, TITLE, [prompt, " Nothing matches."], keysLine());
			const meaning = screen.theme.fg("muted", clip(` ${row.call.label}: ${MEANINGS[row.state]}`, width));
			return frame(screen, width, TITLE, [prompt, ...listFor(width >= 70).render(width), meaning], keysLine());
		},
		handleInput(key) {
			const row = rows[selected];
			const isPinKey = matchesKey(key, "ctrl+p") || matchesKey(key, "tab");
			if (preview) preview.handleInput?.(key);
			else if (actionOf(key)) listFor(true).handleInput(key);
			else if (row && matchesKey(key, "ctrl+r")) act("restore", row);
			else if (row && isPinKey) act(row.state === "pinned" ? "unpin" : "pin", row);
			else {
				filter.handleInput(key);
				reload();
			}
			screen.tui.requestRender();
		},
		invalidate: () => preview?.invalidate(),
	};
}
