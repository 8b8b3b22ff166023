import { planCompaction } from "../../../lib/core/compaction/plan.ts";
import { limitsFor } from "../../../lib/core/config/limits.ts";
import { defaultConfig } from "../../../lib/core/config/schema.ts";
import { beatsCompacting, clears } from "../../../lib/core/pruning/line.ts";
import { batchOf, pendingIn } from "../../../lib/core/pruning/pending.ts";
import { plan } from "../../../lib/core/pruning/plan.ts";
import { COST, NO_FLOOR, scripted, stepsUntil, table } from "../../support/core.ts";

const aging = (options = {}) => scripted({ ...options, config: { ...NO_FLOOR, ...options.config } });
const untilPending = (session, label) => stepsUntil(session, () => session.pending(label));
const inWindow = (session) => session.input().protection.inWindow(session.branch.conversation.calls[0]);
const commit = (session) => session.decide(batchOf(session.input(), pendingIn(session.input()).proposals, "test"));
const numbered = (count, changed = 0) =>
	Array.from({ length: count }, (_, at) => `${at < changed ? "changed" : "original"} line number ${at}`).join("\n");
const repeat = (times, session, act) => Array.from({ length: times }).reduce((_, __, at) => act(session, at), session);
const LINE = { enabled: true, reserveTokens: 10_000, keepRecentTokens: 5000 };
const small = (options) => aging({ model: { contextWindow: 50_000 }, compaction: LINE, ...options });

table("protection", [
	["the window is six steps", () => stepsUntil(aging().run(100), (session) => !inWindow(session)), 6],
	["and holds through two more turns", () => inWindow(aging().run(100).idle(1).user().user()), true],
	["but not three", () => inWindow(aging().run(100).idle(1).user().user().user()), false],
	["it may fill half the room below the line", () => inWindow(small().run(100).idle(4, 4900)), true],
	["and no more", () => inWindow(small().run(100).idle(4, 5000)), false],
	["the newest step stays however large", () => inWindow(small().run(30_000)), true],
	[
		"maxSteps 0 lifts that too",
		() =>
			inWindow(
				small({ config: { turnProtection: { maxSteps: 0 } } })
					.run(100)
					.idle(4, 9000),
			),
		true,
	],
	["output of 49 tokens never ages", () => untilPending(aging().run(49)), Infinity],
	["output of 50 does", () => untilPending(aging().run(50)), 6],
	["below the floor nothing ages", () => scripted().run(29_000).idle(10).pending(), undefined],
	["above it, it does", () => scripted().run(30_000).idle(10).pending(), "aged"],
	[
		"a 200k window has the shipped limits",
		() => limitsFor(defaultConfig(), { model: "p/m", window: 200_000 }),
		{ floor: 30_000, ceiling: 70_000 },
	],
	[
		"so has a 1M window",
		() => limitsFor(defaultConfig(), { model: "p/m", window: 1e6 }),
		{ floor: 30_000, ceiling: 70_000 },
	],
]);

