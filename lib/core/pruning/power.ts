import { imagesIn, sumOf } from "../base/messages.ts";
import { oneLine, short } from "../base/text.ts";
import type { Branch } from "../branch.ts";
import { matchesModel } from "../config/model-patterns.ts";
import { exceedsLimits } from "../model/profile.ts";
import type { Host } from "./host.ts";

/** Whether pi-dcp acts on a session. `why` completes the sentence "pi-dcp is off, because", or "is paused". */
export type Power =
	| { readonly state: "on" }
	| { readonly state: "off"; readonly why: string }
	/** What the user wants is not known. Earlier decisions, tools and setup stay as they are, and none is added. */
	| { readonly state: "paused"; readonly why: string }
	/** Off, but earlier decisions stay in force, since no request may pass the window. `notice` tells the user so. */
	| { readonly state: "still pruned"; readonly why: string; readonly notice: string };

/** "off, because of /dcp off", to follow "pi-dcp is". */
export function stateAndReason({ state, why }: Exclude<Power, { state: "on" }>): string {
	return `${state === "paused" ? "paused" : "off"}, because ${why}`;
}

function whyOff({ ledger }: Branch, { config, profile, unavailable }: Host): string | undefined {
	if (unavailable) return unavailable;
	if (!config.enabled) return '"enabled" is false in the config';
	if (ledger.switchedOn !== undefined) return ledger.switchedOn ? undefined : "of /dcp off";
	const isDisabled = config.disabledModels.some((pattern) => matchesModel(pattern, profile.model));
	return isDisabled ? `${profile.model} is in disabledModels` : undefined;
}

/** What keeps the session from being sent with no decision applied, if anything does. */
function excessOf({ conversation, counter }: Branch, { profile }: Host, unpruned: number): string | undefined {
	if (counter.atMost(unpruned) > profile.compaction.above) {
		return `is ${short(unpruned)} tokens, too much for a window of ${short(profile.window)}`;
	}
	const images = conversation.liveMessages().flatMap(({ message }) => imagesIn(message));
	const held = { images: images.length, imageBytes: sumOf(images, ({ data }) => data.length) };
	return exceedsLimits(profile, unpruned, held) ? "has more images than the provider takes in one request" : undefined;
}

/** `unpruned` is the size of the next request with no decision applied. */
export function powerOf(branch: Branch, host: Host, unpruned: number): Power {
	const why = whyOff(branch, host);
	if (!why && host.fileToMend) return { state: "paused", why: `${oneLine(host.fileToMend, 500)} needs mending` };
	if (!why) return { state: "on" };
	const { isActive, hasPruned } = branch.ledger;
	const excess = isActive && hasPruned ? excessOf(branch, host, unpruned) : undefined;
	if (!excess) return { state: "off", why };
	const notice = `Unpruned, this session ${excess}. What is pruned stays so until the next compaction, and nothing more is pruned. /compact ends that now.`;
	return { state: "still pruned", why, notice };
}
