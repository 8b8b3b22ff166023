import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { applyEntry, emptyBranch, type Sources } from "../core/branch.ts";
import type { Bill } from "../core/comparison.ts";
import { inputTokens, ownTokens } from "../core/gauge.ts";
import { callsOnlyOurTools } from "../core/stubs.ts";
import { type Block, simulatedProvider } from "./provider.ts";

/** A recording as Pi alone would have sent it, so with no `compress` or `recall` calls. */
export interface Alone {
	readonly bill: Bill;
	add(entry: SessionEntry): void;
	/** Bills the request that `reply` answers, and returns its size. */
	request(reply: AssistantMessage): number;
	keepWarm(time: number): void;
}

interface Sizing {
	readonly scale: number;
	readonly systemTokens: number;
	/** The recording was made with pi-dcp, so it lacks the compactions that Pi alone would have needed. */
	readonly compacts: boolean;
}

export function piAlone(sources: Sources, { scale, systemTokens, compacts }: Sizing): Alone {
	const branch = emptyBranch(sources);
	const provider = simulatedProvider();
	const compacted = new Set<string>();
	let size = 0;
	const blocks = (): Block[] =>
		[...branch.history.live.values()]
			.filter(({ id }) => !compacted.has(id))
			.map((slot) => ({ id: slot.id, tokens: scale * (slot.tokens - ownTokens(slot)) }));
	const compact = (left: number): void => {
		let kept = 0;
		for (const { id, tokens } of blocks().reverse()) {
			if (kept >= scale * left) compacted.add(id);
			kept += tokens;
		}
	};
	return {
		bill: provider.bill,
		keepWarm: provider.keepWarm,
		add: (entry) => applyEntry(branch, entry),
		request(reply) {
			if (callsOnlyOurTools(reply)) return size;
			const tariff = sources.tariffFor(reply);
			if (compacts && size > tariff.compaction.above) compact(tariff.compaction.left);
			size = inputTokens(provider.send({ tariff, time: reply.timestamp, systemTokens, blocks: blocks() }));
			return size;
		},
	};
}
