import { contextReport } from "../../core/reports/context.ts";
import { contextPage } from "../../ui/context-page.ts";
import { forecast } from "../forecast.ts";
import { type Command, JSON_OPTION } from "./command.ts";

export const contextCommand: Command = {
	...JSON_OPTION,
	summary: "What is in the context, and what was saved",
	run(session, json) {
		const report = contextReport(session.input(), forecast(session));
		return json ? JSON.stringify(report) : contextPage(report);
	},
};
