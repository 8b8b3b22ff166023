import { homedir } from "node:os";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
	type ExtensionAPI,
	type ExtensionContext,
	type ExtensionRunner,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import type { Message } from "../../core/base/messages.ts";
import { messageOf } from "../../core/base/text.ts";
import { textTokens } from "../../core/base/tokens.ts";
import type { Branch } from "../../core/branch.ts";
import type { Receipt } from "../../core/cost/savings.ts";
import { tallyOfDecision, tallyOfReceipt } from "../../core/cost/stats.ts";
import type { Decision } from "../../core/edits/decision.ts";
import type { Outgoing } from "../../core/edits/hidden.ts";
import type { ModelProfile } from "../../core/model/profile.ts";
import type { Host } from "../../core/pruning/host.ts";
import { type PlanInput, planInputOf } from "../../core/pruning/plan-input.ts";
import { setupChange } from "../../core/pruning/setup.ts";
import { appendLog, type Facts, factsOf } from "../../disk/log.ts";
import { batchLine, statusLine } from "../../ui/status.ts";
import { tellOfConfig, warn } from "../notify.ts";
import { OwnTools } from "../tools/tools.ts";
import { Agenda } from "./agenda.ts";
import { hasRival, whyUnavailable } from "./conflicts.ts";
import { BranchFollower } from "./entries.ts";
import { Home, type Settings } from "./home.ts";
import { Models, nameOfNext } from "./models.ts";
import { areHandlersRunning } from "./runner.ts";
import { SessionNotWritten, storeDecision } from "./store.ts";

const UNREADABLE =
	"some entries in this session are damaged or from a newer pi-dcp, and are skipped. The others still apply.";

/** pi-dcp in one session. What must outlast the process is not here, but in the session's entries. */
export class Session {
	readonly pi: ExtensionAPI;
	readonly home: Home;
	readonly models: Models;
	readonly tools: OwnTools;
	readonly agenda: Agenda;
	#unavailable: string | undefined;
	#ctx: ExtensionContext;
	#branch?: Branch;
	/** The last request of this process, if there was one. */
	#lastRequest?: { breakpointHeld: boolean };
	#outgoing?: Outgoing;
	#runner?: ExtensionRunner;
	#sideRequests = 0;
	#showsStatus = false;
	readonly #warned = new Set<string>();
	readonly #follower: BranchFollower;

	constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
		this.pi = pi;
		this.#ctx = ctx;
		this.home = new Home(ctx.isProjectTrusted() ? ctx.cwd : undefined, (text, kind) => this.warn(text, kind));
		this.agenda = new Agenda(pi, (action) => this.guarded(action));
		this.models = new Models(pi, ctx);
		this.tools = new OwnTools(pi, (text) => this.warn(text));
		this.#unavailable = whyUnavailable(pi, this.settings.config);
		tellOfConfig(ctx, this.settings);
		if (hasRival(pi)) this.warn(`off, because ${this.#unavailable}. Remove one of the two (see \`pi list\`).`);
		const folders = { cwd: ctx.cwd, home: homedir() };
		const host = { folders, profiles: this.models.profiles, messagesOf: sessionEntryToContextMessages };
		this.#follower = new BranchFollower(host, (receipts) => this.#count(receipts));
	}

	/** The context of the latest event. Pi's contexts are live views of the session, so it serves between events too. */
	get ctx(): ExtensionContext {
		return this.#ctx;
	}

	useContext(ctx: ExtensionContext, runner = this.#runner): void {
		this.#ctx = ctx;
		this.#runner = runner;
	}

	get areHandlersRunning(): boolean {
		return areHandlersRunning(this.#runner);
	}

	/** The settings for the model that the next request will go to. */
	get settings(): Settings {
		return this.home.settingsFor(nameOfNext(this.ctx.model, this.#branch?.conversation.lastReply?.message));
	}

	/** Ends a pause once the file that caused it is mended. Call it between runs. */
	resumeIfMended(): void {
		if (!this.settings.fileToMend) return;
		this.home.readConfigAgain();
		if (this.settings.fileToMend) return;
		this.#unavailable = whyUnavailable(this.pi, this.settings.config);
		tellOfConfig(this.ctx, this.settings);
	}

	get hasSent(): boolean {
		return this.#lastRequest !== undefined;
	}

	noteRequest(breakpointHeld: boolean): void {
		this.#lastRequest = { breakpointHeld };
	}

	/** The last request as it left our `context` hook, if we watch what other extensions make of it. */
	get outgoing(): Outgoing | undefined {
		return this.#outgoing;
	}

	noteOutgoing(outgoing: Outgoing | undefined): void {
		this.#outgoing = outgoing;
	}

	/** The payload that is passing through the extensions' hooks is that of a request of our own. */
	get isSideRequest(): boolean {
		return this.#sideRequests > 0;
	}

	/** Passes the payload of a request of our own through the `before_provider_request` hooks, as Pi does with its own. */
	async throughHooks(payload: unknown): Promise<unknown> {
		this.#sideRequests++;
		try {
			return await this.#runner?.emitBeforeProviderRequest(payload);
		} finally {
			this.#sideRequests--;
		}
	}

	/** For when Pi is idle. */
	runWaiting(): void {
		this.agenda.makeChanges();
		this.agenda.tellNow();
	}

	#count(receipts: readonly Receipt[]): void {
		if (this.#unavailable || !this.settings.config.enabled) return;
		for (const receipt of receipts) this.home.count(tallyOfReceipt(receipt));
	}

	/** Takes in the entries that were added since the last call, and returns the branch. */
	catchUp(): Branch {
		this.#branch = this.#follower.catchUp(this.ctx.sessionManager);
		if (this.#branch.skipped > 0) this.warn(UNREADABLE);
		if (this.#branch.fault) this.#warnOfFault(this.#branch.fault);
		return this.#branch;
	}

	/** The profile of the model that the next request will go to. */
	profileOfNext({ conversation }: Branch): ModelProfile {
		return this.models.current(this.ctx.model, conversation.lastReply?.message);
	}

	/** Without `messages`, the input is that of the stored conversation. With `reply`, it is for the model that gave that. */
	input(messages?: readonly Message[], reply?: AssistantMessage): PlanInput {
		const branch = this.catchUp();
		const active = this.tools.active();
		this.models.profiles.refresh();
		const current = this.profileOfNext(branch);
		const profile = reply ? this.models.profiles.profileFor(reply) : current;
		const skills = this.pi.getCommands().filter(({ source }) => source === "skill");
		const host: Host = {
			...this.settings,
			profile,
			now: Date.now(),
			systemTokens: textTokens(this.ctx.getSystemPrompt()),
			tools: { compress: active.has("compress"), recall: active.has("recall") },
			breakpointHeld: this.#lastRequest?.breakpointHeld ?? false,
			skillFiles: skills.map(({ sourceInfo }) => sourceInfo.path),
			unavailable: this.#unavailable,
		};
		return planInputOf(branch, host, messages);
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
		if (input.ledger.setup) this.record(this.#follower.takeDetour());
		this.record(setupChange(input, this.tools.definitions()));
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

	#warnOfFault(error: unknown): void {
		this.warn(`internal error: ${messageOf(error)}. Earlier decisions still apply.`, "internal");
	}

	/** Must not throw. */
	#report(error: unknown): undefined {
		try {
			if (error instanceof SessionNotWritten) this.warn(error.message);
			else this.#warnOfFault(error);
			this.log("error", { type: error instanceof Error ? error.name : typeof error });
		} catch {
			// The fault may lie in what reporting needs. And once the user has left a session, all that Pi gave us throws.
		}
	}
}
