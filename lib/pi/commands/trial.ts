import type { AssistantMessage, Context, Tool } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import { isSent, type Message, sumOf, withoutThinking } from "../../core/base/messages.ts";
import { messageOf, short } from "../../core/base/text.ts";
import { messageTokens, textTokens } from "../../core/base/tokens.ts";
import { ratesAt } from "../../core/model/profile.ts";
import { type Asked, trialReport } from "../../core/reports/trial.ts";
import { sampleSteps } from "../../replay/sample.ts";
import { progressBar } from "../../ui/replay-page.ts";
import { money } from "../../ui/status.ts";
import { trialPage } from "../../ui/trial-page.ts";
import { modelNamed } from "../models.ts";
import { say } from "../notify.ts";
import { type Command, parseOptions, wordsOfLine } from "./command.ts";
import { pathsToPlay, replayHostIn, replayOptions } from "./replay.ts";
import { show } from "./see.ts";

const USAGE = "/dcp trial [path] [--steps N] [--model PROVIDER/ID] [--json] [--yes]";
const MOST_STEPS = 1000;
/** For the estimate of the price. */
const REPLY_TOKENS = 500;
const FAILURES_IN_A_ROW = 3;

/** The recorded replies pass as another model's, so that Pi leaves out thinking which is bound to their old prefix. */
function contextOf(messages: readonly Message[], systemPrompt: string, tools: Tool[]): Context {
	const foreign = messages.map((message) =>
		message.role === "assistant" ? { ...withoutThinking(message), model: "recorded" } : message,
	);
	return { systemPrompt, tools, messages: convertToLlm(foreign) };
}

function estimateOf({ systemPrompt = "", tools, messages }: Context, scale: number): number {
	return scale * (textTokens(systemPrompt + JSON.stringify(tools)) + sumOf(messages, messageTokens));
}

async function isApproved(ctx: ExtensionContext, question: string, yes: boolean | undefined): Promise<boolean> {
	if (!yes && !ctx.hasUI) throw new Error(`${question} Nothing was sent: add --yes to go ahead.`);
	return yes || ctx.ui.confirm("Run the trial?", question);
}

export const trialCommand: Command = {
	takes: "[path]",
	summary: "Test on your own model whether pruning harms",
	accepts: /^/,
	choices: () => ["--steps", "--model", "--json", "--yes"].map((value) => ({ value })),
	async run(session, ctx, line) {
		const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
		const { values, positionals } = parseOptions(
			wordsOfLine(line),
			{ steps: text, model: text, json: flag, yes: flag },
			USAGE,
		);
		const count = Number(values.steps ?? 20);
		if (!Number.isInteger(count) || count < 1 || count > MOST_STEPS)
			throw new Error(`--steps must be a whole number from 1 to ${MOST_STEPS}.\nUsage: ${USAGE}`);
		const model = values.model === undefined ? ctx.model : modelNamed(ctx.modelRegistry, values.model);
		if (!model) throw new Error(`Pi knows no model ${values.model ?? "to ask"}. Give it as --model PROVIDER/ID.`);
		const host = replayHostIn(session, ctx);
		const profile = session.models.profileFor({ provider: model.provider, model: model.id, api: model.api });
		const steps = await sampleSteps(
			pathsToPlay(positionals, host),
			replayOptions(host, host.settingsFor, model),
			count,
			profile.compaction.above,
		);
		if (steps.length === 0) throw new Error("No recorded step has anything pruned. /dcp replay shows what was read.");

		const active = session.pi.getActiveTools();
		const tools = session.pi
			.getAllTools()
			.flatMap(({ name, description, parameters }) => (active.includes(name) ? { name, description, parameters } : []));
		const requests = steps.map((step) => ({
			step,
			unpruned: contextOf(
				step.unpruned,
				ctx.getSystemPrompt(),
				tools.filter(({ name }) => !session.tools.has(name)),
			),
			pruned: contextOf(step.pruned, ctx.getSystemPrompt(), tools),
		}));
		const sizes = requests.flatMap(({ step, unpruned, pruned }) =>
			[unpruned, unpruned, pruned].map((one) => estimateOf(one, step.scale)),
		);
		const price = sumOf(sizes, (size) => size * ratesAt(profile, size).miss + REPLY_TOKENS * profile.base.output);
		const cost = profile.billing === "money" ? `, about ${money(price)} if nothing is cached` : "";
		const question = `This sends your recorded sessions to ${profile.model}: ${sizes.length} requests, ${short(sumOf(sizes, Number))} tokens${cost}.`;
		if (!(await isApproved(ctx, question, values.yes))) return say(ctx, "Nothing was sent.");

		const stop = new AbortController();
		const unlisten = ctx.ui.onTerminalInput((key) => {
			if (matchesKey(key, "escape")) stop.abort();
			return { consume: stop.signal.aborted };
		});
		const level = session.pi.getThinkingLevel();
		const options = {
			signal: stop.signal,
			disableContinuation: true,
			reasoning: model.reasoning && level !== "off" ? level : undefined,
		};
		const ask = async (context: Context): Promise<AssistantMessage> => {
			const reply = await ctx.modelRegistry.streamSimple(model, context, options).result();
			if (!isSent(reply)) throw new Error(reply.errorMessage);
			return reply;
		};
		const asked: Asked[] = [];
		const failures: string[] = [];
		let inARow = 0;
		for (const [at, { step, unpruned, pruned }] of requests.entries()) {
			if (stop.signal.aborted || inARow >= FAILURES_IN_A_ROW) break;
			host.progress(
				progressBar(
					"trial",
					at / requests.length,
					`step ${at + 1} of ${requests.length}${ctx.mode === "tui" ? ", Esc stops" : ""}`,
				),
			);
			try {
				asked.push({
					step,
					first: await ask(unpruned),
					second: await ask(unpruned),
					pruned: await ask(pruned),
					estimate: estimateOf(pruned, step.scale),
				});
				inARow = 0;
			} catch (error) {
				if (!stop.signal.aborted) failures.push(messageOf(error));
				inARow++;
			}
		}
		unlisten();
		host.progress("");
		const report = trialReport(profile.model, steps.length, asked, failures);
		await (values.json ? say(ctx, JSON.stringify(report)) : show(ctx, trialPage(report)));
	},
};
