import { sumOf } from "../../core/base/messages.ts";
import { oneLine, short } from "../../core/base/text.ts";
import type { Call } from "../../core/conversation/call.ts";
import type { Ledger } from "../../core/edits/ledger.ts";
import { causeOf } from "../../core/edits/render.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import type { Row } from "../../core/reports/list.ts";
import { type Change, type Command, change, type Recorder, wordsOfLine } from "./command.ts";
import { choicesIn, named, recordPriced, select } from "./results.ts";

type Verb = "restore" | "pin" | "unpin";

/** Throws where pruned calls are too large to be sent whole again. */
function requireRoom({ counter, profile, size }: PlanInput, pruned: readonly Call[]): void {
	const whole = size() + counter.scale * sumOf(pruned, ({ tokens }) => tokens);
	if (pruned.length === 0 || whole <= profile.compaction.above) return;
	const excess = `${short(whole)} tokens, too much for a window of ${short(profile.window)}`;
	throw new Error(`That would make the request ${excess}. Name fewer results.`);
}

function pinOne(input: PlanInput, record: Recorder, verb: Verb, word: string): string {
	const { branch, ledger } = input;
	const { calls: chosen, path } = select(input, word, verb);
	const isUnpin = verb === "unpin";
	const all = chosen.filter(({ id }) => isUnpin || !ledger.editOn(id, "images"));
	if (all.length === 0 && chosen.length > 0) {
		const reason = "the provider takes no more images. The model can still recall it.";
		throw new Error(`${named(chosen)} cannot come back: ${reason}`);
	}
	const changing = all.filter(({ id }) => ledger.pinned.has(id) === isUnpin);
	const calls = verb === "restore" ? changing.filter((call) => causeOf(branch, call)) : changing;
	const globs = path && verb !== "restore" && ledger.pinnedPaths.has(path) === isUnpin ? [path] : [];
	if (word === "all" && isUnpin) globs.push(...ledger.pinnedPaths);
	if (calls.length + globs.length === 0) {
		if (word === "all") return isUnpin ? "Nothing is pinned." : "Nothing is pruned.";
		const state = { restore: "not pruned", pin: "already pinned", unpin: "not pinned" }[verb];
		return `${path ? oneLine(path) : named(all)} is ${state}.`;
	}

	const pruned = isUnpin ? [] : calls.filter((call) => causeOf(branch, call));
	requireRoom(input, pruned);
	const kind = isUnpin ? "unpin-all" : "pin-all";
	for (const glob of globs) record({ kind, ids: [], path: glob });
	const ids = calls.map(({ id }) => id);
	const cost = recordPriced(input, record, ids.length > 0 ? { kind, ids } : undefined);
	const done = isUnpin ? "Unpinned" : pruned.length > 0 ? "Restored and pinned" : "Pinned";
	return `${done} ${named(calls)}${globs.length > 0 ? `, and later reads of ${oneLine(globs.join(", "))}` : ""}. ${cost}`;
}

/** Restoring pins too, or the next batch would prune the call again. */
export function keep(verb: Verb, words: readonly string[]): Change {
	return (input, record) => {
		for (const word of words) select(input, word, verb);
		return words.map((word) => pinOne(input, record, verb, word)).join("\n");
	};
}

export function keepCommand(verb: Verb, summary: string, states: Row["state"][]): Command {
	const words = ({ pinnedPaths }: Ledger): string[] =>
		({ pin: [], restore: ["all"], unpin: [...pinnedPaths, "all"] })[verb];
	return {
		takes: verb === "pin" ? "<label|path>" : "<label|path|all>",
		summary,
		accepts: /\S/,
		choices: (input) => [...choicesIn(input, states), ...words(input.ledger).map((value) => ({ value }))],
		run: (session, line) => change(session, keep(verb, wordsOfLine(line))),
	};
}
