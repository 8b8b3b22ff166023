// Commands that change what is sent.
import { sweep } from "../../core/compress.ts";
import type { Compression } from "../../core/decision.ts";
import { scaleOf } from "../../core/gauge.ts";
import { INVITATION } from "../../core/history.ts";
import { isPruned } from "../../core/ledger.ts";
import { batchOf, pendingIn } from "../../core/plan.ts";
import { callNamed } from "../../core/recall.ts";
import { type Item, itemsOf } from "../../core/report.ts";
import { isManual, type Scene } from "../../core/scene.ts";
import { titleOf } from "../../core/stubs.ts";
import { counted, oneLine, short } from "../../core/text.ts";
import { money } from "../../ui/status.ts";
import { sceneIn } from "../session.ts";
import { syncTools } from "../tools.ts";
import { say } from "../voice.ts";
import { type Change, type Choice, type Command, change, requireOn } from "./command.ts";

export const sweepCommand: Command = {
	takes: "[n]",
	summary: "Compress the last n results, or those since your last message",
	accepts: /^(?:[1-9]\d*)?$/,
	run: (session, ctx, count) =>
		change(session, ctx, (scene, record) => {
			requireOn(session, scene);
			const swept = sweep(scene, count ? Number(count) : undefined);
			if (!swept)
				return `Nothing to sweep${count ? "" : " since your last message. /dcp sweep <n> reaches further back"}.`;
			record(swept.decision);
			const { number } = swept.decision;
			const tokens = short(Math.max(0, swept.saving) * scaleOf(scene.branch.gauge));
			return `Swept ${counted(swept.calls.length, "result")}, about ${tokens} tokens, as compression #${number}. Undo with /dcp decompress ${number}.`;
		}),
};

export const pruneCommand: Command = {
	takes: "",
	summary: "Commit what is pending now",
	run: (session, ctx) =>
		change(session, ctx, (scene, record) => {
			requireOn(session, scene);
			const pending = pendingIn(scene);
			const { proposals, tokens, price, prices } = pending;
			if (proposals.length === 0) return "Nothing is pending.";
			record(batchOf(scene, pending, "/dcp prune"));
			const perRequest = tokens * prices.rates.hit;
			const amount = scene.tariff.priced
				? money(price)
				: `${short(price / (prices.rates.miss - prices.rates.hit))} uncached tokens`;
			const cost =
				price > 0
					? `The cache rewrite costs an estimated ${amount}, repaid in ${counted(Math.ceil(price / perRequest), "request")}.`
					: "That costs nothing extra: no cached text is lost.";
			return `Pruned ${counted(proposals.length, "item")}, about ${short(tokens)} tokens. ${cost}`;
		}),
};

