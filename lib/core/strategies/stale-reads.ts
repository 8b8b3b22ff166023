import type { Call } from "../call.ts";
import { stubOf } from "../ledger.ts";
import { type Returned, returnedBy } from "../returned.ts";
import { shortTitleOf } from "../stubs.ts";
import { arrivedWhole } from "../transcript.ts";
import { type Proposal, proposeStub, STUB_TOKENS, type Strategy } from "./strategy.ts";

/** Each read is compared with this many later reads of its file, which keeps the work linear. */
const NEIGHBOURS = 16;
/** A small edit changes a few of the lines. Where more differ, the line numbers have shifted to other code. */
const SAME_LINES = 0.8;

function repeats(later: Returned | undefined, earlier: Returned): boolean {
	if (!later || later.from > earlier.from || later.to < earlier.to) return false;
	if (later.from === 1 && later.to === Infinity) return true;
	const again = new Set(later.text.split("\n"));
	const lines = earlier.text.split("\n");
	return lines.filter((line) => again.has(line)).length >= SAME_LINES * lines.length;
}

/** A read is stale once a later read returned its lines again, or the file was written anew. */
export const staleReads: Strategy = (scene, open) => {
	const laterReads = new Map<string, Call[]>();
	const nextWrite = new Map<string, Call>();
	const proposals: Proposal[] = [];
	for (const call of scene.transcript.calls.toReversed()) {
		if (call.failed || !call.path) continue;
		if (call.tool === "write") nextWrite.set(call.path, call);
		if (call.tool !== "read" || stubOf(scene.branch.ledger, call.id)) continue;
		const later = laterReads.get(call.path) ?? [];
		const isOpen = call.tokens > STUB_TOKENS && open(call);
		const lines = isOpen && returnedBy(call);
		const reread = lines && later.slice(-NEIGHBOURS).findLast((read) => repeats(returnedBy(read), lines));
		const newer = reread || nextWrite.get(call.path);
		if (isOpen && newer) {
			const why = reread ? "read again later" : "rewritten since";
			proposals.push(proposeStub(scene, call, "stale", newer.step, (seen) => `stale ${shortTitleOf(seen)}, ${why}`));
		} else if (arrivedWhole(scene.transcript, call)) {
			later.push(call);
			laterReads.set(call.path, later);
		}
	}
	return proposals;
};
