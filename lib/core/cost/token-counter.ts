import { hasThinking, imagesIn, type Message, sumOf, toolCallsOf } from "../base/messages.ts";
import { messageTokens, partTokens, storedTokens } from "../base/tokens.ts";
import { OWN_TOOLS } from "../conversation/call.ts";
import type { StoredMessage } from "../conversation/item.ts";
import type { Cause } from "../edits/decision.ts";
import type { Edit } from "../edits/edit.ts";
import type { Ledger } from "../edits/ledger.ts";
import { type RenderInput, renderMessage } from "../edits/render.ts";
import type { ModelProfile } from "../model/profile.ts";

export type ByCause = Record<Cause, number>;

/** The estimated size of one message, as stored and as rendered. */
interface Size {
	readonly message: Message;
	readonly stored: number;
	readonly shown: number;
	/** Why it is pruned, if it is. */
	readonly cause: Cause | undefined;
	/** The part of it that is a call of our tools, and the part that Pi's summariser would read. */
	readonly own: number;
	readonly summarised: number;
	readonly thinks: boolean;
	readonly images: number;
	readonly imageBytes: number;
}

/** The estimates are taken at face value until this many tokens say otherwise. */
const PRIOR_TOKENS = 1000;
/** A count further than this factor from the estimate is not about the same text. */
const PLAUSIBLE = 8;
/** Where the provider reports no usage, real tokens can outnumber estimated ones by this factor. */
const UNCOUNTED = 1.25;
/** Between runs, we compact from this share of a limit on, so that the next run need not be interrupted. */
export const EARLY = 0.85;

export function noneByCause(): ByCause {
	return { duplicate: 0, failed: 0, stale: 0, aged: 0, compression: 0, fold: 0 };
}

/** The part of a message that is a call of one of our tools. */
function ownTokens({ message, call, tokens }: StoredMessage): number {
	if (message.role !== "assistant") return call && OWN_TOOLS.includes(call.tool) ? tokens : 0;
	return sumOf(toolCallsOf(message), (part) => (OWN_TOOLS.includes(part.name) ? partTokens(part) : 0));
}

/** Output that was pruned stays to its strategy's credit once its step is folded. */
function causeOf({ ledger }: RenderInput, { id }: StoredMessage, edit: Edit | undefined): Cause | undefined {
	if (edit?.part !== "steps") return edit?.cause;
	return ledger.stubOf(id)?.cause ?? edit.cause;
}

function sizeFor(source: RenderInput, stored: StoredMessage, before: Size | undefined): Size {
	const { message, tokens } = stored;
	const { message: rendered, edit } = renderMessage(source, stored);
	const shown = rendered === message ? tokens : messageTokens(rendered);
	const images = imagesIn(rendered);
	const same = before?.message === message ? before : undefined;
	return {
		message,
		stored: tokens,
		shown,
		cause: causeOf(source, stored, edit),
		own: same?.own ?? ownTokens(stored),
		summarised: same?.summarised ?? storedTokens(message, tokens),
		thinks: hasThinking(rendered),
		images: images.length,
		imageBytes: images.reduce((bytes, { data }) => bytes + data.length, 0),
	};
}

/** Running sizes of the context, in estimated tokens, and how those estimates compare with the provider's counts. */
export class TokenCounter {
	readonly sizes = new Map<string, Size>();
	stored = 0;
	shown = 0;
	/** The part of `stored` that is a `compress` or `recall` call, and would not exist without us. */
	own = 0;
	/** What Pi's summariser would have to read, were pi-dcp removed, and the stored images. */
	summarised = 0;
	images = 0;
	imageBytes = 0;
	readonly removed = noneByCause();
	/** The largest size that the context has had with no decision applied, in the provider's tokens. */
	peak = 0;
	/** The last request's size, as reported and as estimated. */
	anchor?: { reported: number; estimated: number; model: string };
	readonly #growth = { reported: PRIOR_TOKENS, estimated: PRIOR_TOKENS };

	/** The provider's tokens for each estimated one. */
	get scale(): number {
		return this.#growth.reported / this.#growth.estimated;
	}

	get totalRemoved(): number {
		return sumOf(Object.values(this.removed), Number);
	}

	shownTokens(id: string): number {
		return this.sizes.get(id)?.shown ?? 0;
	}

	/** The size of the next request in the provider's tokens. `systemTokens` serves until the provider has counted one. */
	contextTokens(systemTokens = 0): number {
		const { reported, estimated } = this.anchor ?? { reported: systemTokens, estimated: 0 };
		return Math.max(0, reported + this.scale * (this.shown - estimated));
	}

	/** The most that a size may really be. With no count from the provider, ours can be too low. */
	atMost(tokens: number): number {
		return this.anchor ? tokens : UNCOUNTED * tokens;
	}

	/** How much larger the request would be without pi-dcp, in the provider's tokens. Negative while we only add. */
	netRemoved({ setup }: Ledger): number {
		return Math.round(this.scale * (this.stored - this.shown - (this.own + (setup?.toolTokens ?? 0))));
	}

	/** Whether the stored context passes this share of what Pi's summariser could read in one request, were pi-dcp removed. */
	isTooLargeToLeave({ compaction }: ModelProfile, share = 1): boolean {
		return compaction.enabled && this.scale * this.summarised > share * compaction.above;
	}

	/** Renders a message anew and notes its size, so that no request measures the whole past. Says whether it changed. */
	measure(source: RenderInput, stored: StoredMessage): boolean {
		const before = this.sizes.get(stored.id);
		const size = source.conversation.live.has(stored.id) ? sizeFor(source, stored, before) : undefined;
		if (before) this.#book(before, -1);
		if (size) this.#book(size, 1);
		if (size) this.sizes.set(stored.id, size);
		else this.sizes.delete(stored.id);
		return before?.shown !== size?.shown;
	}

	#book(size: Size, sign: 1 | -1): void {
		this.stored += sign * size.stored;
		this.shown += sign * size.shown;
		this.own += sign * size.own;
		this.summarised += sign * size.summarised;
		this.images += sign * size.images;
		this.imageBytes += sign * size.imageBytes;
		if (size.cause) this.removed[size.cause] += sign * (size.stored - size.shown);
	}

	/** Learns from the provider's count of the request just answered. Growth is compared, so the system prompt cancels. */
	calibrate(reported: number, model: string, comparable: boolean, ledger: Ledger): void {
		const { anchor, shown: estimated } = this;
		if (comparable && anchor?.model === model && estimated > anchor.estimated) {
			const ratio = (reported - anchor.reported) / (estimated - anchor.estimated);
			if (ratio > 1 / PLAUSIBLE && ratio < PLAUSIBLE) {
				this.#growth.reported += reported - anchor.reported;
				this.#growth.estimated += estimated - anchor.estimated;
			}
		}
		if (reported > estimated / PLAUSIBLE) this.anchor = { reported, estimated, model };
		this.peak = Math.max(this.peak, reported + this.netRemoved(ledger));
	}
}