export const compressCommand: Command = {
	takes: "[focus]",
	summary: "Ask the model to compress now",
	accepts: /^/,
	async run(session, ctx, focus) {
		if (ctx.isIdle()) syncTools(session, ctx);
		const scene = sceneIn(session, ctx);
		requireOn(session, scene);
		if (!scene.tools.compress) {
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

const manualStatus = (scene: Scene): string => {
	const strategies = scene.config.manualMode.automaticStrategies ? "still run" : "are paused";
	return isManual(scene)
		? `Manual mode is on: no nudges, and compress only on request. Strategies ${strategies}.`
		: "Manual mode is off.";
};

export const manualCommand: Command = {
	takes: "on|off|toggle|status",
	summary: "No nudges, and compress only when you ask",
	accepts: /^(?:on|off|toggle|status)?$/i,
	choices: () => ["on", "off", "toggle", "status"].map((value) => ({ value })),
	run(session, ctx, argument) {
		const word = argument.toLowerCase() || "status";
		if (word === "status") return say(ctx, manualStatus(sceneIn(session, ctx)));
		return change(session, ctx, (scene, record) => {
			record({ kind: "manual", on: word === "toggle" ? !isManual(scene) : word === "on" });
			return manualStatus(scene);
		});
	},
};

export function powerCommand(on: boolean): Command {
	return {
		takes: "",
		summary: on ? "Prune this session again" : "Send this session unpruned",
		run: (session, ctx) =>
			change(session, ctx, (scene, record) => {
				if (session.unavailable) requireOn(session, scene);
				record({ kind: "power", on });
				return on
					? "pi-dcp is on for this session."
					: "pi-dcp is off for this session: requests go out unpruned until /dcp on.";
			}),
	};
}

export function undoCommand(kind: "decompress" | "recompress"): Command {
	const open = ({ branch: { ledger } }: Scene): Compression[] =>
		[...ledger.compressions.values()].filter(({ number }) => ledger.undone.has(number) === (kind === "recompress"));
	const choices = (scene: Scene): Choice[] =>
		open(scene).map(({ number, topic, stubs }) => ({
			value: String(number),
			description: `${oneLine(topic)} (${counted(stubs.length, "result")})`,
		}));
	const listing = (scene: Scene): string => {
		const lines = choices(scene).map(({ value, description }) => `  #${value} ${description}`);
		return [`Usage: /dcp ${kind} <id>`, ...(lines.length > 0 ? lines : [`There is nothing to ${kind}.`])].join("\n");
	};
	return {
		takes: "<id>",
		summary: kind === "decompress" ? "Undo a compression" : "Apply an undone compression again",
		accepts: /^(?:#?\d+)?$/,
		choices,
		run(session, ctx, id) {
			if (!id) return say(ctx, listing(sceneIn(session, ctx)));
			const number = Number(id.replace("#", ""));
			return change(session, ctx, (scene, record) => {
				const compression = open(scene).find((one) => one.number === number);
				if (!compression) throw new Error(`There is no compression #${number} to ${kind}.\n${listing(scene)}`);
				if (!compression.stubs.some(({ id }) => scene.branch.history.live.has(id))) {
					throw new Error(`Pi has compacted the results of #${number} away. The model can still recall them.`);
				}
				record({ kind, number });
				return `Compression #${number} (${oneLine(compression.topic)}) is ${kind === "decompress" ? "undone" : "in force again"}.`;
			});
		},
	};
}

/** Restoring pins too, or the next batch would prune the call again. */
export function keep(verb: "restore" | "pin" | "unpin", reference: string): Change {
	return ({ branch }, record) => {
		const call = callNamed(branch, reference);
		const name = `${call.label} (${titleOf(call)})`;
		const pruned = isPruned(branch.ledger, call.id);
		if (!branch.history.live.has(call.id))
			throw new Error(`Pi has compacted ${name} away. The model can still recall it.`);
		if (verb === "restore" && !pruned) return `${name} is not pruned.`;
		if (branch.ledger.pinned.has(call.id) !== (verb === "unpin"))
			return `${name} is ${verb === "pin" ? "already" : "not"} pinned.`;
		record({ kind: verb === "unpin" ? "unpin" : "pin", id: call.id });
		return verb === "unpin" ? `Unpinned ${name}.` : `${pruned ? "Restored and pinned" : "Pinned"} ${name}.`;
	};
}

export function keepCommand(verb: "restore" | "pin" | "unpin", summary: string, states: Item["state"][]): Command {
	return {
		takes: "<label>",
		summary,
		accepts: /^\S+$/,
		choices: (scene) =>
			itemsOf(scene)
				.filter(({ state }) => states.includes(state))
				.map(({ call, title }) => ({ value: call.label, description: title })),
		async run(session, ctx, reference) {
			try {
				callNamed(session.branchOf(ctx), reference);
			} catch (error) {
				return say(ctx, `${(error as Error).message}\nUsage: /dcp ${verb} <label>`, "warning");
			}
			return change(session, ctx, keep(verb, reference));
		},
	};
}
