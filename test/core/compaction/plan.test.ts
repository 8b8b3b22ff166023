// Where a compaction cuts and when it is due, each from both sides.
import { firstLimit } from "../../../lib/core/compaction/limits.ts";
import { planCompaction } from "../../../lib/core/compaction/plan.ts";
import { batchOf, pendingIn } from "../../../lib/core/pruning/pending.ts";
import { NO_FLOOR, scripted, table } from "../../support/core.ts";

const inWindow = (contextWindow, config = {}) =>
	scripted({
		config: { ...NO_FLOOR, ...config },
		model: { contextWindow },
		compaction: { enabled: true, reserveTokens: 16_000, keepRecentTokens: 20_000 },
	});
/** Pi's line is at 44k. A compaction keeps about 6k of recent steps, and has 16k for its digest. */
const small = (config = {}) => inWindow(60_000, config);
const commit = (session) => session.decide(batchOf(session.input(), pendingIn(session.input()).proposals, "test"));
const cutOf = (session, input = session.input()) => planCompaction(input, "overflow").cut;
const stepsKept = (session, input) =>
	session.branch.conversation.step - session.branch.conversation.all.get(cutOf(session, input).firstKept).step + 1;
const runs = (session, count, tokens) => {
	for (let done = 0; done < count; done++) session.run(tokens);
	return session;
};

function roomBeside(pinnedTokens) {
	const session = small().run(pinnedTokens).idle(20, 1000).idle(1, 12_000);
	return Math.round(cutOf(session.decide({ kind: "pin-all", ids: ["e2"] })).room / 1000);
}

/** Three of the four large reads are duplicates, which are pending with or without `recall`. */
function keptOfPending({ recall = true, debt = 0 }) {
	const session = small().idle(10, 2000);
	for (const _ of [1, 2, 3, 4]) session.read("a.ts", "line\n".repeat(3200));
	const input = session.idle(10).input({ tools: { compress: true, recall } });
	Object.assign(input.protection.backOff, { debt });
	return stepsKept(session, input);
}

table("a compaction's cut", [
	["leaves the digest less room beside pins", () => [roomBeside(100), roomBeside(14_000)], [16, 7]],
	[
		"keeps fewer pruned steps than the request has room for, so that little stays stored",
		() => stepsKept(commit(runs(small(), 60, 500).idle(10))),
		16,
	],
	[
		"and in a large window, no more of them than Pi would keep",
		() => stepsKept(commit(runs(inWindow(1_000_000), 200, 500).idle(10))),
		46,
	],
	["counts what is pending as gone", () => keptOfPending({}) >= 14, true],
	["but not where nothing could be recalled", () => keptOfPending({ recall: false }), 11],
	["nor while pruning has to earn back its losses", () => keptOfPending({ debt: 1 }), 11],
]);

table("when Pi asks for a compaction below its line", [
	[
		"there is none if pruning explains the gap",
		() => planCompaction(commit(runs(small(), 3, 9000).idle(10)).input(), "pi's line").do,
		"nothing",
	],
	["and otherwise Pi knows better", () => planCompaction(small().idle(10, 3000).input(), "pi's line").do, "digest"],
]);

const first = (session) => {
	const { reason, tokens } = firstLimit(session.input());
	return [reason, Math.round(tokens / 1000)];
};

table("the limit that comes first", [
	["is Pi's line", () => first(small().idle(3, 3000)), ["window", 44]],
	["or the user's", () => first(small({ compaction: { at: 30_000 } })), ["compaction.at", 30]],
	[
		"or the provider's",
		() => first(small().decide({ kind: "lesson", model: "p/m", window: 24_000 })),
		["provider's limit", 12],
	],
	["or the stored size, long before those", () => first(commit(runs(small(), 40, 500).idle(10))), ["stored size", 5]],
	["and there is none with Pi's compaction off", () => firstLimit(scripted().input()), undefined],
]);
