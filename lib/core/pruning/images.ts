// Images cost few tokens and many bytes, so they can pass a provider's limits long before the window is full.

import { counted } from "../base/text.ts";
import { messageLabel, type StoredMessage } from "../conversation/item.ts";
import type { Batch } from "../edits/decision.ts";
import { exceedsLimits } from "../model/profile.ts";
import type { PlanInput } from "./plan-input.ts";

/**
 * The batch that keeps the request within those limits, if it needs one. It is a rewrite, so it makes room for more:
 * the oldest go until half of the limit is free. Those that are protected or not yet seen go only if they must.
 */
export function imageBatch(input: PlanInput): Batch | undefined {
	const { conversation, counter, profile, transcript, tools } = input;
	const held = { images: counter.images, imageBytes: counter.imageBytes };
	const isOver = (share: number): boolean => exceedsLimits(profile, input.size(), held, share);
	if (!isOver(1)) return undefined;

	const isFree = ({ call, step }: StoredMessage): boolean =>
		step < conversation.step && !(call && input.protection.keeps(call));
	const holders = transcript.stored.flatMap((one) => (one && counter.sizes.get(one.id)?.images ? one : []));
	const images: NonNullable<Batch["images"]> = [];
	for (const one of [...holders.filter(isFree), ...holders.filter((other) => !isFree(other))]) {
		const size = counter.sizes.get(one.id);
		if (!size || !isOver(isFree(one) ? 0.5 : 1)) continue;
		held.images -= size.images;
		held.imageBytes -= size.imageBytes;
		const way = `${tools.recall ? "recall " : ""}${one.call?.label ?? messageLabel(one)}`;
		const text = `[pruned by pi-dcp: ${counted(size.images, "image")}, over the provider's limit; ${way}]`;
		images.push({ id: one.id, text });
	}
	return images.length > 0 ? { kind: "batch", why: "too many images for one request", prunes: [], images } : undefined;
}
