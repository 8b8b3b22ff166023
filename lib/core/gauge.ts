import type { Usage } from "@earendil-works/pi-ai";
import type { Cause } from "./decision.ts";
import type { Slot } from "./history.ts";
import { cutInputOf, type Ledger, stubOf } from "./ledger.ts";
import { argsTokens, partTokens, textTokens, toolCallsOf } from "./messages.ts";
import { isOwnTool, labelFor } from "./stubs.ts";

export type ByCause = Record<Cause, number>;

/** What pi-dcp does to the size of one message. A cut input is booked on its call's result. */
interface Effect {
	readonly stored: number;
	readonly cause: Cause;
	readonly output: number;
	readonly input: number;
	readonly added: number;
	/** The part of `stored` that is a `compress` or `recall` call, and would not exist without us. */
	readonly own: number;
}

/** Running sizes of the context, in estimated tokens, and how those estimates compare with the provider's counts. */
export interface Gauge {
	readonly effects: Map<string, Effect>;
	stored: number;
	added: number;
	own: number;
	readonly removed: ByCause;
	/** The last request's size, as reported and as estimated. */
	anchor: { reported: number; estimated: number; model: string } | undefined;
	readonly growth: { reported: number; estimated: number };
}

/** The estimates are taken at face value until this many tokens say otherwise. */
const PRIOR_TOKENS = 1000;
/** A count further than this factor from the estimate is not about the same text. */
const PLAUSIBLE = 4;

export function noneByCause(): ByCause {
	return { duplicate: 0, failed: 0, stale: 0, aged: 0, compression: 0 };
}

export function totalOf(amounts: ByCause): number {
	return Object.values(amounts).reduce((sum, amount) => sum + amount, 0);
}

export function emptyGauge(): Gauge {
	const growth = { reported: PRIOR_TOKENS, estimated: PRIOR_TOKENS };
	return { effects: new Map(), stored: 0, added: 0, own: 0, removed: noneByCause(), anchor: undefined, growth };
}

export function ownTokens({ message, call, tokens }: Slot): number {
	if (message.role !== "assistant") return call && isOwnTool(call.tool) ? tokens : 0;
	return toolCallsOf(message).reduce((sum, part) => sum + (isOwnTool(part.name) ? partTokens(part) : 0), 0);
}

function effectOn(slot: Slot, ledger: Ledger): Effect {
	const { id, call } = slot;
	const untouched = {
		stored: slot.tokens,
		cause: "aged" as const,
		output: 0,
		input: 0,
		added: 0,
		own: ownTokens(slot),
	};
	if (!ledger.setup?.active) return untouched;
	const stub = stubOf(ledger, id);
	const input = cutInputOf(ledger, id);
	const label = call && !stub && ledger.setup.labels ? labelFor(call) : undefined;
	return {
		...untouched,
		cause: stub?.by ?? "aged",
		output: call && stub ? call.tokens - textTokens(stub.text) : 0,
		input: call && input ? argsTokens(call.args) - argsTokens(input) : 0,
		added: textTokens(label ?? "") + textTokens(ledger.notes.get(id) ?? ""),
	};
}

function book(gauge: Gauge, effect: Effect, sign: 1 | -1): void {
	gauge.stored += sign * effect.stored;
	gauge.added += sign * effect.added;
	gauge.own += sign * effect.own;
	gauge.removed[effect.cause] += sign * effect.output;
	gauge.removed.failed += sign * effect.input;
}

/** Measures one message anew. Without a slot, it has left the context. */
export function measure(gauge: Gauge, id: string, slot: Slot | undefined, ledger: Ledger): void {
	const before = gauge.effects.get(id);
	if (before) book(gauge, before, -1);
	gauge.effects.delete(id);
	if (!slot) return;
	const effect = effectOn(slot, ledger);
	gauge.effects.set(id, effect);
	book(gauge, effect, 1);
}

/** The estimated size of a message in the view. */
export function shownTokens(gauge: Gauge, id: string): number {
	const effect = gauge.effects.get(id);
	return effect ? effect.stored - effect.output - effect.input + effect.added : 0;
}

function viewEstimate(gauge: Gauge): number {
	return gauge.stored + gauge.added - totalOf(gauge.removed);
}

export function inputTokens(usage: Usage | undefined): number {
	return usage ? usage.input + usage.cacheRead + usage.cacheWrite || 0 : 0;
}

/** Learns from the provider's count of the request just answered. Growth is compared, so the system prompt cancels. */
export function calibrate(gauge: Gauge, reported: number, model: string, comparable: boolean): void {
	const estimated = viewEstimate(gauge);
	const { anchor, growth } = gauge;
	if (anchor && comparable && anchor.model === model) {
		const ratio = (reported - anchor.reported) / (estimated - anchor.estimated);
		if (estimated > anchor.estimated && ratio > 1 / PLAUSIBLE && ratio < PLAUSIBLE) {
			growth.reported += reported - anchor.reported;
			growth.estimated += estimated - anchor.estimated;
		}
	}
	if (reported > estimated / PLAUSIBLE) gauge.anchor = { reported, estimated, model };
}

/** The provider's tokens for each estimated one. */
export function scaleOf({ growth }: Gauge): number {
	return growth.reported / growth.estimated;
}

/** The size of the next request in the provider's tokens. `systemTokens` serves until the provider has counted one. */
export function contextTokens(gauge: Gauge, systemTokens: number): number {
	const { reported, estimated } = gauge.anchor ?? { reported: systemTokens, estimated: 0 };
	return Math.max(0, Math.round(reported + scaleOf(gauge) * (viewEstimate(gauge) - estimated)));
}

/** The system prompt and the tools in a request of this size. */
export function fixedTokens(gauge: Gauge, size: number): number {
	return Math.max(0, size - scaleOf(gauge) * viewEstimate(gauge));
}

/** How much larger the request would be without pi-dcp, in the provider's tokens. Negative while we only add. */
export function netRemoved(gauge: Gauge, ledger: Ledger): number {
	const overhead = gauge.added + gauge.own + (ledger.setup?.toolTokens ?? 0);
	return Math.round(scaleOf(gauge) * (totalOf(gauge.removed) - overhead));
}
