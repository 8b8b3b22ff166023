import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { oneLine } from "../../core/base/text.ts";
import { say } from "../notify.ts";
import { inputFor, type Session, whyOff } from "../session.ts";
import type { Command } from "./command.ts";
import { replayCommand } from "./replay.ts";
import { keepCommand, pruneCommand } from "./results.ts";
import { configCommand, contextCommand, listCommand, statsCommand } from "./see.ts";
import { setCommand } from "./set.ts";
import { compressCommand, manualCommand, powerCommand, sweepCommand, undoCommand } from "./steer.ts";
import { trialCommand } from "./trial.ts";

const COMMANDS = new Map<string, Command>([
	["context", contextCommand],
	["list", listCommand],
	["stats", statsCommand],
	["config", configCommand],
	["set", setCommand],
	["replay", replayCommand],
	["trial", trialCommand],
	["prune", pruneCommand],
	["sweep", sweepCommand],
	["compress", compressCommand],
	["decompress", undoCommand("decompress")],
	["recompress", undoCommand("recompress")],
	["restore", keepCommand("restore", "Send it whole again, and pin it", ["pruned"])],
	["pin", keepCommand("pin", "Never prune it", ["pending", "kept", "pruned"])],
	["unpin", keepCommand("unpin", "Let it be pruned again", ["pinned"])],
	["manual", manualCommand],
	["off", powerCommand(false)],
	["on", powerCommand(true)],
]);

const usage = (name: string, { takes }: Command): string => `/dcp ${name} ${takes}`.trim();

function help(session: Session, ctx: ExtensionContext): string {
	const off = whyOff(session, inputFor(session, ctx));
	const width = Math.max(...[...COMMANDS].map(([name, command]) => usage(name, command).length));
	const lines = [...COMMANDS].map(([name, command]) => `${usage(name, command).padEnd(width)}  ${command.summary}`);
	return [off ? `pi-dcp is off, because ${off}.` : "pi-dcp prunes what is sent, never what is stored.", ...lines].join(
		"\n",
	);
}

export async function runDcp(session: Session, ctx: ExtensionCommandContext, line: string): Promise<void> {
	const [, word = "", argument = ""] = /^(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
	const name = word.toLowerCase();
	const command = COMMANDS.get(name);
	if (["", "help", "--help"].includes(name)) return say(ctx, help(session, ctx));
	if (!command)
		return say(ctx, `Unknown command "${oneLine(word, 40)}". Usage: /dcp ${[...COMMANDS.keys()].join("|")}`, "warning");
	if (!(command.accepts ?? /^$/).test(argument)) return say(ctx, `Usage: ${usage(name, command)}`, "warning");
	try {
		await command.run(session, ctx, argument);
	} catch (error) {
		await say(ctx, error instanceof Error ? error.message : String(error), "warning");
	}
}

/** Offers nothing for a line that is already complete, since an open menu would take the Enter that should run it. */
export function completeDcp(session: Session, ctx: ExtensionContext, typed: string): AutocompleteItem[] | null {
	const [name, ...before] = typed.split(" ").slice(0, -1);
	const choices =
		name === undefined
			? [...COMMANDS].map(([value, { summary }]) => ({ value, description: summary }))
			: (COMMANDS.get(name)?.choices?.(inputFor(session, ctx), before) ?? []);
	const done = typed.slice(0, typed.lastIndexOf(" ") + 1);
	const items = choices.map((choice) => ({ ...choice, value: done + choice.value, label: choice.value }));
	const matching = items.filter(({ value }) => value.startsWith(typed));
	return matching.length === 0 || matching.some(({ value }) => value === typed) ? null : matching;
}
