import { counted, oneLine, short } from "../../core/base/text.ts";
import type { Call } from "../../core/conversation/call.ts";
import { keepingOf } from "../../core/pruning/kept.ts";
import { batchOf } from "../../core/pruning/pending.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { type Proposal, proposeStub } from "../../core/pruning/strategies/strategy.ts";
import { callsTakenBy } from "../../core/reports/outlook.ts";
import { forecast } from "../forecast.ts";
import { type Command, change, requireOn } from "./command.ts";
import { choicesIn, named, recordPriced, select, targetsIn } from "./results.ts";

/** A range passes over what is protected. To name such a result by its label or path is an error. */
function callsToPrune(input: PlanInput, word: string): Call[] {
	const { calls, isRange } = select(input, word, "prune");
	if (calls.length === 0) throw new Error(`No result shows ${oneLine(word)}.\nUsage: /dcp prune [label|range|path]`);
	const live = calls.filter(({ id }) => input.conversation.live.has(id));
	if (live.length === 0) throw new Error(`${oneLine(word)} has been compacted away. The model can still recall it.`);
	const { whyKept } = keepingOf(input);
	const open = live.filter((call) => whyKept(call)?.as !== "protected");
	const staying = live.find((call) => !open.includes(call));
	if (!staying || (isRange && open.length > 0)) return open;
	throw new Error(`${named([staying])} stays: ${whyKept(staying)?.why}. Nothing was pruned.`);
}

function proposalsFor(input: PlanInput, words: readonly string[]): Proposal[] {
	const calls = new Set(words.flatMap((word) => callsToPrune(input, word)));
	const whole = [...calls].filter(({ id }) => input.transcript.has(id) && !input.ledger.stubOf(id));
	return whole.map((call) => proposeStub(input, call, "aged", 0)).filter(({ saving }) => saving > 0);
}

export const pruneCommand: Command = {
	takes: "[label|path]",
	summary: "Prune these results now, or all that wait",
	accepts: /^/,
	choices: (input) => choicesIn(input, ["pending", "kept"]),
	run: (session, line) =>
		change(session, (input, record) => {
			requireOn(input);
			const proposals = line ? proposalsFor(input, targetsIn(line)) : forecast(session).pending;
			if (!proposals[0]) return line ? "That is already pruned, or too small to gain by it." : "Nothing is pending.";
			const size = input.size();
			const cost = recordPriced(input, record, batchOf(input, proposals, "/dcp prune"));
			const count = callsTakenBy(proposals).size;
			return `Pruned ${counted(count, "result")}, about ${short(size - input.size())} tokens. ${cost}`;
		}),
};
