// Images cost few tokens and many bytes, so they can pass a provider's limits long before the window is full.

import { counted } from "../base/text.ts";
import { messageLabel, type StoredMessage } from "../conversation/conversation.ts";
import type { Batch } from "../edits/decision.ts";
import type { ModelProfile } from "../model/profile.ts";
import { type PlanInput, sizeOf } from "../state/plan-input.ts";
import { protectionOf } from "./protection.ts";

/** Generous, since JSON escapes some characters and others take several bytes. */
const BYTES_PER_TOKEN = 6;

/** Whether a request of so many tokens, images and bytes of images passes this share of the limits. */
export function passesLimits(
	{ most }: ModelProfile,
	tokens: number,
	images: number,
	bytes: number,
	share = 1,
): boolean {
	return images > 0 && (bytes > share * (most.bytes - BYTES_PER_TOKEN * tokens) || images > share * most.images);
}

/**
 * The batch that keeps the request within those limits, if it needs one. It is a rewrite, so it makes room for more:
 * the oldest go until half of the limit is free. Those that are protected or not yet seen go only if they must.
 */
export function imageBatch(input: PlanInput): Batch | undefined {
	const { branch, profile, transcript, tools } = input;
	const { counter } = branch;
	let { images: count, imageBytes: bytes } = counter;
	const isOver = (share: number): boolean => passesLimits(profile, sizeOf(input), count, bytes, share);
	if (!isOver(1)) return undefined;

	const protection = protectionOf(input);
	const isFree = ({ call, step }: StoredMessage): boolean =>
		step < branch.conversation.step && !(call && protection.keeps(call));
	const holders = transcript.stored.flatMap((one) => (one && counter.sizes.get(one.id)?.images ? one : []));
	const images: NonNullable<Batch["images"]> = [];
	for (const one of [...holders.filter(isFree), ...holders.filter((held) => !isFree(held))]) {
		const size = counter.sizes.get(one.id);
		if (!size || !isOver(isFree(one) ? 0.5 : 1)) continue;
		count -= size.images;
		bytes -= size.imageBytes;
		const label = one.call?.label ?? messageLabel(one);
		const way = tools.recall ? `recall ${label}` : label;
		images.push({
			id: one.id,
			text: `[pruned by pi-dcp: ${counted(size.images, "image")}, over the provider's limit; ${way}]`,
		});
	}
	return images.length > 0 ? { kind: "batch", why: "too many images for one request", prunes: [], images } : undefined;
}
