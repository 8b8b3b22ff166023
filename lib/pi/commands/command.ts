import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../core/base/text.ts";
import type { PlanInput } from "../../core/state/plan-input.ts";
import { refreshStatus } from "../hooks.ts";
import { say } from "../notify.ts";
import type { Recorder, Session } from "../session.ts";
import { inputFor, recorderFor, updateSetup, whyOff } from "../session.ts";
import { syncTools } from "../tools.ts";

export interface Choice {
	readonly value: string;
	readonly description?: string;
}

export interface Command {
	/** The arguments, as the help shows them. */
	readonly takes: string;
	readonly summary: string;
	/** An argument that does not match gets the usage line. By default there must be none. */
	readonly accepts?: RegExp;
	readonly choices?: (input: PlanInput) => Choice[];
	/** May throw an error whose message is for the user. */
	readonly run: (session: Session, ctx: ExtensionCommandContext, argument: string) => Promise<void>;
}

/** Records decisions and returns what to tell the user. */
export type Change = (input: PlanInput, record: Recorder) => string;

export function requireOn(session: Session, input: PlanInput): void {
	const off = whyOff(session, input);
	if (off) throw new Error(`pi-dcp is off, because ${off}.`);
}

/**
 * A decision recorded during a request would stand before a reply that was made without it, and we would misjudge
 * both the cache and that reply's reasoning. So a change given during a run waits for the next request.
 */
export function change(session: Session, given: ExtensionContext, apply: Change): Promise<void> {
	const run = async (ctx: ExtensionContext): Promise<void> => {
		try {
			if (ctx.isIdle()) syncTools(session, ctx);
			const input = inputFor(session, ctx);
			const record = recorderFor(session, ctx);
			const text = apply(input, (decision) => {
				if (decision?.kind !== "power") updateSetup(session, input, record);
				record(decision);
			});
			refreshStatus(session, ctx);
			void session.home.flush(ctx, 1);
			await say(ctx, text);
		} catch (error) {
			await say(ctx, error instanceof Error ? error.message : messageOf(error), "warning");
		}
	};
	if (given.isIdle()) return run(given);
	session.waiting.push(run);
	return say(given, "This takes effect before the next request.");
}
