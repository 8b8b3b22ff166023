import assert from "node:assert/strict";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { initTheme } from "@earendil-works/pi-coding-agent";
import {
	getKeybindings,
	KeybindingsManager,
	setKeybindings,
	TUI_KEYBINDINGS,
	visibleWidth,
} from "@earendil-works/pi-tui";
import { assertWhole, start } from "../support/pi.ts";
import { compress, FILES, idle, read, recall, SUMMARY } from "../support/steps.ts";

const ESCAPE = "\x1b]0;owned\x07\x1b[2J";
const NAME = `日本語のファイル${ESCAPE}.ts`;
const files = { [NAME]: `${ESCAPE}漢字\t${FILES["a.ts"]}` };
const WORK = [
	read(NAME),
	read(NAME),
	read("b.ts"),
	...idle(),
	compress("r3", "r3", { topic: `調査${ESCAPE}`, summary: ESCAPE + SUMMARY }),
];

/** Only colour may be left in what we draw. */
function assertText(lines, width) {
	for (const line of lines) {
		assert.ok(visibleWidth(line) <= width, `wider than ${width}: ${line}`);
		assert.doesNotMatch(line.replace(/\p{Cc}\[[\d;]*m/gu, ""), /\p{Cc}/u);
	}
	return stripVTControlCharacters(lines.join("\n"));
}

/** Pi in TUI mode, where `pi.panel` is the component that a command last opened. */
async function onScreen(t, themeName, options) {
	initTheme(themeName);
	const custom = async (create) => {
		const tui = { terminal: { rows: 60 }, requestRender() {} };
		pi.panel = create(tui, pi.theme, undefined, () => Object.assign(pi, { panel: undefined }));
	};
	const pi = await start(t, { files, mode: "tui", ui: { custom }, ...options });
	pi.theme = pi.session.extensionRunner.getUIContext().theme;
	await pi.pruned(WORK);
	return pi;
}

for (const theme of ["dark", "light"]) {
	test(`every panel fits 40 to 200 columns in the ${theme} theme, shows foreign text as text, and closes`, async (t) => {
		const pi = await onScreen(t, theme);
		assert.equal(pi.panel, undefined);
		const pages = {
			context: /tool output[\s\S]*#1 調査/,
			list: /r1 +pruned.*日本語/,
			stats: /duplicates +1/,
			config: /debug = false/,
			replay: /Pi alone/,
		};
		for (const [command, expected] of Object.entries(pages)) {
			await pi.dcp(command);
			for (const width of [40, 41, 80, 200]) assert.match(assertText(pi.panel.render(width), width), expected);
			pi.panel.handleInput("\x1b");
			assert.equal(pi.panel, undefined);
		}
	});
}

test("the list previews the original, restores and pins with a key, and filters as you type", async (t) => {
	const pi = await onScreen(t, "dark");
	await pi.dcp("list");
	const press = async (key) => {
		pi.panel.handleInput(key);
		await new Promise(setImmediate);
		return assertText(pi.panel.render(80), 80);
	};
	assert.match(await press("\r"), /漢字 +a line 1 /);
	await press("\x1b");
	assert.match(await press("\x12"), /→ r1 +pinned/);
	assert.match(await press("\x1b[B"), /→ r2 +kept/);
	assert.match(await press("\x10"), /→ r2 +pinned/);
	for (const key of "read b") await press(key);
	assert.deepEqual((await press(".")).match(/r\d+(?= )/g), ["r3"]);
	assertWhole((await pi.turn()).result(1), "a.ts");
});

test("panels go by the user's key bindings", async (t) => {
	const usual = getKeybindings();
	t.after(() => setKeybindings(usual));
	const keys = { "tui.select.up": "ctrl+p", "tui.select.down": "ctrl+n", "tui.select.cancel": "ctrl+g" };
	setKeybindings(new KeybindingsManager(TUI_KEYBINDINGS, keys));
	const pi = await onScreen(t, "dark");
	const press = async (key) => {
		pi.panel.handleInput(key);
		await new Promise(setImmediate);
		return pi.panel && assertText(pi.panel.render(80), 80);
	};
	await pi.dcp("list");
	assert.match(await press("\x0e"), /→ r3 .*tab pin\/unpin · ctrl\+g close/s);
	assert.match(await press("\x10"), /→ r1 +pruned/);
	assert.match(await press("\t"), /→ r1 +pinned/);
	assert.equal(await press("\x07"), undefined);
	await pi.dcp("config");
	assert.match(await press("\x0e"), /↑↓ 2-/);
	assert.equal(await press("\x07"), undefined);
});

test("the plain forms show foreign text as text", async (t) => {
	const pi = await start(t, { files });
	await pi.pruned(WORK);
	for (const line of ["context", "list", "decompress", "restore r1", `nonsense${ESCAPE}`])
		assert.doesNotMatch(await pi.dcp(line), /(?!\n)\p{Cc}/u);
});

function drawn(pi, tool, expanded) {
	const { arguments: args } = pi.session.messages
		.flatMap(({ content }) => content)
		.findLast((part) => part?.name === tool);
	const result = pi.session.messages.findLast(({ toolName }) => toolName === tool);
	const { renderCall, renderResult } = pi.session.getToolDefinition(tool);
	const parts = [renderCall(args, pi.theme, {}), renderResult(result, { expanded }, pi.theme, { args })];
	return assertText(
		parts.flatMap((part) => part.render(100)),
		100,
	);
}

test("compress and recall take two lines, and expand", async (t) => {
	const pi = await onScreen(t, "dark");
	await pi.turn(recall({ id: "r1" }));
	for (const [tool, body] of [
		["compress", SUMMARY],
		["recall", "a line 200"],
	]) {
		assert.equal(drawn(pi, tool, false).split("\n").length, 2);
		assert.ok(drawn(pi, tool, true).includes(body));
	}
	assert.ok(
		drawn(await onScreen(t, "dark", { config: { compress: { showCompression: true } } }), "compress", false).includes(
			SUMMARY,
		),
	);
});

test("a batch is a line in the transcript that expands, or a toast", async (t) => {
	const shown = async (pruneNotificationType) => {
		const pi = await onScreen(t, "dark", { config: { pruneNotification: "detailed", pruneNotificationType } });
		const entry = pi.entries().find(({ data }) => data?.kind === "batch");
		const draw = (expanded) =>
			pi.session.extensionRunner.getEntryRenderer("pi-dcp")(entry, { expanded }, pi.theme)?.render(120);
		return { draw, toasts: pi.notices.filter(({ text }) => text.startsWith("pi-dcp pruned")).length };
	};
	const chat = await shown("chat");
	assert.match(assertText(chat.draw(false), 120), /^ pi-dcp pruned 1 duplicate \([^\n]*$/);
	assert.match(assertText(chat.draw(true), 120), /recall r1/);
	const toast = await shown("toast");
	assert.deepEqual([chat.toasts, toast.toasts, toast.draw(false)], [0, 1, undefined]);
});
