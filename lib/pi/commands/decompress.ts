import { counted, oneLine } from "../../core/base/text.ts";
import type { Compression } from "../../core/edits/decision.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { type Choice, type Command, change } from "./command.ts";
import { recordPriced, requireRoom } from "./results.ts";

export function undoCommand(kind: "decompress" | "recompress"): Command {
	const open = ({ ledger }: PlanInput): Compression[] =>
		[...ledger.compressions.values()].filter(({ number }) => ledger.undone.has(number) === (kind === "recompress"));
	const choices = (input: PlanInput): Choice[] =>
		open(input).map(({ number, topic, stubs }) => ({
			value: String(number),
			description: `${oneLine(topic)} (${counted(stubs.length, "result")})`,
		}));
	const listing = (input: PlanInput): string => {
		const lines = choices(input).map(({ value, description }) => `  #${value} ${description}`);
		return [`Usage: /dcp ${kind} <id>`, ...(lines.length > 0 ? lines : [`There is nothing to ${kind}.`])].join("\n");
	};
	return {
		takes: "<id>",
		summary: kind === "decompress" ? "Undo a compress or a sweep" : "Redo a compress or a sweep",
		accepts: /^(?:#?\d+)?$/,
		choices,
		run(session, id) {
			if (!id) return listing(session.input());
			const number = Number(id.replace("#", ""));
			return change(session, (input, record) => {
				const compression = open(input).find((one) => one.number === number);
				if (!compression) throw new Error(`There is no compression #${number} to ${kind}.\n${listing(input)}`);
				const covered = compression.stubs.flatMap(({ id }) => input.conversation.live.get(id)?.call ?? []);
				if (covered.length === 0) {
					throw new Error(`Pi has compacted the results of #${number} away. The model can still recall them.`);
				}
				const shown = covered.filter(({ id }) => input.counter.shownTokens(id) > 0 && !input.ledger.pinned.has(id));
				if (kind === "decompress") requireRoom(input, shown);
				const cost = recordPriced(input, record, { kind, number });
				return `Compression #${number} (${oneLine(compression.topic)}) is ${kind === "decompress" ? "undone" : "in force again"}. ${cost}`;
			});
		},
	};
}
