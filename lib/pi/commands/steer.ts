// Commands that change what is sent.

import { sweep } from "../../core/actions/compress.ts";
import { counted, oneLine, short } from "../../core/base/text.ts";
import { INVITATION } from "../../core/conversation/conversation.ts";
import type { Compression } from "../../core/edits/decision.ts";
import type { PlanInput } from "../../core/policy/plan-input.ts";
import { whyStillPruned } from "../../core/policy/setup.ts";
import { syncTools } from "../tools.ts";
import { type Change, type Choice, type Command, change, requireOn } from "./command.ts";

export const sweepCommand: Command = {
	takes: "[n]",
	summary: "Drop this turn's results, or the last n",
	accepts: /^(?:[1-9]\d*)?$/,
	run: (session, count) =>
		change(session, (input, record) => {
			requireOn(input);
			const swept = sweep(input, count ? Number(count) : undefined);
			if (!swept)
				return `Nothing to sweep${count ? "" : " since your last message. /dcp sweep <n> reaches further back"}.`;
			record(swept.decision);
			const { number } = swept.decision;
			const tokens = short(Math.max(0, swept.saving) * input.counter.scale);
			return `Swept ${counted(swept.calls.length, "result")}, about ${tokens} tokens, as compression #${number}. Undo with /dcp decompress ${number}.`;
		}),
};

export const compressCommand: Command = {
	takes: "[focus]",
	summary: "Ask the model to compress now",
	accepts: /^/,
	async run(session, focus, ctx) {
		if (ctx.isIdle()) syncTools(session);
		const input = session.input();
		requireOn(input);
		if (!input.tools.compress)
			throw new Error("The model has no compress tool. Check compress.permission and --tools.");
		const content = `Call compress now on the tool results that you no longer need in full, recent ones included.${focus && ` Focus: ${focus}`}`;
		const invitation = { customType: INVITATION, content, display: true };
		session.pi.sendMessage(invitation, { triggerTurn: true, deliverAs: "steer" });
		// Without a UI, Pi exits as soon as the command returns.
		if (!ctx.hasUI) await ctx.waitForIdle();
		return undefined;
	},
};

function manualStatus({ isManual, strategiesRun }: PlanInput): string {
	if (!isManual()) return "Manual mode is off.";
	const strategies = strategiesRun() ? "still run" : "are paused";
	return `Manual mode is on: no nudges, and compress only on request. Strategies ${strategies}.`;
}

export const manualCommand: Command = {
	takes: "on|off|toggle",
	summary: "No nudges, and compress only when you ask",
	accepts: /^(?:on|off|toggle|status)?$/i,
	choices: ["on", "off", "toggle", "status"],
	run(session, argument) {
		const word = argument.toLowerCase() || "status";
		if (word === "status") return manualStatus(session.input());
		return change(session, (input, record) => {
			record({ kind: "manual", on: word === "toggle" ? !input.isManual() : word === "on" });
			return manualStatus(input);
		});
	},
};

export function powerCommand(on: boolean): Command {
	const apply: Change = (input, record) => {
		if (input.unavailable) requireOn(input);
		record({ kind: "power", on });
		if (on) return "pi-dcp is on for this session.";
		return `pi-dcp is off for this session. ${whyStillPruned(input) ?? "Requests go out unpruned until /dcp on."}`;
	};
	const summary = on ? "Prune this session again" : "Send this session unpruned";
	return { summary, run: (session) => change(session, apply) };
}

export function undoCommand(kind: "decompress" | "recompress"): Command {
	const open = ({ ledger }: PlanInput): Compression[] =>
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
		run(session, id) {
			if (!id) return listing(session.input());
			const number = Number(id.replace("#", ""));
			return change(session, (input, record) => {
				const compression = open(input).find((one) => one.number === number);
				if (!compression) throw new Error(`There is no compression #${number} to ${kind}.\n${listing(input)}`);
				if (!compression.stubs.some(({ id }) => input.conversation.live.has(id))) {
					throw new Error(`Pi has compacted the results of #${number} away. The model can still recall them.`);
				}
				record({ kind, number });
				return `Compression #${number} (${oneLine(compression.topic)}) is ${kind === "decompress" ? "undone" : "in force again"}.`;
			});
		},
	};
}
