import { isDeepStrictEqual } from "node:util";
import type { ContextEvent, ExtensionEvent } from "@earendil-works/pi-coding-agent";
import { imagesIn, type Message } from "../../core/base/messages.ts";
import { firstReceipt } from "../../core/cost/receipt.ts";
import { tallyOfReceipt } from "../../core/cost/stats.ts";
import type { Setup } from "../../core/edits/decision.ts";
import { setupOf } from "../../core/pruning/setup.ts";
import { allowedTools } from "../tools/definitions.ts";
import { storeDecision } from "./store.ts";
import type { Surroundings } from "./surroundings.ts";

type Request = Pick<ContextEvent, "messages">;

/** The events of a run that bring no message. A handler of one of them does not run unless it has a stand-in. */
const BARE_EVENTS: ExtensionEvent["type"][] = [
	"session_start",
	"before_agent_start",
	"agent_start",
	"before_provider_request",
	"agent_end",
	"agent_settled",
	"session_shutdown",
];

const withoutSystem = (messages: readonly Message[]): Message[] => messages.filter(({ role }) => role !== "system");

/**
 * A new session's first prompt and its answer, as in a short `pi -p`. There is nothing to prune, to quote or to show, so
 * the pruner is not loaded for it. Its handlers stand in for the pruner's of the same names, and must leave the same
 * request, entries and stats.
 */
export class FirstExchange {
	readonly #surroundings: Surroundings;
	readonly #isNew: boolean;
	readonly #counted: Set<string>;
	#hasOfferedTools = false;
	#setup?: Setup;
	#unfinished?: Request;

	constructor(surroundings: Surroundings) {
		this.#surroundings = surroundings;
		const entries = surroundings.ctx.sessionManager.getEntries();
		this.#isNew = !entries.some(({ type }) => type === "message" || type === "custom");
		this.#counted = new Set(entries.map(({ id }) => id));
	}

	/** The ids of the entries whose cost is in the stats already. */
	get counted(): ReadonlySet<string> {
		return this.#counted;
	}

	get hasOfferedTools(): boolean {
		return this.#hasOfferedTools;
	}

	get hasSent(): boolean {
		return this.#setup !== undefined;
	}

	/** The request as it left our `context` hook, until it has passed those of the other extensions. */
	get unfinished(): Request | undefined {
		return this.#unfinished;
	}

	/** Whether the event is still part of it. */
	includes(event: ExtensionEvent): boolean {
		if (!this.isPossible()) return false;
		const bringsAnother = event.type === "before_agent_start" || event.type === "context";
		if (bringsAnother && this.hasSent) return false;
		if (event.type === "context" || event.type === "context_with_system") return this.#isOnlyPrompt(event.messages);
		if (event.type !== "message_end") return BARE_EVENTS.includes(event.type);
		return event.message.role !== "assistant" || event.message.stopReason === "stop";
	}

	/** The session is new, with nothing to tell, and settings under which `powerOf` says "on" and `lineOf` is Pi's. */
	isPossible(): boolean {
		const { ctx, unavailable } = this.#surroundings;
		const { config, fileToMend } = this.#surroundings.settings();
		const mayBeOff = unavailable || fileToMend || !config.enabled || config.disabledModels.length > 0;
		const tells = ctx.hasUI || config.debug || config.headlessSummary;
		return this.#isNew && !mayBeOff && !tells && config.compaction.at === "100%";
	}

	/** Whether the request is the stored prompt alone, with no image, and no hook has changed it. */
	#isOnlyPrompt(request: readonly Message[]): boolean {
		const stored = withoutSystem(this.#surroundings.ctx.sessionManager.buildSessionProjection().messages);
		const [prompt, another] = stored;
		const isPlain = prompt?.role === "user" && !another && imagesIn(prompt).length === 0;
		return isPlain && isDeepStrictEqual(withoutSystem(request), stored);
	}

	syncTools(): void {
		this.#surroundings.tools.offer(allowedTools(this.#surroundings, this.#surroundings.settings()));
		this.#hasOfferedTools = true;
	}

	pruneRequest({ messages }: Request): void {
		const { pi, ctx, tools } = this.#surroundings;
		this.#unfinished = { messages: structuredClone(messages) };
		const setup = setupOf(true, tools.active().has("compress"), tools.definitions());
		storeDecision(pi, ctx, setup);
		this.#setup = setup;
	}

	finishRequest(): undefined {
		this.#unfinished = undefined;
	}

	/** Adds the request to the stats. */
	settle(): Promise<void> {
		const { ctx, home, models } = this.#surroundings;
		for (const entry of ctx.sessionManager.getBranch()) {
			if (!this.#setup || this.#counted.has(entry.id) || entry.type !== "message") continue;
			if (entry.message.role !== "assistant") continue;
			this.#counted.add(entry.id);
			models.profiles.observe(entry.message);
			const receipt = firstReceipt(entry.message, models.profiles.profileFor(entry.message), this.#setup.toolTokens);
			if (receipt) home.count(tallyOfReceipt(receipt));
		}
		return home.flush();
	}

	shutDown(): Promise<void> {
		return this.settle();
	}
}
