import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { type Command, change } from "./command.ts";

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
