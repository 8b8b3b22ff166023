// What `/dcp trial` found: whether a model takes the same next step with and without pruning.

import type { AssistantMessage, ToolCall } from "@earendil-works/pi-ai";
import { type Message, stringsIn, sumOf, toolCallsOf } from "../base/messages.ts";
import { usageOf } from "../base/tokens.ts";
import { type Call, signatureOf, subjectOf } from "../conversation/call.ts";
import { filesOf, quotedBy } from "../conversation/files.ts";
import type { Folders } from "../conversation/paths.ts";

/** One recorded step, as it is put to the model. */
export interface TrialStep {
	readonly unpruned: readonly Message[];
	readonly pruned: readonly Message[];
	/** The calls whose output the pruned request does not show. */
	readonly hidden: readonly Call[];
	readonly folders: Folders;
	/** The provider's tokens for each estimated one, as the recording had it. */
	readonly scale: number;
}

/** One step and the model's three replies to it: `first` and `second` to the unpruned request. */
export interface Asked {
	readonly step: TrialStep;
	readonly first: AssistantMessage;
	readonly second: AssistantMessage;
	readonly pruned: AssistantMessage;
	/** Our estimate of the pruned request, in tokens. */
	readonly estimate: number;
}

/** A share with its 95% interval. */
export interface Rate {
	readonly share: number;
	readonly low: number;
	readonly high: number;
}

export type TrialReport = ReturnType<typeof trialReport>;

/** Standard deviations to each side, for an interval of 95%. */
const Z = 1.96;
/** A difference in agreement that the interval must rule out before the report says that it saw no harm. */
const TELLING_DIFFERENCE = 0.2;

/** Wilson's interval, which holds for small counts and for shares of 0 and 1. */
function rateOf(hits: number, count: number): Rate {
	if (count === 0) return { share: 0, low: 0, high: 1 };
	const centre = (hits + Z ** 2 / 2) / (count + Z ** 2);
	const reach = (Z * Math.sqrt((hits * (count - hits)) / count + Z ** 2 / 4)) / (count + Z ** 2);
	return { share: hits / count, low: Math.max(0, centre - reach), high: Math.min(1, centre + reach) };
}

/** Newcombe's interval for the difference of two shares. */
function difference(a: Rate, b: Rate): Rate {
	const share = a.share - b.share;
	const below = Math.hypot(a.share - a.low, b.high - b.share);
	const above = Math.hypot(a.high - a.share, b.share - b.low);
	return { share, low: share - below, high: share + above };
}

function verdictOn({ low, high }: Rate): "differs" | "no difference seen" | "too few steps" {
	if (low > 0) return "differs";
	return high <= TELLING_DIFFERENCE ? "no difference seen" : "too few steps";
}

/** The tools that a reply calls and their targets. An answer in words has none. */
function deedOf(reply: AssistantMessage, { folders }: TrialStep): string {
	const targetOf = ({ name, arguments: args }: ToolCall): string => {
		const { shows, changes } = filesOf(name, args, false, folders);
		return [...shows, ...changes].join() || subjectOf({ args }, 1000);
	};
	return [...new Set(toolCallsOf(reply).map((part) => `${part.name} ${targetOf(part)}`))].sort().join("\n");
}

function fetchesBack(reply: AssistantMessage, { hidden, folders }: TrialStep): boolean {
	return toolCallsOf(reply).some(({ name, arguments: args }) => {
		const { shows } = filesOf(name, args, false, folders);
		const isSame = (call: Call): boolean =>
			call.signature === signatureOf(name, args) || call.shows.some((path) => shows.includes(path));
		return name === "recall" || hidden.some(isSame);
	});
}

export function trialReport(model: string, planned: number, asked: readonly Asked[], failures: readonly string[]) {
	const agree = (step: TrialStep, a: AssistantMessage, b: AssistantMessage): number =>
		Number(deedOf(a, step) === deedOf(b, step));
	const rate = (hit: (one: Asked) => number): Rate => rateOf(sumOf(asked, hit), asked.length);
	const unpruned = rate(({ step, first, second }) => agree(step, first, second));
	const pruned = rate((one) => (agree(one.step, one.pruned, one.first) + agree(one.step, one.pruned, one.second)) / 2);
	const harm = difference(unpruned, pruned);
	const arm = (replies: (one: Asked) => AssistantMessage[]) => {
		const all = asked.flatMap((one) => replies(one).map((reply) => ({ reply, step: one.step })));
		const quotes = all.flatMap(({ reply, step }) =>
			quotedBy(reply).map((quote) => stringsIn(step.unpruned).some((text) => text.includes(quote))),
		);
		const fetchedBack = all.filter(({ reply, step }) => fetchesBack(reply, step)).length;
		return { replies: all.length, fetchedBack, quotes: quotes.length, rightQuotes: quotes.filter(Boolean).length };
	};
	return {
		model,
		planned,
		steps: asked.length,
		failures,
		verdict: verdictOn(harm),
		difference: harm,
		unpruned: { agreement: unpruned, ...arm(({ first, second }) => [first, second]) },
		pruned: { agreement: pruned, ...arm((one) => [one.pruned]) },
		tokens: {
			estimated: Math.round(sumOf(asked, ({ estimate }) => estimate)),
			billed: sumOf(asked, (one) => usageOf(one.pruned).sent),
		},
		dollars: sumOf(asked, (one) => sumOf([one.first, one.second, one.pruned], (reply) => usageOf(reply).dollars)),
	};
}
