import type { Api, AssistantMessage, Context, Model } from "@earendil-works/pi-ai";
import { isSent, type Message, sumOf, toolCallsOf, withoutThinking } from "../../core/base/messages.ts";
import { messageOf, printable, short } from "../../core/base/text.ts";
import { messageTokens, textTokens } from "../../core/base/tokens.ts";
import { TRIAL_USAGE } from "../../core/edits/decision.ts";
import { type ModelProfile, nameOfModel, ratesAt } from "../../core/model/profile.ts";
import { type Asked, type TrialReport, type TrialStep, trialReport } from "../../core/reports/trial.ts";
import { sampleSteps } from "../../replay/sample.ts";
import { progressBar } from "../../ui/replay-page.ts";
import { money } from "../../ui/status.ts";
import { trialPage } from "../../ui/trial-page.ts";
import { modelNamed } from "../session/models.ts";
import type { Session } from "../session/session.ts";
import { bookUsage, listenForEscape, messagesToSend, sideOptions } from "../side-request.ts";
import { type Command, FLAG, parseOptions, TEXT, wordsOfLine } from "./command.ts";
import { pathsToPlay, replayHostIn, replayOptions } from "./replay.ts";

const USAGE = "/dcp trial [path] [--steps N] [--model PROVIDER/ID] [--json] [--yes]";
const OPTIONS = { steps: TEXT, model: TEXT, json: FLAG, yes: FLAG };
const MOST_STEPS = 1000;
/** The size of a reply, for the estimate of the price. */
const REPLY_TOKENS = 500;
const FAILURES_IN_A_ROW = 3;
const UNWATCHED = "What another extension hides from requests is left out only if pi-dcp saw that happen.";

type Request = Pick<Asked, "step"> & Record<"unpruned" | "pruned", Context>;

/**
 * A recorded reply passes as another model's, so that Pi leaves out thinking which is bound to its old prefix. Gemini's
 * signatures are not bound, and it refuses a call without its own, so such a reply stays as it is.
 */
function replayable(message: Message): Message {
	if (message.role !== "assistant") return message;
	const isGemini = message.api.startsWith("google") || /gemini/i.test(message.model);
	const isSigned = isGemini || toolCallsOf(message).some(({ thoughtSignature }) => thoughtSignature);
	return isSigned ? message : { ...withoutThinking(message), model: "recorded" };
}

/** Every request of the trial is made here. */
function contextOf(session: Session, step: TrialStep, arm: "unpruned" | "pruned"): Context {
	const { pi, ctx, tools: ours } = session;
	const names = pi.getActiveTools().filter((name) => arm === "pruned" || !ours.has(name));
	const active = pi.getAllTools().filter(({ name }) => names.includes(name));
	const tools = active.map(({ name, description, parameters }) => ({ name, description, parameters }));
	return { systemPrompt: ctx.getSystemPrompt(), tools, messages: messagesToSend(session, step[arm].map(replayable)) };
}

function requestFor(session: Session, step: TrialStep): Request {
	return { step, unpruned: contextOf(session, step, "unpruned"), pruned: contextOf(session, step, "pruned") };
}

/** Pi's `confirm` starts on "Yes", where a stray Enter would spend money. */
async function agrees({ ctx }: Session, question: string): Promise<boolean> {
	return (await ctx.ui.select(`Run the trial?\n${printable(question)}`, ["No", "Yes"])) === "Yes";
}

function estimateOf({ systemPrompt = "", tools, messages }: Context, { scale }: TrialStep): number {
	return scale * (textTokens(systemPrompt + JSON.stringify(tools)) + sumOf(messages, messageTokens));
}

function questionAbout(requests: readonly Request[], profile: ModelProfile): string {
	const sizes = requests.flatMap(({ step, unpruned, pruned }) =>
		[unpruned, unpruned, pruned].map((one) => estimateOf(one, step)),
	);
	const price = sumOf(sizes, (size) => size * ratesAt(profile, size).miss + REPLY_TOKENS * profile.base.output);
	const cost = profile.billing === "money" ? `, about ${money(price)} if nothing is cached` : "";
	return `This sends your recorded sessions to ${profile.model}: ${sizes.length} requests, ${short(sumOf(sizes, Number))} tokens${cost}. ${UNWATCHED}`;
}

/** Asks about each step, until Esc is pressed or too many fail. */
async function askAll(session: Session, model: Model<Api>, requests: readonly Request[]): Promise<TrialReport> {
	const { pi, ctx } = session;
	const { progress } = replayHostIn(session);
	const { escaped, unlisten } = listenForEscape(ctx);
	const level = pi.getThinkingLevel();
	const reasoning = model.reasoning && level !== "off" ? level : undefined;
	const ask = async (context: Context): Promise<AssistantMessage> => {
		const options = { ...sideOptions(session), signal: escaped, reasoning };
		const reply = await ctx.modelRegistry.streamSimple(model, context, options).result();
		bookUsage(session, TRIAL_USAGE, reply);
		if (!isSent(reply)) throw new Error(reply.errorMessage);
		return reply;
	};
	const asked: Asked[] = [];
	const failures: string[] = [];
	let failedInARow = 0;
	for (const [at, { step, unpruned, pruned }] of requests.entries()) {
		if (escaped.aborted || failedInARow >= FAILURES_IN_A_ROW) break;
		const where = `step ${at + 1} of ${requests.length}${ctx.mode === "tui" ? ", Esc stops" : ""}`;
		progress(progressBar("trial", at / requests.length, where));
		try {
			const [first, second] = [await ask(unpruned), await ask(unpruned)];
			asked.push({ step, first, second, pruned: await ask(pruned), estimate: estimateOf(pruned, step) });
			failedInARow = 0;
		} catch (error) {
			if (!escaped.aborted) failures.push(messageOf(error));
			failedInARow++;
		}
	}
	unlisten();
	progress("");
	return trialReport(nameOfModel(model), requests.length, asked, failures);
}

export const trialCommand: Command = {
	takes: "[path]",
	summary: "Test if pruning changes your model's steps",
	accepts: /^/,
	choices: Object.keys(OPTIONS).map((name) => `--${name}`),
	async run(session, line, ctx) {
		const { values, positionals } = parseOptions(wordsOfLine(line), OPTIONS, USAGE);
		const count = Number(values.steps ?? 20);
		if (!Number.isInteger(count) || count < 1 || count > MOST_STEPS)
			throw new Error(`--steps must be a whole number from 1 to ${MOST_STEPS}.\nUsage: ${USAGE}`);
		const model = values.model === undefined ? ctx.model : modelNamed(ctx.modelRegistry, values.model);
		if (!model) throw new Error(`Pi knows no model ${values.model ?? "to ask"}. Give it as --model PROVIDER/ID.`);
		const host = replayHostIn(session);
		const profile = session.models.profileOf(model);
		const options = replayOptions(host, host.settingsFor, model);
		const steps = await sampleSteps(pathsToPlay(positionals, host), options, count, profile.compaction.above);
		if (steps.length === 0) throw new Error("No recorded step has anything pruned. /dcp replay shows what was read.");

		const requests = steps.map((step) => requestFor(session, step));
		const question = questionAbout(requests, profile);
		if (!values.yes && !ctx.hasUI) throw new Error(`${question} Nothing was sent: add --yes to go ahead.`);
		if (!values.yes && !(await agrees(session, question))) return "Nothing was sent.";
		const report = await askAll(session, model, requests);
		session.showStatus();
		session.catchUp();
		await session.home.flush(1);
		return values.json ? JSON.stringify(report) : trialPage(report);
	},
};
