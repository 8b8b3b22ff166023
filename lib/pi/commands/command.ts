import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { messageOf } from "../../core/base/text.ts";
import type { Decision } from "../../core/edits/decision.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { stateAndReason } from "../../core/pruning/power.ts";
import { type Page, plainText } from "../../ui/page.ts";
import { panel, type Screen } from "../../ui/panel.ts";
import { say, warn } from "../notify.ts";
import type { Session } from "../session/session.ts";
import { syncTools } from "../tools/offered-tools.ts";

export interface Choice {
	readonly value: string;
	readonly description?: string;
}

/** What the user is shown: a text, a page, or nothing more. */
export type Answer = string | Page | undefined;

export interface Command {
	readonly summary: string;
	/** The arguments, as the help shows them. */
	readonly takes?: string;
	/** An argument that does not match gets the usage line. By default there must be none. */
	readonly accepts?: RegExp;
	/** Fixed words, or a function of the words that are already complete. */
	readonly choices?: string[] | ((input: PlanInput, before: string[]) => Choice[]);
	/** May throw an error whose message is for the user. */
	readonly run: (session: Session, argument: string, ctx: ExtensionCommandContext) => Answer | Promise<Answer>;
}

export type Recorder = (decision: Decision | undefined) => void;
/** Records decisions and returns what to tell the user. */
export type Change = (input: PlanInput, record: Recorder) => string;

/** Without a UI, a script is listening, and it goes by stderr and the exit code. */
async function sayError(ctx: ExtensionContext, error: unknown): Promise<void> {
	const text = error instanceof Error ? error.message : String(error);
	if (ctx.hasUI) return say(ctx, text, "warning");
	warn(ctx, text);
	process.exitCode = 1;
}

/** Shows what an action gives, or its error. Never throws. */
export async function answer({ ctx }: Session, action: () => Answer | Promise<Answer>): Promise<void> {
	try {
		const shown = await action();
		if (typeof shown === "string") await say(ctx, shown);
		else if (shown && ctx.mode !== "tui") await say(ctx, plainText(shown));
		else if (shown) await overlay(ctx, (screen) => panel(shown, screen));
	} catch (error) {
		await sayError(ctx, error);
	}
}

/** In the editor's place, a panel would share its rows with other extensions' widgets, whose height we cannot know. */
export function overlay(ctx: ExtensionContext, create: (screen: Screen) => Component): Promise<undefined> {
	return ctx.ui.custom((tui, theme, _keys, done) => create({ tui, theme, close: () => done(undefined) }), {
		overlay: true,
		overlayOptions: { width: "100%", anchor: "top-left" },
	});
}

export function requireOn(input: PlanInput): void {
	const power = input.power();
	if (power.state !== "on") throw new Error(`pi-dcp is ${stateAndReason(power)}.`);
}

/**
 * A decision recorded during a request would stand before a reply that was made without it, and we would misjudge
 * both the cache and that reply's reasoning. So a change given during a run waits until that request is answered.
 */
export function change(session: Session, apply: Change): string {
	const run = (): string => {
		if (session.ctx.isIdle()) syncTools(session);
		const input = session.input();
		const text = apply(input, (decision) => {
			if (decision?.kind !== "power") {
				if (input.power().state === "paused") requireOn(input);
				session.recordSetup(input);
			}
			session.record(decision);
		});
		session.showStatus();
		void session.home.flush(1);
		return text;
	};
	if (session.ctx.isIdle()) return run();
	const { agenda } = session;
	agenda.changeLater(() => {
		try {
			const text = run();
			agenda.tellLater(() => say(session.ctx, text));
		} catch (error) {
			agenda.tellLater(() => sayError(session.ctx, error));
		}
	});
	return "This takes effect before the next request.";
}

/** The words of a command line. Quotes and a backslash keep a space. */
export function wordsOfLine(line: string): string[] {
	const words = line.match(/(?:"[^"]*"|'[^']*'|\\ |\S)+/g) ?? [];
	return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\( )/g, "$1$2$3"));
}

export const TEXT = { type: "string" } as const;
export const FLAG = { type: "boolean" } as const;

export function parseOptions<Options extends ParseArgsOptionsConfig>(args: string[], options: Options, usage: string) {
	try {
		return parseArgs({ args, options, allowPositionals: true });
	} catch (error) {
		throw new Error(`${messageOf(error).split(". ")[0]}.\nUsage: ${usage}`);
	}
}

export const JSON_OPTION = { takes: "[--json]", accepts: /^(?:--json)?$/, choices: ["--json"] };
