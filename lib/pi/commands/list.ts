import { oneLine } from "../../core/base/text.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { originalOf } from "../../core/tools/recall.ts";
import { type ListSource, listBrowser, listPage } from "../../ui/list.ts";
import { forecast } from "../forecast.ts";
import { answer, type Command, JSON_OPTION, overlay, requireOn } from "./command.ts";
import { keep } from "./pin.ts";

export const listCommand: Command = {
	...JSON_OPTION,
	takes: "[words] [--json]",
	accepts: /^(?:(?:--json|[^\s-]\S*)(?:\s+|$))*$/,
	summary: "Browse results: what went, and what goes next",
	run(session, argument, ctx) {
		requireOn(session.input());
		const filter = oneLine(argument.replace("--json", ""));
		// Too slow for each key that is typed, so it is made again only after a change.
		let outlook = forecast(session);
		const rows = (words: string): Row[] => rowsOf(session.input(), words, outlook);
		const plain = ({ call, ...row }: Row): object => ({ label: call.label, tool: call.tool, ...row });
		if (argument.includes("--json")) return JSON.stringify(rows(filter).map(plain));
		if (ctx.mode !== "tui" || rows("").length === 0) return listPage(rows(filter), filter);
		const source: ListSource = {
			rows,
			original: (call) => originalOf(session.catchUp(), call),
			async act(verb, call) {
				await answer(session, () => keep(session, verb, [call.label]));
				outlook = forecast(session);
			},
		};
		return overlay(ctx, (screen) => listBrowser(source, screen, filter));
	},
};
