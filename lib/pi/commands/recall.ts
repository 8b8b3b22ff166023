import { textOf } from "../../core/base/messages.ts";
import { counted, oneLine, printable } from "../../core/base/text.ts";
import { titleOf } from "../../core/edits/stubs.ts";
import { namesLabels } from "../../core/tools/originals.ts";
import { recall } from "../../core/tools/recall.ts";
import { RECALL_HOST } from "../tools/recall-tool.ts";
import type { Command } from "./command.ts";

/** A long reply tells the model to go on with `offset=N`, so the user may end the line with just that. */
const OFFSET = /\s+offset=(\d+)$/;

export const recallCommand: Command = {
	takes: "<label|words>",
	summary: "Look up what went, as the model can",
	accepts: /\S/,
	choices: ({ conversation }) =>
		conversation.calls.map((call) => ({ value: call.label, description: titleOf(call) })).reverse(),
	run(session, line) {
		const wanted = line.replace(OFFSET, "");
		const offset = Number(OFFSET.exec(line)?.[1] ?? 1);
		if (/^[rm]\d+(?:[\s,]+[rm]\d+)+$/i.test(wanted)) throw new Error("Give one label, or a range such as r1-r4.");
		const args = namesLabels(wanted) ? { id: wanted, offset } : { query: wanted, offset };
		const { content, headline } = recall(session.catchUp(), RECALL_HOST, args);
		const images = content.filter(({ type }) => type === "image").length;
		const lines = printable(textOf(content)).split("\n");
		if (images > 0) lines.push(`(The model also gets ${counted(images, "image")}.)`);
		return { title: `pi-dcp recall · ${oneLine(headline)}`, lines: () => lines };
	},
};