const NO_WINDOW = { config: { turnProtection: { enabled: false } } };
const CAUTIOUS = { config: { preset: "cautious" } };
const refetched = (times, gap = 0) => {
	const session = repeat(times, aging(), (one, at) => one.read(`f${at}`, `text of ${at} `.repeat(40)));
	return repeat(times, commit(session.idle(20)), (one, at) =>
		one.read(`f${at}`, `text of ${at} `.repeat(40)).idle(gap),
	);
};
/** Reads three files, and edits the other two well after that. */
const readAhead = (edited) => aging().read("a").read("b").read("c").idle(12).edit(edited[0]).idle(1).edit(edited[1]);
/** Reads again `seen` times what it can still see, and then in as many `steps` what has gone. */
const byHabit = (seen, steps) => {
	const texts = ["a", "b", "c"].map((name) => `text of ${name} `.repeat(80));
	const session = repeat(seen + 1, aging(), (one) => one.read("seen", "still shown ".repeat(80)));
	commit(repeat(3, session, (one, at) => one.read(`f${at}`, texts[at])).idle(20));
	return repeat(steps, session, (one, at) => one.read(`f${at}`, texts[at]));
};
const ours = (session) => session.branch.refetches.byId.size;
const again = (session) => session.read("f2", "text of c ".repeat(80));
table("re-reads", [
	["of text that has gone are ours", () => ours(byHabit(0, 3)), 3],
	["but not from a model that also reads what it can see", () => ours(byHabit(1, 3)), 0],
	["even if it shows that only later", () => ours(again(byHabit(0, 3))), 0],
	["its second re-read of one text is ours", () => ours(again(commit(byHabit(1, 3).idle(20)))), 1],
]);
table("working set", [
	["a read waits while the model edits others that it read ahead", () => untilPending(readAhead("bc")), 3],
	["but not for edits of files that it did not", () => untilPending(readAhead("xy")), 0],
	["other output is kept five steps", () => untilPending(aging(NO_WINDOW).run(100)), 5],
	["a read three times that", () => untilPending(aging().read("a")), 15],
	["or until the turn ends", () => untilPending(aging().read("a").user()), 6],
	[
		"a file shown by a shell is not expected to be edited",
		() => untilPending(aging().step("bash", { command: "cat a" }, 100)),
		6,
	],
	["but is held once it is", () => untilPending(aging().step("bash", { command: "cat a" }, 100).idle(12).edit("a")), 3],
	["an edit holds the read three steps", () => untilPending(aging().read("a").idle(12).edit("a")), 3],
	["an edit of another file does not", () => untilPending(aging().read("a").idle(15).read("b").idle(2).edit("b")), 0],
	[
		"a later read of half the lines leaves the hold",
		() => untilPending(aging().read("a", numbered(100)).read("a", numbered(50))),
		14,
	],
	["one of more takes it over", () => untilPending(aging().read("a", numbered(100)).read("a", numbered(51))), 5],
	["a failure stays through its turn", () => untilPending(aging().run(100, true)), Infinity],
	["and then three times as long as other output", () => untilPending(aging().run(100, true).user()), 15],
	["the cautious preset keeps a file of 2,499 tokens", () => untilPending(aging(CAUTIOUS).read("a", 2499)), Infinity],
	["and not one of 2,500", () => untilPending(aging(CAUTIOUS).read("a", 2500)), 30],
	["two refetches change nothing", () => untilPending(refetched(2).run(100), "r25"), 6],
	["three keep output twice as long", () => untilPending(refetched(3).run(100), "r27"), 10],
	["five are not kept for good", () => refetched(5).input().protection.backOff.keptForGood.size, 0],
	["six within twenty steps are", () => refetched(6, 2).input().protection.backOff.keptForGood.size, 6],
	["six over more steps are not", () => refetched(6, 3).input().protection.backOff.keptForGood.size, 0],
	[
		"what is fetched back twice is",
		() => commit(refetched(1).idle(20)).read("f0", "text of 0 ".repeat(40)).input().protection.backOff.keptForGood.size,
		1,
	],
]);

const reread = (changed, edited) => {
	const session = scripted().read("a", numbered(100));
	return (edited ? session.edit("a") : session).read("a", numbered(100, changed), { offset: 1 }).idle(10).pending();
};
const failedWith = (length) =>
	scripted()
		.step("bash", { command: "x".repeat(length) }, 1, true)
		.idle(20);
table("strategies", [
	["a read that holds every line replaces the earlier", () => reread(0), "stale"],
	["one that lacks a line does not", () => reread(1), undefined],
	["after an edit, four fifths do", () => reread(20, true), "stale"],
	["and fewer do not", () => reread(21, true), undefined],
	[
		"a small step folds when it is as old as output that goes",
		() =>
			untilPending(
				scripted({ config: { compress: NO_FLOOR.compress, ...NO_WINDOW.config } }).step(
					"bash",
					{ command: "x".repeat(400) },
					1,
				),
			),
		5,
	],
	["a failed argument of 200 characters stays", () => failedWith(200).pending(), undefined],
	[
		"of 201, the first 80 do",
		() => pendingIn(failedWith(201).input()).proposals[0].prune.args.command.indexOf("["),
		80,
	],
]);

