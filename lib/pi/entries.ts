import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Receipt } from "../core/cost/savings.ts";
import { applyEntry, type Branch, emptyBranch, type Sources } from "../core/state/branch.ts";
import type { Warn } from "./notify.ts";

const UNREADABLE =
	"some entries in this session are damaged or from a newer pi-dcp, and are skipped. The others still apply.";

/**
 * Returns a function that gives the session's current branch, folded. It folds only what is new while the branch
 * just grows, and starts over after `/tree`. `onNew` hears once of each entry added from now on.
 */
export function followBranch(
	sources: Sources,
	warn: Warn,
	onNew: (entry: SessionEntry, receipts: Receipt[]) => void,
): (ctx: ExtensionContext) => Branch {
	let known: { branch: Branch; length: number; last: SessionEntry | undefined } | undefined;
	let stored: Set<string> | undefined;
	return (ctx) => {
		stored ??= new Set(ctx.sessionManager.getEntries().map(({ id }) => id));
		const entries = ctx.sessionManager.getBranch();
		const grown = known && entries[known.length - 1] === known.last ? known : undefined;
		const branch = grown?.branch ?? emptyBranch(sources);
		const { receipts } = branch.savings;
		for (const entry of entries.slice(grown?.length ?? 0)) {
			const counted = receipts.length;
			try {
				applyEntry(branch, entry);
			} catch {
				branch.skipped++;
			}
			if (!stored.has(entry.id)) onNew(entry, receipts.slice(counted));
			stored.add(entry.id);
		}
		known = { branch, length: entries.length, last: entries.at(-1) };
		if (branch.skipped > 0) warn(ctx, UNREADABLE);
		return branch;
	};
}
