import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { type Command, change } from "./command.ts";

function manualStatus({ isManual, strategiesRun }: PlanInput): string {
	if (!isManual()) return "Manual mode is off.";
	const pruning = strategiesRun() ? "goes on" : "is paused";
	return `Manual mode is on: the model compresses only when you ask. Automatic pruning ${pruning}.`;
}

export const manualCommand: Command = {
	takes: "on|off|toggle",
	summary: "Let the model compress only when you ask",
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
