import { getSelectListTheme } from "@earendil-works/pi-coding-agent";
import { type Component, matchesKey, SelectList } from "@earendil-works/pi-tui";
import { head, printable, short } from "../core/base/text.ts";
import type { Call } from "../core/conversation/call.ts";
import { extentOf } from "../core/edits/stubs.ts";
import type { Row } from "../core/reports/context.ts";
import type { Page } from "./page.ts";
import { clip } from "./page.ts";
import type { Screen } from "./panel.ts";
import { bodyRows, frame, isClose, panel } from "./panel.ts";

export interface ListSource {
	readonly items: () => Row[];
	readonly original: (call: Call) => string;
	readonly act: (verb: "restore" | "pin" | "unpin", call: Call) => Promise<void>;
}

const TITLE = "pi-dcp list · pruned, pending, largest";
/** Twice what Pi's tools return at most. */
const PREVIEW_CHARS = 100_000;

function lineOf({ call, state, cause, tokens, title }: Row, wide: boolean): string {
	const why = wide ? ` ${(cause ?? "").padEnd(11)}` : "";
	return `${call.label.padEnd(4)} ${state.padEnd(7)}${why} ${short(tokens).padStart(4)} ${title}`;
}

export function listPage(items: readonly Row[]): Page {
	const lines = (width: number): string[] => items.map((item) => clip(lineOf(item, true), width));
	return { title: TITLE, lines: items.length > 0 ? lines : () => ["There is no tool output yet."] };
}

function previewOf({ call, title }: Row, original: string): Page {
	const rest =
		original.length > PREVIEW_CHARS ? [`… and ${short(original.length - PREVIEW_CHARS)} more characters`] : [];
	return {
		title: `${call.label} ${title}`,
		lines: (_width, paint) => [paint("dim", extentOf(call)), printable(head(original, PREVIEW_CHARS)), ...rest],
	};
}

export function listBrowser(source: ListSource, screen: Screen): Component {
	let items = source.items();
	let selected = 0;
	let preview: Component | undefined;
	const listFor = (wide: boolean): SelectList => {
		const rows = items.map((item, index) => ({ value: String(index), label: lineOf(item, wide) }));
		const list = new SelectList(rows, Math.min(20, bodyRows(screen) - 1), getSelectListTheme());
		list.setSelectedIndex(selected);
		return list;
	};
	const act = async (verb: "restore" | "pin" | "unpin", { call }: Row): Promise<void> => {
		await source.act(verb, call);
		items = source.items();
		selected = Math.max(
			0,
			items.findIndex((item) => item.call.id === call.id),
		);
		screen.tui.requestRender();
	};
	const closePreview = (): void => {
		preview = undefined;
	};
	return {
		render: (width) =>
			preview?.render(width) ??
			frame(screen, width, TITLE, listFor(width >= 70).render(width), "enter view · r restore · p pin · esc"),
		handleInput(key) {
			const item = items[selected];
			if (preview) preview.handleInput?.(key);
			else if (isClose(key) || !item) screen.close();
			else if (matchesKey(key, "enter"))
				preview = panel(previewOf(item, source.original(item.call)), { ...screen, close: closePreview });
			else if (matchesKey(key, "r")) void act("restore", item);
			else if (matchesKey(key, "p")) void act(item.state === "pinned" ? "unpin" : "pin", item);
			else {
				const list = listFor(false);
				list.handleInput(key);
				selected = Number(list.getSelectedItem()?.value);
			}
			screen.tui.requestRender();
		},
		invalidate: () => preview?.invalidate(),
	};
}
