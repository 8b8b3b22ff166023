import { counted, oneLine, short } from "../../core/base/text.ts";
import { keepingOf } from "../../core/pruning/kept.ts";
import { batchOf } from "../../core/pruning/pending.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { type Proposal, proposeStub } from "../../core/pruning/strategies/strategy.ts";
import { callsTakenBy } from "../../core/reports/outlook.ts";
import { forecast } from "../forecast.ts";
import { type Command, change, requireOn, wordsOfLine } from "./command.ts";
import { choicesIn, named, recordPriced, select } from "./results.ts";

function proposalsFor(input: PlanInput, words: readonly string[]): Proposal[] {
	const { whyKept } = keepingOf(input);
	const calls = words.flatMap((word) => {
		const { calls: some } = select(input, word, "prune");
		if (some.length === 0) throw new Error(`No result shows ${oneLine(word)}.\nUsage: /dcp prune [label|path]`);
		const live = some.filter(({ id }) => input.conversation.live.has(id));
		if (live.length === 0) throw new Error(`${named(some)} has been compacted away. The model can still recall it.`);
		return live;
	});
	return [...new Set(calls)].flatMap((call) => {
		const kept = whyKept(call);
		if (kept?.as === "protected") throw new Error(`${named([call])} stays: ${kept.why}. Nothing was pruned.`);
		const proposal = proposeStub(input, call, "aged", 0);
		return proposal.saving > 0 && !input.ledger.stubOf(call.id) ? proposal : [];
	});
}

export const pruneCommand: Command = {
	takes: "[label|path]",
	summary: "Prune these results now, or all that wait",
	accepts: /^/,
	choices: (input) => choicesIn(input, ["pending", "kept"]),
	run: (session, line) =>
		change(session, (input, record) => {
			requireOn(input);
			const proposals = line ? proposalsFor(input, wordsOfLine(line)) : forecast(session).pending;
			if (!proposals[0]) return line ? "That is already pruned, or too small to gain by it." : "Nothing is pending.";
			const size = input.size();
			const cost = recordPriced(input, record, batchOf(input, proposals, "/dcp prune"));
			const count = callsTakenBy(proposals).size;
			return `Pruned ${counted(count, "result")}, about ${short(size - input.size())} tokens. ${cost}`;
		}),
};
