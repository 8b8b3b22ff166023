import { hasThinking, imagesIn, sumOf, toolCallsOf } from "../base/messages.ts";
import { messageTokens, partTokens, summariserTokens } from "../base/tokens.ts";
import type { StoredMessage } from "../conversation/conversation.ts";
import type { Cause } from "../edits/decision.ts";
import { editOn, type Ledger, stubOf } from "../edits/ledger.ts";
import { renderMessage, type Source } from "../edits/render.ts";
import { isOwnTool } from "../edits/stubs.ts";

export type ByCause = Record<Cause, number>;

/** The estimated size of one message, as stored and as rendered. */
interface Size {
	readonly stored: number;
	readonly shown: number;
	/** Why it is pruned, if it is. */
	readonly cause: Cause | undefined;
	readonly own: number;
	readonly summarised: number;
	readonly thinks: boolean;
	readonly images: number;
	readonly imageBytes: number;
}

/** Running sizes of the context, in estimated tokens, and how those estimates compare with the provider's counts. */
export interface TokenCounter {
	readonly sizes: Map<string, Size>;
	stored: number;
	shown: number;
	/** The part of `stored` that is a `compress` or `recall` call, and would not exist without us. */
	own: number;
	/** What Pi's summariser would have to read, were pi-dcp removed. */
	summarised: number;
	images: number;
	imageBytes: number;
	readonly removed: ByCause;
	/** The last request's size, as reported and as estimated. */
	anchor: { reported: number; estimated: number; model: string } | undefined;
	readonly growth: { reported: number; estimated: number };
}

const SUMMED = ["stored", "shown", "own", "summarised", "images", "imageBytes"] as const;
/** The estimates are taken at face value until this many tokens say otherwise. */
const PRIOR_TOKENS = 1000;
/** A count further than this factor from the estimate is not about the same text. */
const PLAUSIBLE = 8;

export function noneByCause(): ByCause {
	return { duplicate: 0, failed: 0, stale: 0, aged: 0, compression: 0, fold: 0 };
}

export function totalOf(amounts: ByCause): number {
	return Object.values(amounts).reduce((sum, amount) => sum + amount, 0);
}

export function emptyCounter(): TokenCounter {
	const growth = { reported: PRIOR_TOKENS, estimated: PRIOR_TOKENS };
	return {
		sizes: new Map(),
		stored: 0,
		shown: 0,
		summarised: 0,
		images: 0,
		imageBytes: 0,
		own: 0,
		removed: noneByCause(),
		anchor: undefined,
		growth,
	};
}

/** The part of a message that is a call of one of our tools. */
function ownTokens({ message, call, tokens }: StoredMessage): number {
	if (message.role === "assistant")
		return sumOf(toolCallsOf(message), (part) => (isOwnTool(part.name) ? partTokens(part) : 0));
	return call && isOwnTool(call.tool) ? tokens : 0;
}

function sizeFor(source: Source, stored: StoredMessage): Size {
	const { conversation, ledger } = source;
	const { id, message, tokens } = stored;
	const rendered = renderMessage(source, conversation.live, stored, message);
	const shown = rendered === message ? tokens : messageTokens(rendered);
	const isCut = rendered?.role === "assistant" && hasThinking(rendered) === hasThinking(message);
	const cause = (stubOf(ledger, id) ?? editOn(ledger, id, "images"))?.cause ?? (isCut ? "failed" : "fold");
	const images = imagesIn(rendered);
	return {
		stored: tokens,
		shown,
		cause: shown < tokens ? (cause as Cause) : undefined,
		own: ownTokens(stored),
		summarised: summariserTokens(message, tokens),
		thinks: hasThinking(rendered),
		images: images.length,
		imageBytes: sumOf(images, ({ data }) => data.length),
	};
}

function book(counter: TokenCounter, size: Size, sign: 1 | -1): void {
	for (const key of SUMMED) counter[key] += sign * size[key];
	if (size.cause) counter.removed[size.cause] += sign * (size.stored - size.shown);
}

/**
 * Renders messages anew and notes their sizes, so that a request does not pay for measuring the whole past.
 * Returns those whose size has changed.
 */
export function measure(counter: TokenCounter, source: Source, ids: Iterable<string>): string[] {
	return [...ids].filter((id) => {
		const [before, stored] = [counter.sizes.get(id), source.conversation.live.get(id)];
		const size = stored && sizeFor(source, stored);
		if (before) book(counter, before, -1);
		if (size) book(counter, size, 1);
		if (size) counter.sizes.set(id, size);
		else counter.sizes.delete(id);
		return before?.shown !== size?.shown;
	});
}

export function shownTokens(counter: TokenCounter, id: string): number {
	return counter.sizes.get(id)?.shown ?? 0;
}

/** Learns from the provider's count of the request just answered. Growth is compared, so the system prompt cancels. */
export function calibrate(counter: TokenCounter, reported: number, model: string, comparable: boolean): void {
	const estimated = counter.shown;
	const { anchor, growth } = counter;
	if (anchor && comparable && anchor.model === model) {
		const ratio = (reported - anchor.reported) / (estimated - anchor.estimated);
		if (estimated > anchor.estimated && ratio > 1 / PLAUSIBLE && ratio < PLAUSIBLE) {
			growth.reported += reported - anchor.reported;
			growth.estimated += estimated - anchor.estimated;
		}
	}
	if (reported > estimated / PLAUSIBLE) counter.anchor = { reported, estimated, model };
}

/** The provider's tokens for each estimated one. */
export function scaleOf({ growth }: TokenCounter): number {
	return growth.reported / growth.estimated;
}

/** The size of the next request in the provider's tokens. `systemTokens` serves until the provider has counted one. */
export function contextTokens(counter: TokenCounter, systemTokens: number): number {
	const { reported, estimated } = counter.anchor ?? { reported: systemTokens, estimated: 0 };
	return Math.max(0, reported + scaleOf(counter) * (counter.shown - estimated));
}

/** How much larger the request would be without pi-dcp, in the provider's tokens. Negative while we only add. */
export function netRemoved(counter: TokenCounter, ledger: Ledger): number {
	const overhead = counter.own + (ledger.setup?.toolTokens ?? 0);
	return Math.round(scaleOf(counter) * (counter.stored - counter.shown - overhead));
}
