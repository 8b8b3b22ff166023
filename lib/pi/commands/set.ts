import { keysOf, nodeAt } from "../../core/config/schema.ts";
import { pathOfKey, setInFile } from "../../core/config/set.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { syncTools } from "../hooks.ts";
import type { Choice, Command } from "./command.ts";

function choicesFor(input: PlanInput, [key]: string[]): Choice[] {
	if (key === undefined) {
		return keysOf().flatMap((name) => {
			const { properties, patternProperties, description } = nodeAt(name.split(".")) ?? {};
			return properties ? [] : { value: patternProperties ? `${name}.${input.profile.model}` : name, description };
		});
	}
	const node = nodeAt(pathOfKey(key));
	const values = node?.enum ?? node?.anyOf?.[0]?.enum ?? (node?.type === "boolean" ? ["true", "false"] : []);
	return values.map((value) => ({ value }));
}

export const setCommand: Command = {
	takes: "<key> <value>",
	summary: "Change a setting now and for good",
	accepts: /^\S+\s+\S/,
	choices: choicesFor,
	run(session, line, ctx) {
		const [, key = "", typed = ""] = /^(\S+)\s+(?:=\s+)?(.*)$/s.exec(line) ?? [];
		const { value } = session.home.editConfig((file) => setInFile(file, key, typed));
		if (ctx.isIdle()) syncTools(session);
		session.showStatus();
		const now = session.settings.settings.find((one) => one.key === key);
		const [written, inForce] = [JSON.stringify(value), JSON.stringify(now?.value ?? value)];
		const overruled =
			written === inForce
				? ""
				: ` Here it ${Array.isArray(value) ? "is" : "stays"} ${inForce}, because of ${now?.source}.`;
		return `${key} is now ${written} in ${session.home.paths[0]}.${overruled}`;
	},
};
