import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { Branch, type BranchHost } from "../../core/branch.ts";
import type { Receipt } from "../../core/cost/savings.ts";

/**
 * Returns a function that gives the session's current branch. It takes in only what is new while the branch just
 * grows, and starts over after `/tree`. `onNew` hears once of each entry added from now on.
 */
export function followBranch(
	host: BranchHost,
	onNew: (entry: SessionEntry, receipts: Receipt[]) => void,
): (manager: ExtensionContext["sessionManager"]) => Branch {
	let branch = new Branch(host);
	let last: SessionEntry | undefined;
	let stored: Set<string> | undefined;
	return (manager) => {
		stored ??= new Set(manager.getEntries().map(({ id }) => id));
		const added: SessionEntry[] = [];
		let at = manager.getLeafEntry();
		for (; at && at !== last; at = manager.getEntry(at.parentId ?? "")) added.push(at);
		if (at !== last) branch = new Branch(host);
		last = at;
		for (const entry of added.reverse()) {
			const { receipts } = branch.savings;
			const counted = receipts.length;
			branch.applyEntry(entry);
			last = entry;
			if (stored.has(entry.id)) continue;
			stored.add(entry.id);
			onNew(entry, receipts.slice(counted));
		}
		return branch;
	};
}
