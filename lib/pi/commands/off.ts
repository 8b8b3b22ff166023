import { sumOf } from "../../core/base/messages.ts";
import { messageTokens } from "../../core/base/tokens.ts";
import { messagesIn, render } from "../../core/edits/render.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { stateAndReason } from "../../core/pruning/power.ts";
import { rewritePrices } from "../../core/pruning/rewrite.ts";
import { type Change, type Command, change, requireOn } from "./command.ts";
import { refillLine } from "./results.ts";

function prunedSize({ branch, transcript, counter, size }: PlanInput): number {
	const pruned = sumOf(messagesIn(render(branch, transcript, [])), messageTokens);
	return size() + counter.scale * (pruned - counter.shown);
}

/** Our tools come or go with the next request. They stand at its head, so the cache serves none of it. */
function costOfSwitch(input: PlanInput, on: boolean): string {
	const isFree = on === input.ledger.isActive || input.cache.coldness(input.profile, input.now);
	if (isFree) return refillLine(input, 0, 0);
	const size = on ? prunedSize(input) : input.unprunedSize();
	return refillLine(input, size - rewritePrices(input).uncached, input.size() - size);
}

export function powerCommand(on: boolean): Command {
	const apply: Change = (input, record) => {
		if (input.unavailable) requireOn(input);
		record({ kind: "power", on });
		const power = input.power();
		if (power.state === "on") return `pi-dcp is on for this session. ${costOfSwitch(input, true)}`;
		if (on) return `pi-dcp stays ${stateAndReason(power)}.`;
		if (power.state === "still pruned") return `pi-dcp is off for this session. ${power.notice}`;
		return `pi-dcp is off for this session. Requests go out unpruned until /dcp on. ${costOfSwitch(input, false)}`;
	};
	const summary = on ? "Prune this session again" : "Send this session unpruned";
	return { summary, run: (session) => change(session, apply) };
}
