import { normalize } from "node:path";
import { oneLine, short } from "../../core/base/text.ts";
import { carryOf, pinsBefore, roomForPins } from "../../core/compaction/pins.ts";
import type { Call } from "../../core/conversation/call.ts";
import { readingsOf } from "../../core/conversation/paths.ts";
import type { Ledger } from "../../core/edits/ledger.ts";
import { causeOf, isCompacted } from "../../core/edits/render.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import type { Row } from "../../core/reports/list.ts";
import { titlesOf } from "../../ui/notices.ts";
import type { Session } from "../session/session.ts";
import { type Command, change, type Recorder } from "./command.ts";
import { choicesIn, named, recordPriced, requireRoom, select, targetsIn } from "./results.ts";

type Verb = "restore" | "pin" | "unpin";

function compactedHint({ branch, conversation }: PlanInput): string {
	const isAny = conversation.calls.some((call) => isCompacted(branch, call));
	return isAny ? " A compacted result comes back only by its label or path." : "";
}

/** A warning, if the next compaction could not keep all pins. */
function pinsAtRisk(input: PlanInput): string[] {
	const { lost } = pinsBefore(input, Infinity);
	if (lost.length === 0) return [];
	return [`A compaction has room for ${short(roomForPins(input))} tokens of pins, and would drop ${titlesOf(lost)}.`];
}

function namedWithPaths(calls: readonly Call[], globs: readonly string[]): string {
	const later = globs.length > 0 && `later reads of ${oneLine(globs.join(", "))}`;
	return [calls.length > 0 && named(calls), later].filter(Boolean).join(", and ");
}

/** One call by its name, and anything else as it was typed. */
function subjectFor(word: string, calls: readonly Call[]): string {
	return calls.length === 1 ? named(calls) : oneLine(word);
}

function isSamePath(pinned: string, typed: string | undefined): boolean {
	const plain = (path: string): string => normalize(readingsOf(path).at(-1) as string);
	return typed !== undefined && plain(pinned) === plain(typed);
}

function unpin(input: PlanInput, record: Recorder, word: string): string {
	const { pinned, pinnedPaths } = input.ledger;
	const { calls: chosen, path } = select(input, word, "unpin");
	const calls = chosen.filter(({ id }) => pinned.has(id));
	const globs = [...pinnedPaths].filter((glob) => word === "all" || isSamePath(glob, path));
	if (calls.length + globs.length === 0) {
		return word === "all" ? "Nothing is pinned." : `${subjectFor(word, path ? [] : chosen)} is not pinned.`;
	}
	for (const glob of globs) record({ kind: "unpin-all", ids: [], path: glob });
	const cost = recordPriced(input, record, { kind: "unpin-all", ids: calls.map(({ id }) => id) });
	return `Unpinned ${namedWithPaths(calls, globs)}. ${cost}`;
}

/** Restoring pins too, or the next batch would prune the call again. */
function pin(input: PlanInput, record: Recorder, verb: Verb, word: string): string {
	const { branch, ledger } = input;
	const { calls: chosen, path } = select(input, word, verb);
	const possible = chosen.filter(({ id }) => !ledger.editOn(id, "images"));
	if (possible.length === 0 && chosen.length > 0) {
		const reason = "the provider takes no more images. The model can still recall it.";
		throw new Error(`${named(chosen)} cannot come back: ${reason}`);
	}
	const compacted = possible.filter((call) => isCompacted(branch, call));
	const returning = possible.filter((call) => isCompacted(branch, call) || causeOf(branch, call));
	const calls =
		verb === "restore" ? returning : possible.filter((call) => returning.includes(call) || !ledger.pinned.has(call.id));
	const globs = verb === "pin" && path && !ledger.pinnedPaths.has(path) ? [path] : [];
	if (calls.length + globs.length === 0) {
		if (word === "all") return `Nothing is pruned.${compactedHint(input)}`;
		if (path && chosen.length === 0 && verb === "restore") throw new Error(`No result shows ${oneLine(path)}.`);
		return `${subjectFor(word, path ? [] : chosen)} is ${verb === "pin" ? "already pinned" : "not pruned"}.`;
	}

	requireRoom(input, returning);
	const carry = compacted.length > 0 ? carryOf(input, compacted) : undefined;
	const cost = recordPriced(input, record, carry, { kind: "pin-all", ids: calls.map(({ id }) => id), path: globs[0] });
	if (chosen.length === 0) return `No result shows ${oneLine(word)} yet. Later reads of it are pinned.`;
	return `${returning.length > 0 ? "Restored and pinned" : "Pinned"} ${namedWithPaths(calls, globs)}. ${cost}`;
}

export function keep(session: Session, verb: Verb, words: readonly string[]): string {
	return change(session, (input, record) => {
		for (const word of words) select(input, word, verb);
		const answers: string[] = [];
		try {
			for (const word of words)
				answers.push(verb === "unpin" ? unpin(input, record, word) : pin(input, record, verb, word));
		} catch (error) {
			// What the words before it have done stays done, so it is told too.
			throw new Error([...answers, (error as Error).message].join("\n"));
		}
		return [...answers, ...(verb === "unpin" ? [] : pinsAtRisk(input))].join("\n");
	});
}

export function keepCommand(verb: Verb, summary: string, states: Row["state"][]): Command {
	const words = ({ pinnedPaths }: Ledger): string[] =>
		({ pin: [], restore: ["all"], unpin: [...pinnedPaths, "all"] })[verb];
	return {
		takes: verb === "pin" ? "<label|path>" : "<label|path|all>",
		summary,
		accepts: /\S/,
		choices: (input) => [...choicesIn(input, states), ...words(input.ledger).map((value) => ({ value }))],
		run: (session, line) => keep(session, verb, targetsIn(line)),
	};
}
