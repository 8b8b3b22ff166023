// `/tree` leaves requests behind that the new branch's entries do not show. They were paid for, and the cache holds them.

import type { Detour } from "../edits/decision.ts";
import type { Cache } from "./cache.ts";
import type { Savings } from "./savings.ts";
import type { TokenCounter } from "./token-counter.ts";

interface Account {
	readonly cache: Cache;
	readonly counter: TokenCounter;
	readonly savings: Savings;
}

/** What the branch `to` must know of the branch `from`. Undefined where no request was made that it lacks. */
export function detourBetween(from: Account, to: Account): Detour | undefined {
	if (from.savings.with.cost === to.savings.with.cost) return undefined;
	const isSameText = to.counter.sizes.entries().every(([id, { shown }]) => from.counter.shownTokens(id) === shown);
	return { kind: "detour", time: from.cache.usedAt, isSameText, totals: from.savings.totals };
}
