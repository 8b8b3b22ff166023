import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { oneLine } from "../../core/base/text.ts";
import { type Power, stateAndReason } from "../../core/pruning/power.ts";
import { type Fact, facts, PLAIN_WIDTH } from "../../ui/page.ts";
import { updateAnnouncement } from "../forecast.ts";
import type { Session } from "../session/session.ts";
import { answer, type Choice, type Command } from "./command.ts";
import { compactCommand } from "./compact.ts";
import { compressCommand } from "./compress.ts";
import { configCommand } from "./config.ts";
import { contextCommand } from "./context.ts";
import { undoCommand } from "./decompress.ts";
import { listCommand } from "./list.ts";
import { manualCommand } from "./manual.ts";
import { powerCommand } from "./off.ts";
import { keepCommand } from "./pin.ts";
import { pruneCommand } from "./prune.ts";
import { recallCommand } from "./recall.ts";
import { replayCommand } from "./replay.ts";
import { setCommand } from "./set.ts";
import { statsCommand } from "./stats.ts";
import { sweepCommand } from "./sweep.ts";
import { trialCommand } from "./trial.ts";
import { unsetCommand } from "./unset.ts";

/** The commands under the headings of the help, which go by what a person wants. */
const GROUPS: Record<string, Record<string, Command>> = {
	See: { context: contextCommand, list: listCommand, recall: recallCommand, stats: statsCommand },
	Keep: {
		pin: keepCommand("pin", "Keep a result whole, even through a compaction", ["pending", "kept", "pruned"]),
		restore: keepCommand("restore", "Bring a result back, and pin it", ["pruned", "compacted"]),
		unpin: keepCommand("unpin", "Let a result be pruned again", ["pinned"]),
		decompress: undoCommand("decompress"),
	},
	"Free room": {
		prune: pruneCommand,
		sweep: sweepCommand,
		compress: compressCommand,
		recompress: undoCommand("recompress"),
		compact: compactCommand,
	},
	"Set up": {
		config: configCommand,
		set: setCommand,
		unset: unsetCommand,
		manual: manualCommand,
		off: powerCommand(false),
		on: powerCommand(true),
		replay: replayCommand,
		trial: trialCommand,
	},
};
const COMMANDS = new Map(Object.values(GROUPS).flatMap((group) => Object.entries(group)));

const usage = (name: string, { takes = "" }: Command): string => `/dcp ${name} ${takes}`.trim();

function help(power: Power, width: number): string {
	const usageWidth = 2 + Math.max(...[...COMMANDS].map(([name, command]) => usage(name, command).length));
	const lines = Object.entries(GROUPS).flatMap(([heading, group]) => {
		const commands = Object.entries(group).map(([name, command]): Fact => [usage(name, command), command.summary]);
		return ["", heading, ...facts(commands, width, (_color, text) => text, usageWidth)];
	});
	const state =
		power.state === "on"
			? "pi-dcp leaves old tool output out of requests. Your session keeps all of it."
			: `pi-dcp is ${stateAndReason(power)}.`;
	return [state, "A label names a tool's result: r12, or a range, r10-r14. /dcp list shows them.", ...lines].join("\n");
}

export async function runDcp(session: Session, line: string, ctx: ExtensionCommandContext): Promise<void> {
	const [, word = "", argument = ""] = /^(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
	const name = word.toLowerCase();
	const command = COMMANDS.get(name);
	// Pi draws a notice with a margin of one column on each side.
	const width = ctx.mode === "tui" && process.stdout.columns ? process.stdout.columns - 2 : PLAIN_WIDTH;
	await answer(session, () => {
		if (["", "help", "--help"].includes(name)) return help(session.input().power(), width);
		if (!command)
			throw new Error(`Unknown command "${oneLine(word, 40)}". Usage: /dcp <command>, as /dcp help lists them`);
		if (argument === "--help" || argument === "-h") return `${usage(name, command)}\n${command.summary}.`;
		if (!(command.accepts ?? /^$/).test(argument)) throw new Error(`Usage: ${usage(name, command)}`);
		return command.run(session, argument, ctx);
	});
	session.guarded(() => updateAnnouncement(session));
}

function choicesAfter(session: Session, [name, ...before]: string[]): Choice[] {
	if (name === undefined) return [...COMMANDS].map(([value, { summary }]) => ({ value, description: summary }));
	const choices = COMMANDS.get(name)?.choices ?? [];
	return Array.isArray(choices) ? choices.map((value) => ({ value })) : choices(session.input(), before);
}

/** Pi draws a choice as it is, and one may hold a path or a model's name with escape codes in it. */
function itemFor({ value, description }: Choice, before: string): AutocompleteItem {
	const label = oneLine(value, Infinity);
	return { value: before + label, label, description: description && oneLine(description) };
}

/** Offers nothing for a line that is already complete, since an open menu would take the Enter that should run it. */
export function completeDcp(session: Session, typed: string): AutocompleteItem[] | null {
	const done = typed.slice(0, typed.lastIndexOf(" ") + 1);
	const items = choicesAfter(session, typed.split(" ").slice(0, -1))
		.map((choice) => itemFor(choice, done))
		.filter(({ value }) => value.startsWith(typed));
	return items.length === 0 || items.some(({ value }) => value === typed) ? null : items;
}
