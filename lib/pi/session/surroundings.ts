import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../core/base/text.ts";
import { appendLog, type Facts } from "../../disk/log.ts";
import { tellOfConfig, warn } from "../notify.ts";
import { type Answers, OwnTools } from "../tools/tools.ts";
import { hasRival, whyUnavailable } from "./conflicts.ts";
import { Home, type Settings } from "./home.ts";
import { Models, nameOfNext } from "./models.ts";
import { SessionNotWritten } from "./store.ts";

/** All of a session but its conversation: Pi, the user's files, the models, our tools, and the way to warn the user. */
export class Surroundings {
	readonly pi: ExtensionAPI;
	readonly home: Home;
	readonly models: Models;
	readonly tools: OwnTools;
	readonly answers: Answers;
	#ctx: ExtensionContext;
	#runner?: ExtensionRunner;
	#unavailable: string | undefined;
	readonly #warned = new Set<string>();

	constructor(pi: ExtensionAPI, ctx: ExtensionContext, answers: Answers) {
		this.pi = pi;
		this.#ctx = ctx;
		this.answers = answers;
		this.home = new Home(ctx.isProjectTrusted() ? ctx.cwd : undefined, (text, kind) => this.warn(text, kind));
		this.models = new Models(pi, ctx);
		this.tools = new OwnTools(pi, (text) => this.warn(text));
		this.applySettings(this.settings());
		if (hasRival(pi)) this.warn(`off, because ${this.#unavailable}. Remove one of the two (see \`pi list\`).`);
	}

	/** The context of the latest event. Pi's contexts are live views of the session, so it serves between events too. */
	get ctx(): ExtensionContext {
		return this.#ctx;
	}

	/** Undefined where the host runs a copy of Pi other than the one that we import. */
	get runner(): ExtensionRunner | undefined {
		return this.#runner;
	}

	useContext(ctx: ExtensionContext, runner = this.#runner): void {
		this.#ctx = ctx;
		this.#runner = runner;
	}

	/** Why we are off whatever the session says, if we are. */
	get unavailable(): string | undefined {
		return this.#unavailable;
	}

	/** The settings for the model that the next request will go to. Behind a router, `lastReply` tells which that is. */
	settings(lastReply?: AssistantMessage): Settings {
		return this.home.settingsFor(nameOfNext(this.#ctx.model, lastReply));
	}

	/** For settings that were just read: tells what is wrong in them, and finds out whether they let us run here. */
	applySettings(settings: Settings): void {
		this.#unavailable = whyUnavailable(this.pi, settings.config);
		tellOfConfig(this.#ctx, settings);
	}

	/** Each kind of warning is given once. */
	warn(text: string, kind = text): void {
		if (!this.#warned.has(kind)) warn(this.#ctx, text);
		this.#warned.add(kind);
	}

	warnOfFault(error: unknown): void {
		this.warn(`internal error: ${messageOf(error)}. Earlier decisions still apply.`, "internal");
	}

	log(event: string, facts: Facts, settings = this.settings()): void {
		if (settings.config.debug) this.home.onDisk((dir) => appendLog(dir, event, facts));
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

	/** Must not throw. */
	#report(error: unknown): undefined {
		try {
			if (error instanceof SessionNotWritten) this.warn(error.message);
			else this.warnOfFault(error);
			this.log("error", { type: error instanceof Error ? error.name : typeof error });
		} catch {
			// The fault may lie in what reporting needs. And once the user has left a session, all that Pi gave us throws.
		}
	}
}
