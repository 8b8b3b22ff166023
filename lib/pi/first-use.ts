// Pi compiles each file that it loads, and in a fresh container it has no cache of that. So the pruner loads with the
// first event that needs it. It loads as one, so that once anything is pruned, an update or a removal of the package
// cannot take away the means to recall or compact it.

import type { ExtensionAPI, ExtensionContext, ExtensionEvent } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../core/base/text.ts";
import type { CompressArgs } from "../core/tools/compress.ts";
import type { RecallArgs } from "../core/tools/recall.ts";
import { warn } from "./notify.ts";
import { type Ended, storeReply } from "./request/reply.ts";
import { FirstExchange } from "./session/first-exchange.ts";
import { emissionOf } from "./session/runner.ts";
import type { Session } from "./session/session.ts";
import { Surroundings } from "./session/surroundings.ts";
import type { Answers } from "./tools/tools.ts";

type Pruner = typeof import("./pruner.ts");

interface Loaded {
	readonly pruner: Pruner;
	readonly session: Session;
}

interface Opened {
	readonly surroundings: Surroundings;
	readonly first: FirstExchange;
}

/** The name of one of the pruner's handlers, the event that it takes, and its answer. */
type Name = Exclude<keyof Pruner, "Session" | "renderEntry" | "runCompress" | "runRecall">;
type EventOf<Of extends Name> = Pruner[Of] extends (session: Session, event: infer Event) => unknown ? Event : never;
type AnswerOf<Of extends Name> = ReturnType<Pruner[Of]>;

type Handlers = { [Of in Name]: (session: Session, event: EventOf<Of>) => AnswerOf<Of> };
type StandIns = { [Of in Name]?: (event: EventOf<Of>) => AnswerOf<Of> | undefined };

let importing: Promise<Pruner> | undefined;

/** Takes Pi's events in one session to whatever is there to handle them. */
export class Loader {
	readonly #pi: ExtensionAPI;
	#opened?: Opened;
	#loaded?: Loaded;
	#hasWarned = false;

	constructor(pi: ExtensionAPI) {
		this.#pi = pi;
	}

	get loaded(): Loaded | undefined {
		return this.#loaded;
	}

	#answers(): Answers {
		return {
			compress: async (_id, args, _signal, _update, ctx) => {
				const { pruner, session } = await this.load(ctx);
				return pruner.runCompress(session, args as CompressArgs, ctx);
			},
			recall: async (_id, args, _signal, _update, ctx) => {
				const { pruner, session } = await this.load(ctx);
				return pruner.runRecall(session, args as RecallArgs);
			},
		};
	}

	/** By whichever hook comes first, since a host that embeds Pi may never fire session_start. */
	#open(ctx: ExtensionContext, event: object): Opened {
		if (!this.#opened) {
			const surroundings = new Surroundings(this.#pi, ctx, this.#answers());
			const first = new FirstExchange(surroundings);
			this.#opened = { surroundings, first };
			surroundings.guarded(() => first.isPossible() && first.syncTools());
		}
		this.#opened.surroundings.useContext(ctx, emissionOf(event)?.runner);
		return this.#opened;
	}

	async load(ctx: ExtensionContext): Promise<Loaded> {
		const { surroundings, first } = this.#open(ctx, {});
		importing ??= import("./pruner.ts");
		const pruner = await importing;
		if (this.#loaded) return this.#loaded;
		const session = new pruner.Session(surroundings, first.counted);
		this.#loaded = { pruner, session };
		if (!first.hasOfferedTools) session.guarded(() => pruner.syncTools(session));
		if (first.hasSent) session.noteRequest(false);
		// What a later hook hides of a request is found by comparing it with what left ours.
		const { unfinished } = first;
		if (unfinished) session.guarded(() => pruner.pruneRequest(session, unfinished));
		return this.#loaded;
	}

	/** The pruner's handler of this name. In a first exchange its stand-in runs, if it has one. */
	hook<Of extends Name>(
		name: Of,
	): (event: EventOf<Of> & ExtensionEvent, ctx: ExtensionContext) => Promise<Awaited<AnswerOf<Of>> | undefined> {
		return async (event, ctx): Promise<Awaited<AnswerOf<Of>> | undefined> => {
			try {
				const { surroundings, first } = this.#open(ctx, event);
				const isFirst = !this.#loaded && surroundings.guarded(() => first.includes(event));
				const standIns: StandIns = first;
				if (isFirst) return await surroundings.guarded(() => standIns[name]?.(event));
				const { pruner, session } = this.#loaded ?? (await this.load(ctx));
				const handlers: Handlers = pruner;
				return await session.guarded(() => handlers[name](session, event));
			} catch (error) {
				this.#warnOnce(ctx, error);
				return undefined;
			}
		};
	}

	/** It needs no pruner: where that cannot be loaded, our tools stay in the requests, and thinking is bound to them. */
	storeReply(event: Ended): Ended | undefined {
		if (!this.#opened) return undefined;
		const { surroundings, first } = this.#opened;
		const session = this.#loaded?.session;
		const hasTakenPart = (): boolean => (session ? session.catchUp().ledger.setup !== undefined : first.hasSent);
		return surroundings.guarded(() => storeReply(surroundings.models, event, hasTakenPart));
	}

	#warnOnce(ctx: ExtensionContext, error: unknown): void {
		if (this.#hasWarned) return;
		this.#hasWarned = true;
		try {
			warn(ctx, `internal error: ${messageOf(error)}. Requests go out unpruned.`);
		} catch {
			// Once a host has disposed of the session, all that Pi gave us throws.
		}
	}
}
