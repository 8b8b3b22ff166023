import { whyStillPruned } from "../../core/pruning/setup.ts";
import { type Change, type Command, change, requireOn } from "./command.ts";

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
