import { counted, short } from "../../core/base/text.ts";
import { sweep } from "../../core/tools/compress.ts";
import { type Command, change, requireOn } from "./command.ts";
import { recordPriced } from "./results.ts";

export const sweepCommand: Command = {
	takes: "[n]",
	summary: "Drop this turn's results, or the last n",
	accepts: /^(?:[1-9]\d*)?$/,
	run: (session, count) =>
		change(session, (input, record) => {
			requireOn(input);
			const swept = sweep(input, count ? Number(count) : undefined);
			if (!swept)
				return `Nothing to sweep${count ? "" : " since your last message. /dcp sweep <n> reaches further back"}.`;
			const cost = recordPriced(input, record, swept.decision);
			const { number } = swept.decision;
			const tokens = short(Math.max(0, swept.saving) * input.counter.scale);
			return `Swept ${counted(swept.calls.length, "result")}, about ${tokens} tokens, as compression #${number}. ${cost} Undo with /dcp decompress ${number}.`;
		}),
};
