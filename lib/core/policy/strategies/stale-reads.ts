import type { Policy } from "../../config/policy.ts";
import type { Call } from "../../conversation/call.ts";
import { returnedBy, shareRepeated } from "../../conversation/file-lines.ts";
import { arrivedWhole } from "../../conversation/transcript.ts";
import { stubOf } from "../../edits/ledger.ts";
import { shortTitleOf } from "../../edits/stubs.ts";
import type { Proposal, Strategy } from "./strategy.ts";
import { proposeStub, STUB_TOKENS } from "./strategy.ts";

/** Each read is compared with this many later reads of its file, which keeps the work linear. */
const LATER_READS = 16;

function repeats({ sameLines }: Policy, later: Call, earlier: Call): boolean {
	const [newer, older] = [returnedBy(later), returnedBy(earlier)];
	if (!newer || !older || newer.from > older.from || newer.to < older.to) return false;
	return shareRepeated(later, earlier) >= sameLines;
}

/** A read is stale once a later read returned its lines again, or the file was written anew. */
export const staleReads: Strategy = (input, open) => {
	const laterReads = new Map<string, Call[]>();
	const nextWrite = new Map<string, Call>();
	const proposals: Proposal[] = [];
	for (const call of input.transcript.calls.toReversed()) {
		if (call.failed || !call.path) continue;
		if (call.tool === "write") nextWrite.set(call.path, call);
		if (call.tool !== "read" || stubOf(input.branch.ledger, call.id)) continue;
		const later = laterReads.get(call.path) ?? [];
		const isOpen = call.tokens > STUB_TOKENS && open(call);
		const reread = isOpen && later.slice(-LATER_READS).findLast((read) => repeats(input.policy, read, call));
		const newer = reread || nextWrite.get(call.path);
		if (isOpen && newer) {
			const why = reread ? "read again later" : "rewritten since";
			proposals.push(proposeStub(input, call, "stale", newer.step, (seen) => `stale ${shortTitleOf(seen)}, ${why}`));
		} else if (arrivedWhole(input.transcript, call)) {
			later.push(call);
			laterReads.set(call.path, later);
		}
	}
	return proposals;
};
