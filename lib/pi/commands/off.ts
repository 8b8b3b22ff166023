import { stateAndReason } from "../../core/pruning/power.ts";
import { type Change, type Command, change, requireOn } from "./command.ts";

export function powerCommand(on: boolean): Command {
	const apply: Change = (input, record) => {
		if (input.unavailable) requireOn(input);
		record({ kind: "power", on });
		const power = input.power();
		if (on) return power.state === "on" ? "pi-dcp is on for this session." : `pi-dcp stays ${stateAndReason(power)}.`;
		const outlook = power.state === "still pruned" ? power.notice : "Requests go out unpruned until /dcp on.";
		return `pi-dcp is off for this session. ${outlook}`;
	};
	const summary = on ? "Prune this session again" : "Send this session unpruned";
	return { summary, run: (session) => change(session, apply) };
}
