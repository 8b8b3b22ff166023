import { createHash } from "node:crypto";
import { homedir } from "node:os";
import {
	type ExtensionAPI,
	type ExtensionContext,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { imagesIn, type Message, sumOf } from "../core/base/messages.ts";
import { messageOf, short } from "../core/base/text.ts";
import { textTokens } from "../core/base/tokens.ts";
import { isDisabled } from "../core/config/limits.ts";
import { lastReply, type StoredMessage } from "../core/conversation/conversation.ts";
import { tallyOfDecision, tallyOfReceipt } from "../core/cost/stats.ts";
import { scaleOf, totalOf } from "../core/cost/token-counter.ts";
import { type Decision, ENTRY_TYPE, isOurCompaction, type Setup, writeDecision } from "../core/edits/decision.ts";
import { passesLimits } from "../core/policy/images.ts";
import { setupChange } from "../core/policy/plan.ts";
import type { Branch } from "../core/state/branch.ts";
import { type PlanInput, planInputOf, unprunedSizeOf } from "../core/state/plan-input.ts";
import { factsOf } from "../disk/log.ts";
import { batchLine, compactionLine } from "../ui/status.ts";
import { hasRival, isChildPi } from "./conflicts.ts";
import { followBranch } from "./entries.ts";
import { type Home, openHome, type Settings } from "./home.ts";
import { createModels, type Models } from "./models.ts";
import { createWarn, type Warn } from "./notify.ts";
import { type Received, trackReceived } from "./received.ts";
import { createSummaries, type Summaries } from "./summaries.ts";

export const OFF_FLAG = "no-dcp";

/** pi-dcp in one session. What must outlast the process is not here, but in the session's entries. */
export interface Session {
	readonly pi: ExtensionAPI;
	readonly home: Home;
	readonly models: Models;
	readonly summaries: Summaries;
	readonly warn: Warn;
	readonly branchOf: (ctx: ExtensionContext) => Branch;
	/** Why we are off until the next launch or `/reload`, if we are. */
	readonly unavailable: string | undefined;
	/** The tools that we registered, with their definitions as sent, and those to make active again once we are on. */
	readonly tools: Map<string, string>;
	readonly toolsToRestore: Set<string>;
	/** Commands given during a request. They wait until it is answered. */
	readonly waiting: ((ctx: ExtensionContext) => void)[];
	readonly received: Received;
	/** A request was made in this process. */
	hasSent: boolean;
	/** Set while we wait for the end of a step in order to compact. */
	stopWaiting: (() => void) | undefined;
	breakpointHeld: boolean;
	showsStatus: boolean;
}

function whyUnavailable(pi: ExtensionAPI, { config }: Settings): string | undefined {
	if (pi.getFlag(OFF_FLAG)) return "Pi was started with --no-dcp";
	if (!config.experimental.allowSubAgents && isChildPi()) return "this is a sub-agent, and allowSubAgents is false";
	return hasRival(pi) ? "another extension also provides /dcp, probably @davecodes/pi-dcp" : undefined;
}

export function openSession(pi: ExtensionAPI, ctx: ExtensionContext): Session {
	const warn = createWarn();
	const home = openHome(ctx, warn);
	const models = createModels(pi, ctx);
	const summaries = createSummaries(pi, models, warn);
	const unavailable = whyUnavailable(pi, home.settingsFor());
	const { problems } = home.settingsFor();
	if (problems.length > 0) warn(ctx, problems.join("\n"));
	if (hasRival(pi)) warn(ctx, `off, because ${unavailable}. Remove one of the two (see \`pi list\`).`);
	const sources = {
		place: { cwd: ctx.cwd, home: homedir() },
		messagesOf: sessionEntryToContextMessages,
		...models,
	};
	const waiting: Session["waiting"] = [];
	const branchOf = followBranch(sources, warn, (entry, receipts) => {
		const { config } = home.settingsFor();
		if (!unavailable && config.enabled) for (const receipt of receipts) home.count(tallyOfReceipt(receipt));
		if (entry.type === "compaction") summaries.cancel();
		// Pi draws the transcript anew after a compaction, so the line waits until that is done.
		if (entry.type === "compaction" && isOurCompaction(entry) && config.pruneNotification !== "off")
			waiting.push((later) => later.ui.notify(compactionLine(entry), "info"));
	});
	const fresh = {
		tools: new Map(),
		toolsToRestore: new Set<string>(),
		waiting,
		received: trackReceived(),
		hasSent: false,
		stopWaiting: undefined,
		breakpointHeld: false,
		showsStatus: false,
	};
	return { pi, home, models, summaries, warn, branchOf, unavailable, ...fresh };
}

function activeTools({ pi, tools }: Session): [name: string, definition: string][] {
	const active = pi.getActiveTools();
	return [...tools].filter(([name]) => active.includes(name));
}

/** Without `messages`, the input is that of the stored conversation. */
export function inputFor(session: Session, ctx: ExtensionContext, messages?: readonly Message[]): PlanInput {
	const { pi, home, models, received, breakpointHeld } = session;
	const branch = session.branchOf(ctx);
	const reply = lastReply(branch.conversation)?.message;
	const profile = models.current(ctx, reply?.role === "assistant" ? reply : undefined);
	const active = new Map(activeTools(session));
	const host = {
		...home.settingsFor(profile.model),
		profile,
		now: Date.now(),
		systemTokens: textTokens(ctx.getSystemPrompt()),
		tools: { compress: active.has("compress"), recall: active.has("recall") },
		breakpointHeld,
		canQuote: (stored: StoredMessage) => received.canQuote(stored, messages !== undefined),
		skillFiles: pi.getCommands().flatMap(({ source, sourceInfo }) => (source === "skill" ? sourceInfo.path : [])),
	};
	return planInputOf(branch, host, messages ?? received.messages(branch.conversation));
}

export function whyOff({ unavailable }: Session, { branch, config, profile }: PlanInput): string | undefined {
	if (unavailable) return unavailable;
	if (!config.enabled) return '"enabled" is false in the config';
	if (branch.ledger.power !== undefined) return branch.ledger.power ? undefined : "of /dcp off";
	return isDisabled(config, profile.model) ? `${profile.model} is in disabledModels` : undefined;
}

/** Why earlier decisions stay in force although we are off, if they do: no request may pass the window. */
export function whyStillPruned(input: PlanInput): string | undefined {
	const { branch, profile } = input;
	const { ledger, counter, conversation } = branch;
	if (!ledger.setup?.active || !ledger.hasPruned) return undefined;
	const unpruned = unprunedSizeOf(input);
	const images = [...conversation.live.values()].flatMap(({ message }) => imagesIn(message));
	const excess =
		(unpruned * (counter.anchor ? 1 : input.policy.uncounted) > profile.compaction.above &&
			`is ${short(unpruned)} tokens, too much for a window of ${short(profile.window)}`) ||
		(passesLimits(
			profile,
			unpruned,
			images.length,
			sumOf(images, ({ data }) => data.length),
		) &&
			"has more images than the provider takes in one request");
	return excess
		? `Unpruned, this session ${excess}. What is pruned stays so until the next compaction, and nothing more is pruned. /compact ends that now.`
		: undefined;
}

/** Stores a decision, if there is one, and takes it into the branch before it returns. */
export type Recorder = (decision: Decision | undefined) => void;

export function recorderFor(session: Session, ctx: ExtensionContext): Recorder {
	const { pi, home, branchOf } = session;
	return (given) => {
		if (!given) return;
		const decision = given.kind === "batch" ? session.summaries.join(branchOf(ctx), given) : given;
		const { counter, ledger } = branchOf(ctx);
		const removed = totalOf(counter.removed);
		const first = !ledger.hasPruned;
		pi.appendEntry(ENTRY_TYPE, writeDecision(decision));
		branchOf(ctx);
		const tokens = Math.round(scaleOf(counter) * (totalOf(counter.removed) - removed));
		const tally = tallyOfDecision(decision, tokens, first);
		if (tally) home.count(tally);
		home.log(ctx, decision.kind, { ...factsOf(decision), tokens });
		// In the TUI, a line of the type "chat" is the entry itself, rendered.
		const { pruneNotification, pruneNotificationType } = home.settingsFor().config;
		const rendered = pruneNotificationType === "chat" && ctx.mode === "tui";
		if (decision.kind === "batch" && pruneNotification === "detailed" && !rendered)
			ctx.ui.notify(batchLine(decision), "info");
	};
}

/** Makes the ledger say whether we are on and which tools the model sees, since both change the request. */
export function updateSetup(session: Session, input: PlanInput, record: Recorder): void {
	const definitions = activeTools(session)
		.map(([, definition]) => definition)
		.join("");
	const active = !whyOff(session, input) || whyStillPruned(input) !== undefined;
	const setup: Setup = {
		kind: "setup",
		active,
		labels: active && input.tools.compress,
		toolTokens: textTokens(definitions),
		toolHash: createHash("sha256").update(definitions).digest("hex").slice(0, 8),
	};
	record(setupChange(input, setup));
}

/** A fault of ours must not stop Pi, nor block a tool, which is what a throwing `tool_call` handler does. */
export function guarded<Result>(session: Session, ctx: ExtensionContext, action: () => Result): Result | undefined {
	try {
		return action();
	} catch (error) {
		session.warn(ctx, `internal error: ${messageOf(error)}. Earlier decisions still apply.`, "internal");
		session.home.log(ctx, "error", { type: error instanceof Error ? error.name : typeof error });
		return undefined;
	}
}
