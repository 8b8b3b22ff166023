import { homedir } from "node:os";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
	type ExtensionAPI,
	type ExtensionContext,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import type { Message } from "../../core/base/messages.ts";
import { textTokens } from "../../core/base/tokens.ts";
import type { Branch } from "../../core/branch.ts";
import type { Receipt } from "../../core/cost/receipt.ts";
import { tallyOfDecision, tallyOfReceipt } from "../../core/cost/stats.ts";
import type { Decision } from "../../core/edits/decision.ts";
import type { Outgoing } from "../../core/edits/hidden.ts";
import type { ModelProfile } from "../../core/model/profile.ts";
import type { Host } from "../../core/pruning/host.ts";
import { type PlanInput, planInputOf } from "../../core/pruning/plan-input.ts";
import { setupChange } from "../../core/pruning/setup.ts";
import { type Facts, factsOf } from "../../disk/log.ts";
import { batchLine, statusLine } from "../../ui/status.ts";
import type { OwnTools } from "../tools/tools.ts";
import { Agenda } from "./agenda.ts";
import { BranchFollower } from "./entries.ts";
import type { Home, Settings } from "./home.ts";
import type { Models } from "./models.ts";
import { areHandlersRunning } from "./runner.ts";
import { storeDecision } from "./store.ts";
import type { Surroundings } from "./surroundings.ts";

const UNREADABLE =
	"some entries in this session are damaged or from a newer pi-dcp, and are skipped. The others still apply.";

/** pi-dcp in one session. What must outlast the process is not here, but in the session's entries. */
export class Session {
	readonly surroundings: Surroundings;
	readonly pi: ExtensionAPI;
	readonly home: Home;
	readonly models: Models;
	readonly tools: OwnTools;
	readonly agenda: Agenda;
	#branch?: Branch;
	/** The last request of this process, if there was one. */
	#lastRequest?: { breakpointHeld: boolean };
	#outgoing?: Outgoing;
	#sideRequests = 0;
	#showsStatus = false;
	readonly #follower: BranchFollower;

	/** `counted` are the ids of the entries whose cost is in the stats already. */
	constructor(surroundings: Surroundings, counted: Iterable<string>) {
		const { pi, ctx, home, models, tools } = surroundings;
		this.surroundings = surroundings;
		this.pi = pi;
		this.home = home;
		this.models = models;
		this.tools = tools;
		this.agenda = new Agenda(pi, (action) => this.guarded(action));
		const folders = { cwd: ctx.cwd, home: homedir() };
		const host = { folders, profiles: models.profiles, messagesOf: sessionEntryToContextMessages };
		this.#follower = new BranchFollower(host, counted, (receipts) => this.#count(receipts));
	}

	get ctx(): ExtensionContext {
		return this.surroundings.ctx;
	}

	get areHandlersRunning(): boolean {
		return areHandlersRunning(this.surroundings.runner);
	}

	/** The settings for the model that the next request will go to. */
	get settings(): Settings {
		return this.surroundings.settings(this.#branch?.conversation.lastReply?.message);
	}

	/** Ends a pause once the file that caused it is mended. Call it between runs. */
	resumeIfMended(): void {
		if (!this.settings.fileToMend) return;
		this.home.readConfigAgain();
		if (!this.settings.fileToMend) this.surroundings.applySettings(this.settings);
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
			return await this.surroundings.runner?.emitBeforeProviderRequest(payload);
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
		if (this.surroundings.unavailable || !this.settings.config.enabled) return;
		for (const receipt of receipts) this.home.count(tallyOfReceipt(receipt));
	}

	/** Takes in the entries that were added since the last call, and returns the branch. */
	catchUp(): Branch {
		this.#branch = this.#follower.catchUp(this.ctx.sessionManager);
		if (this.#branch.skipped > 0) this.warn(UNREADABLE);
		if (this.#branch.fault) this.surroundings.warnOfFault(this.#branch.fault);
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
			unavailable: this.surroundings.unavailable,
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
		if (!this.ctx.hasUI || this.surroundings.unavailable) return;
		const isShown = input.config.enabled && input.config.pruneNotification !== "off";
		if (isShown || this.#showsStatus) this.ctx.ui.setStatus("dcp", isShown ? statusLine(input) : undefined);
		this.#showsStatus = isShown;
	}

	warn(text: string, kind?: string): void {
		this.surroundings.warn(text, kind);
	}

	log(event: string, facts: Facts): void {
		this.surroundings.log(event, facts, this.settings);
	}

	guarded<Result>(action: () => Result): Result | undefined {
		return this.surroundings.guarded(action);
	}
}