const isDue = (session) => plan(session.input())?.kind === "batch";
const whyDue = (session) => plan(session.input())?.why;
/** 10,000 tokens that can go from step 7 on, before `kept` that stay in the protected window. */
const waiting = (kept, options) => aging(options).run(10_000).idle(4).idle(1, kept).idle(1);
/** 10,000 tokens that can go, seven steps after a batch, and then a step of `more`. */
const soonAfterBatch = (options, more = 1) => commit(waiting(100, options)).run(10_000).idle(5).idle(1, more);
const FIVE_MINUTES = { model: { promptCache: { short: 300 } } };
const tiered = (factor) => ({
	model: { cost: { ...COST, tiers: [{ ...COST, input: 11 * factor, cacheRead: factor, inputTokensAbove: 55_000 }] } },
});
const atLine = (pending) =>
	planCompaction(
		small()
			.run(pending)
			.idle(10, (41_000 - pending) / 10)
			.input(),
		"pi's line",
	).batch?.why;
const beatsAt = (price) => {
	const input = small().idle(20, 1900).input();
	return beatsCompacting(input, input.profile.base, 25_000, price, 5000);
};
const owing = (net) => {
	const session = refetched(6).run(10_000).idle(40);
	session.branch.savings.net = net;
	return session;
};
const MARKED = { model: { id: "claude-sonnet-4-6" } };
const settledAfter = (held) => {
	const input = aging(MARKED).run(1000).run(held, true).idle(12).input();
	return input.branch.conversation.all.get(batchOf(input, pendingIn(input).proposals, "test").mark).call.label;
};
/** A batch that the waste has paid for, with `stored` tokens that only Pi's summariser would have to read. */
const beforeLeaving = (stored) => {
	const session = aging({ compaction: { enabled: true } });
	commit(repeat(stored / 500, session, (one) => one.run(500)).idle(10));
	return whyDue(session.run(10_000).idle(10, 500).idle(30, 300));
};
/** An hour's cache that is found empty after each of so many pauses of eight minutes. */
function afterMisses(count) {
	const session = waiting(50_000, { model: { promptCache: { short: 3600 } } });
	for (let done = 0; done < count; done++) session.wait(8).idle(1, 1, { cacheRead: 0, input: 60_000 });
	return session.input();
}

