import { homedir } from "node:os";
import {
	type AgentBeforeSettleEvent,
	type BoundaryResult,
	type ExtensionAPI,
	type ExtensionContext,
	type SessionEntry,
	sessionEntryToContextMessages,
	type TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import type { Message } from "../core/base/messages.ts";
import { messageOf } from "../core/base/text.ts";
import { textTokens } from "../core/base/tokens.ts";
import type { Branch } from "../core/branch.ts";
import type { Moment } from "../core/compaction/plan.ts";
import type { Receipt } from "../core/cost/savings.ts";
import { tallyOfDecision, tallyOfReceipt } from "../core/cost/stats.ts";
import { type Decision, isOurCompaction } from "../core/edits/decision.ts";
import type { Host } from "../core/pruning/host.ts";
import { type PlanInput, planInputOf } from "../core/pruning/plan-input.ts";
import { setupChange } from "../core/pruning/setup.ts";
import { appendLog, type Facts, factsOf } from "../disk/log.ts";
import { batchLine, compactionLine, statusLine } from "../ui/status.ts";
import { tellOfConfig } from "./config-notice.ts";
import { hasRival, whyUnavailable } from "./conflicts.ts";
import { followBranch } from "./entries.ts";
import { Home, type Settings } from "./home.ts";
import { Models, nameOfNext } from "./models.ts";
import { Neighbours } from "./neighbours.ts";
import { warn } from "./notify.ts";
import { SessionNotWritten, storeDecision } from "./store.ts";
import { OwnTools } from "./tools.ts";

interface Boundaries {
	turn_end: TurnEndEvent;
	agent_before_settle: AgentBeforeSettleEvent;
}
type BoundaryHandler<Name extends keyof Boundaries> = (
	event: Boundaries[Name],
) => BoundaryResult | undefined | Promise<BoundaryResult | undefined>;

const UNREADABLE =
	"some entries in this session are damaged or from a newer pi-dcp, and are skipped. The others still apply.";

/** pi-dcp in one session. What must outlast the process is not here, but in the session's entries. */
export class Session {
	readonly pi: ExtensionAPI;
	readonly home: Home;
	readonly models: Models;
	readonly neighbours = new Neighbours();
	readonly tools: OwnTools;
	#unavailable: string | undefined;
	#ctx: ExtensionContext;
	#branch?: Branch;
	/** What came up during a request, such as a command. It waits until that is answered. */
	readonly #waiting: (() => void)[] = [];
	/** The last request of this process, if there was one. */
	#lastRequest?: { breakpointHeld: boolean };
	/** What ends each handler given to `once`, by its purpose. */
	readonly #watchers = new Map<string, () => void>();
	#compactingFor?: Moment;
	#showsStatus = false;
	readonly #warned = new Set<string>();
	readonly #follow: ReturnType<typeof followBranch>;

	constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
		this.pi = pi;
		this.#ctx = ctx;
		this.home = new Home(ctx.isProjectTrusted() ? ctx.cwd : undefined, (text, kind) => this.warn(text, kind));
		this.models = new Models(pi, ctx);
		this.tools = new OwnTools(pi, (text) => this.warn(text));
		this.#unavailable = whyUnavailable(pi, this.settings.config);
		tellOfConfig(ctx, this.settings);
		if (hasRival(pi)) this.warn(`off, because ${this.#unavailable}. Remove one of the two (see \`pi list\`).`);
		const folders = { cwd: ctx.cwd, home: homedir() };
		const host = { folders, profiles: this.models.profiles, messagesOf: sessionEntryToContextMessages };
		this.#follow = followBranch(host, (entry, receipts) => this.#noteEntry(entry, receipts));
	}

	/** That of the latest event. Pi's contexts are live views of the session, so it serves between events too. */
	get ctx(): ExtensionContext {
		return this.#ctx;
	}

	useContext(ctx: ExtensionContext): void {
		this.#ctx = ctx;
	}

	/** Those for the model that the next request will go to. */
	get settings(): Settings {
		return this.home.settingsFor(nameOfNext(this.ctx.model, this.#branch?.conversation.lastReply?.message));
	}

	/** Ends a pause once the file that caused it is mended. Call it between runs. */
	resumeIfMended(): void {
		if (!this.settings.unreadableFile) return;
		this.home.readConfigAgain();
		if (this.settings.unreadableFile) return;
		this.#unavailable = whyUnavailable(this.pi, this.settings.config);
		tellOfConfig(this.ctx, this.settings);
	}

	get hasSent(): boolean {
		return this.#lastRequest !== undefined;
	}

	noteRequest(breakpointHeld: boolean): void {
		this.#lastRequest = { breakpointHeld };
	}

	/** Runs a task before the next request, or when the run ends. */
	later(task: () => void): void {
		this.#waiting.push(task);
	}

	runWaiting(): void {
		// A new entry can bring something to tell.
		this.catchUp();
		for (const task of this.#waiting.splice(0)) this.guarded(task);
	}

	/**
	 * Handles the next such event of this run, and no later one. While a handler for one of Pi's boundaries exists, Pi
	 * stops its cache warming. A second handler for the same `purpose` takes the place of the first.
	 */
	once<Name extends keyof Boundaries>(name: Name, purpose: string, handler: BoundaryHandler<Name>): void {
		this.stopWatching(purpose);
		const on = this.pi.on as unknown as (name: Name, handler: BoundaryHandler<Name>) => () => void;
		const stop = on(name, (event) => {
			stop();
			return this.guarded(() => handler(event));
		});
		this.#watchers.set(purpose, stop);
	}

	stopWatching(purpose: string): void {
		this.#watchers.get(purpose)?.();
	}

	endRun(): void {
		for (const stop of this.#watchers.values()) stop();
		this.#watchers.clear();
	}

	/** The moment for which we have asked Pi to compact, while it does. */
	get compactingFor(): Moment | undefined {
		return this.#compactingFor;
	}

	/** Compacts by Pi's ordinary route, which tells other extensions and ends any run. Pi reports a failure itself. */
	async compact(moment: Moment): Promise<void> {
		this.#compactingFor = moment;
		await new Promise((done) => this.ctx.compact({ onComplete: done, onError: done }));
		this.#compactingFor = undefined;
	}

	#noteEntry(entry: SessionEntry, receipts: readonly Receipt[]): void {
		const { config } = this.settings;
		if (!this.#unavailable && config.enabled) for (const receipt of receipts) this.home.count(tallyOfReceipt(receipt));
		if (entry.type !== "compaction") return;
		// Pi draws the transcript anew after a compaction, so the line waits until that is done.
		const isTold = isOurCompaction(entry) && config.pruneNotification !== "off" && this.#compactingFor !== "asked";
		if (isTold) this.later(() => this.ctx.ui.notify(compactionLine(this.input(), entry), "info"));
	}

	/** Takes in the entries that were added since the last call, and returns the branch. */
	catchUp(): Branch {
		this.#branch = this.#follow(this.ctx.sessionManager);
		if (this.#branch.skipped > 0) this.warn(UNREADABLE);
		return this.#branch;
	}

	/** Without `messages`, the input is that of the stored conversation. */
	input(messages?: readonly Message[]): PlanInput {
		const branch = this.catchUp();
		const active = this.tools.active();
		const profile = this.models.current(this.ctx.model, branch.conversation.lastReply?.message);
		const skills = this.pi.getCommands().filter(({ source }) => source === "skill");
		const host: Host = {
			...this.settings,
			profile,
			now: Date.now(),
			systemTokens: textTokens(this.ctx.getSystemPrompt()),
			tools: { compress: active.has("compress"), recall: active.has("recall") },
			breakpointHeld: this.#lastRequest?.breakpointHeld ?? false,
			sent: this.neighbours.sent(),
			skillFiles: skills.map(({ sourceInfo }) => sourceInfo.path),
			unavailable: this.#unavailable,
		};
		return planInputOf(branch, host, messages ?? this.neighbours.expected(branch.conversation));
	}

	/** Stores a decision, if there is one, and takes it into the branch before it returns. */
	record(decision: Decision | undefined): void {
		if (!decision) return;
		const { counter, ledger } = this.catchUp();
		const removed = counter.totalRemoved;
		const isFirst = !ledger.hasPruned;
		storeDecision(this.pi, this.ctx, decision);
		this.catchUp();
		const tokens = Math.round(counter.scale * (counter.totalRemoved - removed));
		this.log(decision.kind, { ...factsOf(decision), tokens });
		if (decision.kind !== "batch" && decision.kind !== "compression") return;
		this.home.count(tallyOfDecision(decision, tokens, isFirst));
		// In the TUI, a line of the type "chat" is the entry itself, rendered.
		const { pruneNotification, pruneNotificationType } = this.settings.config;
		const isTold = pruneNotification === "detailed" && (pruneNotificationType !== "chat" || this.ctx.mode !== "tui");
		if (decision.kind === "batch" && isTold) this.ctx.ui.notify(batchLine(decision), "info");
	}

	recordSetup(input: PlanInput): void {
		this.record(setupChange(input, [...this.tools.active().values()].join("")));
	}

	showStatus(input = this.input()): void {
		if (!this.ctx.hasUI || this.#unavailable) return;
		const isShown = input.config.enabled && input.config.pruneNotification !== "off";
		if (isShown || this.#showsStatus) this.ctx.ui.setStatus("dcp", isShown ? statusLine(input) : undefined);
		this.#showsStatus = isShown;
	}

	/** Each kind of warning is given once. */
	warn(text: string, kind = text): void {
		if (!this.#warned.has(kind)) warn(this.ctx, text);
		this.#warned.add(kind);
	}

	log(event: string, facts: Facts): void {
		if (this.settings.config.debug) this.home.onDisk((dir) => appendLog(dir, event, facts));
	}

	/** A fault of ours must not stop Pi, nor block a tool, which is what a throwing `tool_call` handler does. */
	guarded<Result>(action: () => Result): Result | undefined {
		try {
			const result = action();
			return result instanceof Promise ? (result.catch((error) => this.#report(error)) as Result) : result;
		} catch (error) {
			return this.#report(error);
		}
	}

	#report(error: unknown): undefined {
		if (error instanceof SessionNotWritten) this.warn(error.message);
		else this.warn(`internal error: ${messageOf(error)}. Earlier decisions still apply.`, "internal");
		this.log("error", { type: error instanceof Error ? error.name : typeof error });
	}
}
