import type { Call } from "../conversation/call.ts";
import { findCalls } from "../conversation/conversation.ts";
import { shareHeld } from "../conversation/overlap.ts";
import { stubOf } from "../edits/ledger.ts";
import type { Source } from "../edits/render.ts";

/** A call with which the model got back text that we had taken out. */
export interface Refetch {
	readonly call: Call;
	/** The same text had been fetched back before. */
	readonly isRepeat: boolean;
}

export interface Refetches {
	/** By the call's id, oldest first. */
	readonly byId: Map<string, Refetch>;
	/** The latest calls with each signature, and the latest that showed each file. */
	readonly latest: Map<string, Call[]>;
	/** The last step in which a file was changed. */
	lastChange: number;
}

/** A new result is compared with this many earlier ones, which keeps the work linear. */
const COMPARED = 8;

export function emptyRefetches(): Refetches {
	return { byId: new Map(), latest: new Map(), lastChange: 0 };
}

/** The earlier calls that showed all that this one does. A command that is run again after a change is a new question. */
function holdersOf({ latest, lastChange }: Refetches, call: Call): Call[] {
	const earlier = new Set([call.signature, ...call.shows].flatMap((key) => latest.get(key) ?? []));
	return [...earlier].filter((one) => (call.shows.length > 0 || one.step > lastChange) && shareHeld(one, call) === 1);
}

/** `aloneHas` tells whether Pi alone would still show a call. If not, it would have had to fetch that again as well. */
export function noteCall(refetches: Refetches, source: Source, aloneHas: (call: Call) => boolean, call: Call): void {
	const { byId, latest } = refetches;
	const isHidden = (one: Call): boolean =>
		!source.conversation.live.has(one.id) ||
		(Boolean(source.ledger.setup?.active) && stubOf(source.ledger, one.id) !== undefined);
	const isRecall = call.tool === "recall" && !call.failed;
	const holders = isRecall
		? findCalls(source.conversation, String(call.args.id ?? ""))
		: source.ledger.hasPruned && !call.isEdit
			? holdersOf(refetches, call)
			: [];
	if (isRecall ? holders.length > 0 : holders.every(isHidden) && holders.some(aloneHas)) {
		const wasFetched = isRecall ? latest.has(call.signature) : holders.some(({ id }) => byId.has(id));
		byId.set(call.id, { call, isRepeat: wasFetched });
	}
	for (const key of [call.signature, ...call.shows])
		latest.set(key, [...(latest.get(key) ?? []).slice(1 - COMPARED), call]);
	if (call.changes.length > 0) refetches.lastChange = call.step;
}
