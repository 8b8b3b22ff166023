import { type Args, stringsIn } from "../../base/messages.ts";
import { head } from "../../base/text.ts";
import type { Call } from "../../conversation/call.ts";
import { cutMark } from "../../edits/stubs.ts";
import type { PlanInput } from "../plan-input.ts";
import { propose, type Strategy } from "./strategy.ts";

/** Keys and types stay, since some adapters refuse to send a call whose arguments have changed shape. */
function cut(input: PlanInput, call: Call, value: unknown): unknown {
	if (typeof value === "string" && value.length > input.tuning.longChars) {
		const kept = head(value, input.tuning.keptChars);
		return kept + cutMark(value.length - kept.length, call, input.tools.recall);
	}
	if (Array.isArray(value)) return value.map((item) => cut(input, call, item));
	if (!value || typeof value !== "object") return value;
	return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cut(input, call, item)]));
}

/** Some turns after a call failed, its long arguments are cut. The error text stays. */
export const failedInputs: Strategy = (input, open) => {
	const { strategies, turnProtection } = input.config;
	return input.unfoldedCalls.flatMap((call) => {
		if (!call.failed || !input.transcript.has(call.replyId) || !open(call)) return [];
		const since = input.conversation.stepAfterTurns(call, strategies.purgeErrors.turns, turnProtection.maxSteps);
		const { args } = input.quotable.callAsIn(call);
		if (since === Infinity || !stringsIn(args).some((text) => text.length > input.tuning.longChars)) return [];
		const prune = { by: "failed", id: call.id, args: cut(input, call, args) as Args } as const;
		return propose(input, call, since, prune, call.replyId);
	});
};
