import type { Call } from "../call.ts";
import { stepAfterTurns } from "../history.ts";
import { type Args, stringsIn } from "../messages.ts";
import { cutMark } from "../stubs.ts";
import { head } from "../text.ts";
import { asReceived } from "../transcript.ts";
import { proposeCut, type Strategy } from "./strategy.ts";

/** Enough is kept to recognise the attempt. A shorter string would hardly outweigh its mark. */
const KEPT_CHARS = 80;
const LONG_CHARS = 200;

/** Keys and types stay, since some adapters refuse to send a call whose arguments have changed shape. */
function cut(value: unknown, call: Call, canRecall: boolean): unknown {
	if (typeof value === "string" && value.length > LONG_CHARS) {
		const kept = head(value, KEPT_CHARS);
		return kept + cutMark(value.length - kept.length, call, canRecall);
	}
	if (Array.isArray(value)) return value.map((item) => cut(item, call, canRecall));
	if (!value || typeof value !== "object") return value;
	return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cut(item, call, canRecall)]));
}

/** Some turns after a call failed, its long arguments are cut. The error text stays. */
export const failedInputs: Strategy = ({ transcript, branch, config, tools }, open) =>
	transcript.calls
		.filter((call) => call.failed && call.replyId && open(call))
		.flatMap((call) => {
			const { turns } = config.strategies.purgeErrors;
			const since = stepAfterTurns(branch.history, call, turns, config.turnProtection.maxSteps);
			const { args } = asReceived(transcript, call);
			if (since === Infinity || !stringsIn(args).some((text) => text.length > LONG_CHARS)) return [];
			return proposeCut(call, since, args, cut(args, call, tools.recall) as Args);
		});