table("timing", [
	["output of 200 tokens that may still go does not hold our breakpoint back", () => settledAfter(200), "r8"],
	["of 201 it does", () => settledAfter(201), "r1"],
	[
		"a batch goes ahead while the stored context has room",
		() => beforeLeaving(100_000),
		"it now saves more than it costs",
	],
	["and waits just before we would have to compact that", () => beforeLeaving(154_000), undefined],
	["after refetches, a session that is ahead prunes on", () => whyDue(owing(0)), "it now saves more than it costs"],
	["one that has lost must first waste that too", () => [-0.1, -0.4].map((net) => isDue(owing(net))), [true, false]],
	["even when the cache is cold", () => whyDue(owing(-0.5).wait(60)), undefined],
	["what a compaction would drop makes a dearer batch worth it", () => [0.014, 0.016].map(beatsAt), [true, false]],
	[
		"a batch is due when the waste reaches two fifths of the price of what stays for good",
		() => stepsUntil(waiting(10_000), isDue),
		4,
	],
	["twice the price takes twice as long", () => stepsUntil(waiting(20_000), isDue), 8],
	[
		"and the whole price of what is still in use",
		() => stepsUntil(aging().run(10_000).run(10_000, true).idle(5), isDue),
		10,
	],
	["so does bound reasoning within a turn", () => stepsUntil(waiting(10_000, { model: { id: "gpt-6.2" } }), isDue), 8],
	[
		"where a miss costs no more than a hit, nothing waits",
		() =>
			stepsUntil(
				aging({ model: { cost: { ...COST, input: 1 } } })
					.run(1000)
					.idle(1, 8000)
					.idle(9),
				isDue,
			),
		0,
	],
	[
		"a warm cache is left alone for 25 steps after a batch",
		() => stepsUntil(commit(waiting(100)).run(10_000), isDue),
		24,
	],
	["though output has aged by then", () => [soonAfterBatch().pending("r8"), isDue(soonAfterBatch())], ["aged", false]],
	["but a cold one is not", () => whyDue(soonAfterBatch(FIVE_MINUTES).wait(6)), "cache expired"],
	["nor one that saves nothing", () => isDue(soonAfterBatch({ model: { cost: { ...COST, input: 1 } } })), true],
	["nor one before a much dearer tier", () => whyDue(soonAfterBatch(tiered(10), 41_000)), "dearer price tier"],
	[
		"nor any in immediate mode",
		() => whyDue(soonAfterBatch({ config: { timing: { mode: "immediate" } } })),
		"immediate mode",
	],
	["a declared lifetime holds to its end", () => whyDue(waiting(50_000, FIVE_MINUTES).wait(5)), undefined],
	["and no longer", () => whyDue(waiting(50_000, FIVE_MINUTES).wait(5.1)), "cache expired"],
	["past an undeclared one, a batch is priced by the odds", () => whyDue(waiting(50_000).wait(100)), undefined],
	["which fade", () => whyDue(waiting(50_000).wait(130)), "the cache has probably expired"],
	["DeepSeek's lives for hours", () => whyDue(waiting(50_000, { model: { id: "deepseek-v4" } }).wait(130)), undefined],
	[
		"a pause that the cache outlived wins over a declared life",
		() => whyDue(waiting(50_000, FIVE_MINUTES).wait(40).idle(1).wait(40)),
		undefined,
	],
	["one that it did not is a doubt", () => afterMisses(1).cache.chanceOfWarm(afterMisses(1).profile, 16 * 60_000), 0.5],
	["and two in a row win", () => afterMisses(2).cache.coldness(afterMisses(2).profile, 24 * 60_000), "cache expired"],
	[
		"a pause that emptied the cache teaches that much",
		() => whyDue(waiting(50_000).wait(40).step("todo", {}, 1, false, { cacheRead: 0, input: 60_000 }).wait(40)),
		"cache expired",
	],
	[
		"and nothing about shorter pauses",
		() => whyDue(waiting(50_000).wait(40).step("todo", {}, 1, false, { cacheRead: 0, input: 60_000 }).wait(6)),
		undefined,
	],
	[
		"a line is near within a tenth",
		() => [90, 91].map((size) => clears(aging().input().tuning, 100, size, 20)),
		[false, true],
	],
	[
		"and a batch must win a tenth",
		() => [10, 11].map((saving) => clears(aging().input().tuning, 100, 100, saving)),
		[false, true],
	],
	["a much dearer tier is avoided", () => whyDue(waiting(41_000, tiered(10))), "dearer price tier"],
	["a slightly dearer one is not worth a rewrite", () => whyDue(waiting(41_000, tiered(1.2))), undefined],
	["at Pi's line a large batch beats a compaction", () => atLine(39_500), "window nearly full"],
	["a small one does not", () => atLine(32_000), undefined],
	[
		"with no usage, the line is taken to come sooner",
		() =>
			[31_000, 33_000].map(
				(tokens) =>
					planCompaction(
						commit(small().run(9000, false, { input: 0 }).idle(10, 1, { input: 0 }))
							.idle(1, tokens, { input: 0 })
							.input(),
						"pi's line",
					).do,
			),
		["nothing", "digest"],
	],
]);
