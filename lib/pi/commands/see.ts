// Commands that only show.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { originalOf } from "../../core/actions/recall.ts";
import { contextReport, rowsOf } from "../../core/reports/context.ts";
import { configPage } from "../../ui/config-page.ts";
import { contextPage } from "../../ui/context-page.ts";
import { listBrowser, listPage } from "../../ui/list.ts";
import type { Page } from "../../ui/page.ts";
import { plainText } from "../../ui/page.ts";
import { panel } from "../../ui/panel.ts";
import { statsPage } from "../../ui/stats-page.ts";
import { say } from "../notify.ts";
import { inputFor, whyOff } from "../session.ts";
import type { Command } from "./command.ts";
import { change, requireOn } from "./command.ts";
import { keep } from "./steer.ts";

const JSON_OPTION = { takes: "[--json]", accepts: /^(?:--json)?$/, choices: () => [{ value: "--json" }] };

export function show(ctx: ExtensionContext, page: Page): Promise<void> {
	if (ctx.mode !== "tui") return say(ctx, plainText(page));
	return ctx.ui.custom((tui, theme, _keys, done) => panel(page, { tui, theme, close: () => done(undefined) }));
}

export const contextCommand: Command = {
	...JSON_OPTION,
	summary: "What is in the context, what was saved and what waits",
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
	summary: "Each setting, where it came from, and any problems",
	run: ({ home }, ctx) => show(ctx, configPage(home, home.paths)),
};

export const listCommand: Command = {
	takes: "",
	summary: "Browse what is pruned, pending and largest",
	run(session, ctx) {
		requireOn(session, inputFor(session, ctx));
		const items = () => rowsOf(inputFor(session, ctx));
		if (ctx.mode !== "tui" || items().length === 0) return show(ctx, listPage(items()));
		return ctx.ui.custom((tui, theme, _keys, done) =>
			listBrowser(
				{
					items,
					original: (call) => originalOf(session.branchOf(ctx), call),
					act: (verb, call) => change(session, ctx, keep(verb, call.label)),
				},
				{ tui, theme, close: () => done(undefined) },
			),
		);
	},
};
