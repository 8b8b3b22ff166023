import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { counted, messageOf, short } from "../../core/base/text.ts";
import type { Decision } from "../../core/edits/decision.ts";
import { rewritePrices } from "../../core/policy/rewrite.ts";
import { type PlanInput, sizeOf } from "../../core/state/plan-input.ts";
import { money } from "../../ui/status.ts";
import { refreshStatus } from "../hooks.ts";
import { say } from "../notify.ts";
import { inputFor, type Recorder, recorderFor, type Session, updateSetup, whyOff } from "../session.ts";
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
	/** `before` holds the words that are already complete. */
	readonly choices?: (input: PlanInput, before: string[]) => Choice[];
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

/** The words of a command line. Quotes and a backslash keep a space. */
export function wordsOfLine(line: string): string[] {
	return (line.match(/(?:"[^"]*"|'[^']*'|\\ |\S)+/g) ?? []).map((word) =>
		word.replace(/"([^"]*)"|'([^']*)'|\\( )/g, "$1$2$3"),
	);
}

/** Records a decision, and says what its cache rewrite costs. */
export function recordPriced(input: PlanInput, record: Recorder, decision: Decision | undefined): string {
	const [before, size] = [rewritePrices(input), sizeOf(input)];
	record(decision);
	const { uncached, rates } = rewritePrices(input);
	const price = (uncached - before.uncached) * (rates.miss - rates.hit);
	if (Math.round(uncached - before.uncached) <= 0 || price <= 0) return "That costs no cache rewrite.";
	const amount =
		input.profile.billing === "money" ? money(price) : `${short(uncached - before.uncached)} uncached tokens`;
	const perRequest = (size - sizeOf(input)) * rates.hit;
	return `The cache rewrite costs an estimated ${amount}${perRequest > 0 ? `, repaid in ${counted(Math.ceil(price / perRequest), "request")}` : ""}.`;
}

export function parseOptions<Options extends ParseArgsOptionsConfig>(args: string[], options: Options, usage: string) {
	try {
		return parseArgs({ args, options, allowPositionals: true });
	} catch (error) {
		throw new Error(`${messageOf(error).split(". ")[0]}.\nUsage: ${usage}`);
	}
}
