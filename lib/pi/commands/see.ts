// Commands that only show.

import { originalOf } from "../../core/actions/recall.ts";
import { oneLine } from "../../core/base/text.ts";
import { contextReport } from "../../core/reports/context.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { configPage } from "../../ui/config-page.ts";
import { contextPage } from "../../ui/context-page.ts";
import { type ListSource, listBrowser, listPage } from "../../ui/list.ts";
import { statsPage } from "../../ui/stats-page.ts";
import { answer, type Command, change, overlay, requireOn } from "./command.ts";
import { keep } from "./results.ts";

const JSON_OPTION = { takes: "[--json]", accepts: /^(?:--json)?$/, choices: ["--json"] };

export const contextCommand: Command = {
	...JSON_OPTION,
	summary: "What is in the context, and what was saved",
	run(session, json) {
		const report = contextReport(session.input());
		return json ? JSON.stringify(report) : contextPage(report);
	},
};

export const statsCommand: Command = {
	...JSON_OPTION,
	summary: "Savings over all sessions",
	run(session, json) {
		session.catchUp();
		return json ? JSON.stringify(session.home.stats()) : statsPage(session.home.stats(), Date.now());
	},
};

export const configCommand: Command = {
	summary: "Each setting, its source, and any problems",
	run: (session) => configPage(session.home.settingsFor(session.input().profile.model), session.home.paths),
};

export const listCommand: Command = {
	...JSON_OPTION,
	takes: "[words] [--json]",
	accepts: /^(?:(?:--json|[^\s-]\S*)(?:\s+|$))*$/,
	summary: "Browse what is pruned, pending and kept",
	run(session, argument, ctx) {
		requireOn(session.input());
		const filter = oneLine(argument.replace("--json", ""));
		const rows = (words: string): Row[] => rowsOf(session.input(), words);
		const plain = ({ call, ...row }: Row): object => ({ label: call.label, tool: call.tool, ...row });
		if (argument.includes("--json")) return JSON.stringify(rows(filter).map(plain));
		if (ctx.mode !== "tui" || rows("").length === 0) return listPage(rows(filter), filter);
		const source: ListSource = {
			rows,
			original: (call) => originalOf(session.catchUp(), call),
			act: (verb, call) => answer(session, () => change(session, keep(verb, [call.label]))),
		};
		return overlay(ctx, (screen) => listBrowser(source, screen, filter));
	},
};
