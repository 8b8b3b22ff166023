// Commands that only show.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { originalOf } from "../../core/actions/recall.ts";
import { oneLine } from "../../core/base/text.ts";
import { contextReport } from "../../core/reports/context.ts";
import { type Row, rowsOf } from "../../core/reports/list.ts";
import { configPage } from "../../ui/config-page.ts";
import { contextPage } from "../../ui/context-page.ts";
import { type ListSource, listBrowser, listPage } from "../../ui/list.ts";
import { type Page, plainText } from "../../ui/page.ts";
import { panel } from "../../ui/panel.ts";
import { statsPage } from "../../ui/stats-page.ts";
import { say } from "../notify.ts";
import { inputFor, whyOff } from "../session.ts";
import { type Command, change, requireOn } from "./command.ts";
import { keep } from "./results.ts";

const JSON_OPTION = { takes: "[--json]", accepts: /^(?:--json)?$/, choices: () => [{ value: "--json" }] };

export function show(ctx: ExtensionContext, page: Page): Promise<void> {
	if (ctx.mode !== "tui") return say(ctx, plainText(page));
	return ctx.ui.custom((tui, theme, _keys, done) => panel(page, { tui, theme, close: () => done(undefined) }));
}

export const contextCommand: Command = {
	...JSON_OPTION,
	summary: "What is in the context, and what was saved",
	run(session, ctx, json) {
		const input = inputFor(session, ctx);
		const report = contextReport(input, whyOff(session, input));
		return json ? say(ctx, JSON.stringify(report)) : show(ctx, contextPage(report));
	},
};

export const statsCommand: Command = {
	...JSON_OPTION,
	summary: "Savings over all sessions",
	run(session, ctx, json) {
		session.branchOf(ctx);
		const lifetime = session.home.stats(ctx);
		return json ? say(ctx, JSON.stringify(lifetime)) : show(ctx, statsPage(lifetime, Date.now()));
	},
};

export const configCommand: Command = {
	takes: "",
	summary: "Each setting, its source, and any problems",
	run: (session, ctx) =>
		show(ctx, configPage(session.home.settingsFor(inputFor(session, ctx).profile.model), session.home.paths)),
};

export const listCommand: Command = {
	...JSON_OPTION,
	takes: "[words] [--json]",
	accepts: /^(?:(?:--json|[^\s-]\S*)(?:\s+|$))*$/,
	summary: "Browse what is pruned, pending and kept",
	run(session, ctx, argument) {
		requireOn(session, inputFor(session, ctx));
		const filter = oneLine(argument.replace("--json", ""));
		const rows = (words: string): Row[] => rowsOf(inputFor(session, ctx), words);
		const plain = ({ call, ...row }: Row): object => ({ label: call.label, tool: call.tool, ...row });
		if (argument.includes("--json")) return say(ctx, JSON.stringify(rows(filter).map(plain)));
		if (ctx.mode !== "tui" || rows("").length === 0) return show(ctx, listPage(rows(filter), filter));
		const source: ListSource = {
			rows,
			original: (call) => originalOf(session.branchOf(ctx), call),
			act: (verb, call) => change(session, ctx, keep(verb, [call.label])),
		};
		return ctx.ui.custom((tui, theme, _keys, done) =>
			listBrowser(source, { tui, theme, close: () => done(undefined) }, filter),
		);
	},
};
