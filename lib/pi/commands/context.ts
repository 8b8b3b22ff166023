import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { sumOf } from "../../core/base/messages.ts";
import { textTokens } from "../../core/base/tokens.ts";
import { contextReport, type SystemParts } from "../../core/reports/context.ts";
import { contextPage } from "../../ui/context-page.ts";
import { forecast } from "../forecast.ts";
import { asSent } from "../tools/tools.ts";
import { type Command, JSON_OPTION } from "./command.ts";

/** In estimated tokens. */
function systemParts(pi: ExtensionAPI, ctx: ExtensionCommandContext): SystemParts {
	const prompt = ctx.getSystemPrompt();
	const { hiddenTools = [], contextFiles: files = [] } = ctx.getSystemPromptOptions();
	const declared = pi.getActiveTools().filter((name) => !hiddenTools.includes(name));
	const sent = pi.getAllTools().filter(({ name }) => declared.includes(name));
	const tools = sumOf(sent.map(asSent), textTokens);
	const skills = sumOf(prompt.match(/^<skills>$.*?^<\/skills>$/gms) ?? [], textTokens);
	// Another extension can replace the whole prompt.
	const contextFiles = sumOf(files, ({ content }) => (prompt.includes(content) ? textTokens(content) : 0));
	return { tools, skills, contextFiles, rest: Math.max(0, textTokens(prompt) - skills - contextFiles) };
}

export const contextCommand: Command = {
	...JSON_OPTION,
	summary: "What is in the context, and what was saved",
	run(session, json, ctx) {
		const report = contextReport(session.input(), forecast(session), systemParts(session.pi, ctx));
		return json ? JSON.stringify(report) : contextPage(report);
	},
};
