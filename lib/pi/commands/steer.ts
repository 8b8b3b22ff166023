// Commands that change what is sent.

import { sweep } from "../../core/actions/compress.ts";
import { counted, oneLine, short } from "../../core/base/text.ts";
import { INVITATION } from "../../core/conversation/conversation.ts";
import { scaleOf } from "../../core/cost/token-counter.ts";
import type { Compression } from "../../core/edits/decision.ts";
import { isManual, type PlanInput } from "../../core/state/plan-input.ts";
import { say } from "../notify.ts";
import { inputFor, whyStillPruned } from "../session.ts";
import { syncTools } from "../tools.ts";
import { type Choice, type Command, change, requireOn } from "./command.ts";

export const sweepCommand: Command = {
	takes: "[n]",
	summary: "Drop this turn's results, or the last n",
	accepts: /^(?:[1-9]\d*)?$/,
	run: (session, ctx, count) =>
		change(session, ctx, (input, record) => {
			requireOn(session, input);
			const swept = sweep(input, count ? Number(count) : undefined);
			if (!swept)
				return `Nothing to sweep${count ? "" : " since your last message. /dcp sweep <n> reaches further back"}.`;
			record(swept.decision);
			const { number } = swept.decision;
			const tokens = short(Math.max(0, swept.saving) * scaleOf(input.branch.counter));
			return `Swept ${counted(swept.calls.length, "result")}, about ${tokens} tokens, as compression #${number}. Undo with /dcp decompress ${number}.`;
		}),
};

export const compressCommand: Command = {
	takes: "[focus]",
	summary: "Ask the model to compress now",
	accepts: /^/,
	async run(session, ctx, focus) {
		if (ctx.isIdle()) syncTools(session, ctx);
		const input = inputFor(session, ctx);
		requireOn(session, input);
		if (!input.tools.compress) {
			throw new Error("The model has no compress tool. Check compress.permission and --tools.");
		}
		const content = `Call compress now on the tool results that you no longer need in full, recent ones included.${focus && ` Focus: ${focus}`}`;
		session.pi.sendMessage(
			{ customType: INVITATION, content, display: true },
			{ triggerTurn: true, deliverAs: "steer" },
		);
		// Without a UI, Pi exits as soon as the command returns.
		if (!ctx.hasUI) await ctx.waitForIdle();
	},
};

const manualStatus = (input: PlanInput): string => {
	const strategies = input.config.manualMode.automaticStrategies ? "still run" : "are paused";
	return isManual(input)
		? `Manual mode is on: no nudges, and compress only on request. Strategies ${strategies}.`
		: "Manual mode is off.";
};

export const manualCommand: Command = {
	takes: "on|off|toggle",
	summary: "No nudges, and compress only when you ask",
	accepts: /^(?:on|off|toggle|status)?$/i,
	choices: () => ["on", "off", "toggle", "status"].map((value) => ({ value })),
	run(session, ctx, argument) {
		const word = argument.toLowerCase() || "status";
		if (word === "status") return say(ctx, manualStatus(inputFor(session, ctx)));
		return change(session, ctx, (input, record) => {
			record({ kind: "manual", on: word === "toggle" ? !isManual(input) : word === "on" });
			return manualStatus(input);
		});
	},
};

export function powerCommand(on: boolean): Command {
	return {
		takes: "",
		summary: on ? "Prune this session again" : "Send this session unpruned",
		run: (session, ctx) =>
			change(session, ctx, (input, record) => {
				if (session.unavailable) requireOn(session, input);
				record({ kind: "power", on });
				return on
					? "pi-dcp is on for this session."
					: `pi-dcp is off for this session. ${whyStillPruned(input) ?? "Requests go out unpruned until /dcp on."}`;
			}),
	};
}

export function undoCommand(kind: "decompress" | "recompress"): Command {
	const open = ({ branch: { ledger } }: PlanInput): Compression[] =>
		[...ledger.compressions.values()].filter(({ number }) => ledger.undone.has(number) === (kind === "recompress"));
	const choices = (input: PlanInput): Choice[] =>
		open(input).map(({ number, topic, stubs }) => ({
			value: String(number),
			description: `${oneLine(topic)} (${counted(stubs.length, "result")})`,
		}));
	const listing = (input: PlanInput): string => {
		const lines = choices(input).map(({ value, description }) => `  #${value} ${description}`);
		return [`Usage: /dcp ${kind} <id>`, ...(lines.length > 0 ? lines : [`There is nothing to ${kind}.`])].join("\n");
	};
	return {
		takes: "<id>",
		summary: kind === "decompress" ? "Undo a compression" : "Apply an undone compression again",
		accepts: /^(?:#?\d+)?$/,
		choices,
		run(session, ctx, id) {
			if (!id) return say(ctx, listing(inputFor(session, ctx)));
			const number = Number(id.replace("#", ""));
			return change(session, ctx, (input, record) => {
				const compression = open(input).find((one) => one.number === number);
				if (!compression) throw new Error(`There is no compression #${number} to ${kind}.\n${listing(input)}`);
				if (!compression.stubs.some(({ id }) => input.branch.conversation.live.has(id))) {
					throw new Error(`Pi has compacted the results of #${number} away. The model can still recall them.`);
				}
				record({ kind, number });
				return `Compression #${number} (${oneLine(compression.topic)}) is ${kind === "decompress" ? "undone" : "in force again"}.`;
			});
		},
	};
}
