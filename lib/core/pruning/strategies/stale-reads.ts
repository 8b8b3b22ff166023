import type { Call } from "../../conversation/call.ts";
import { asksForAllOf, holdsAllOf, shareHeld } from "../../conversation/overlap.ts";
import { shortTitleOf } from "../../edits/stubs.ts";
import { type Proposal, proposeStub, STUB_TOKENS, type Strategy } from "./strategy.ts";

/** Each read is compared with this many later reads of its file, which keeps the work linear. */
const LATER_READS = 16;

/** A script that reads a file and writes it back has only edited it. */
function writtenAnewBy(call: Call): string[] {
	return [call, ...call.inner]
		.filter(({ tool, args, path }) => path && /write|create/i.test(tool) && typeof args.content === "string")
		.flatMap(({ changes }) => changes)
		.filter((path) => !call.shows.includes(path));
}

/** A read is stale once a later result holds its lines, less those that were changed, or the file was written anew. */
export const staleReads: Strategy = (input, open) => {
	const laterReads = new Map<string, Call[]>();
	const nextChange = new Map<string, Call>();
	const nextWrite = new Map<string, Call>();
	const proposals: Proposal[] = [];
	const repeats = (read: Call, call: Call, path: string): boolean => {
		const isEdited = read.step > (nextChange.get(path)?.step ?? Infinity) && asksForAllOf(read, call);
		return isEdited ? shareHeld(read, call) >= input.tuning.sameLines : holdsAllOf(read, call);
	};
	for (const call of input.unfoldedCalls.toReversed()) {
		for (const path of call.changes) nextChange.set(path, call);
		for (const path of writtenAnewBy(call)) nextWrite.set(path, call);
		const [path, another] = call.shows;
		if (!path || another || call.failed || input.ledger.stubOf(call.id)) continue;
		const later = laterReads.get(path) ?? [];
		const isOpen = call.tokens > STUB_TOKENS && open(call);
		const reread = isOpen ? later.slice(-LATER_READS).findLast((read) => repeats(read, call, path)) : undefined;
		// A shell line or a script may have shown more than the file.
		const newer = reread ?? (call.path ? nextWrite.get(path) : undefined);
		if (isOpen && newer) {
			const why = reread ? "read again later" : "rewritten since";
			proposals.push(proposeStub(input, call, "stale", newer.step, (seen) => `stale ${shortTitleOf(seen)}, ${why}`));
		} else if (input.transcript.arrivedWhole(call)) {
			later.push(call);
			laterReads.set(path, later);
		}
	}
	return proposals;
};
