import assert from "node:assert/strict";
import { test } from "node:test";
import { dollarsOf, sizeOf } from "../../../scripts/stage/server.ts";
import { longTest } from "../../support/long.ts";
import { clock, SMALL_WINDOW, start } from "../../support/pi.ts";
import {
	bigTurns,
	bulk,
	cats,
	compress,
	idle,
	lines,
	read,
	recall,
	run,
	runTool,
	think,
	together,
	withUsage,
} from "../../support/steps.ts";

const ownCall = (step) => ["compress", "recall"].includes(step.name);

/** The same work twice. Without pi-dcp the model has no cause to call its tools. */
async function twoRuns(t, turns, options = {}) {
	const wait = clock(t);
	const run = async (more, keep) => {
		const pi = await start(t, { ...options, ...more });
		for (const steps of turns) {
			await pi.turn(steps.filter(keep));
			wait(options.pause ?? 0);
		}
		return pi;
	};
	const alone = await run({ load: options.extensions ?? [] }, (step) => !ownCall(step));
	const pi = await run({}, () => true);
	return { pi, real: dollarsOf(alone.requests) - dollarsOf(pi.requests) };
}

const SHORT = [[...cats(3), ...idle(14)], [...cats(1, 5), ...idle(8)], idle(3)];
const LONG = [[...cats(4), ...idle(25)], [...cats(4, 5), ...idle(25)], idle(20)];
const EXPIRING = { pause: 6, model: { promptCache: { short: 300 } } };
const CASES = {
	"a marked cache": [SHORT],
	"a prefix cache": [SHORT, { wire: "completions" }],
	"a cache that expires between turns": [SHORT, EXPIRING],
	"a summary and a recall": [
		[[...cats(2), ...idle(), compress("r1", "r2"), recall({ id: "r1", limit: 200 }), ...idle(40)]],
	],
	"a long summary": [[[...cats(2), ...idle(), compress("r1", "r2", { summary: "word ".repeat(4000) }), ...idle(5)]]],
	"compactions that only Pi alone needs": [bigTurns(6, 1, 3), SMALL_WINDOW],
	"Chinese text": [[run(36, 200, { wide: true })], { extensions: [runTool] }],
	"a loss": [[[read("a.ts"), read("big1.ts"), ...idle(), compress("r1", "r1")]]],
};
const LONG_CASES = {
	"a marked cache": [LONG],
	"a prefix cache": [LONG, { wire: "completions" }],
	"a cache that expires between turns": [LONG, EXPIRING],
	"compactions that only Pi alone needs": [bigTurns(12, 3, 10)],
	"Chinese text": [[run(60, 100, { wide: true })], { extensions: [runTool] }],
};
for (const [declare, cases] of [
	[test, CASES],
	[longTest, LONG_CASES],
])
	for (const [name, [turns, options]] of Object.entries(cases)) {
		declare(`the session's figure is within 8% of two real runs, with ${name}`, async (t) => {
			const { pi, real } = await twoRuns(t, turns, options);
			const { dollars } = (await pi.report()).saved;
			assert.ok(Math.abs(dollars / real - 1) < 0.08, `${dollars} against ${real}`);
			assert.match(
				pi.status.dcp,
				real < 0 ? /^dcp cost ~\$[\d.]+ extra/ : /^dcp saved ~\$[\d.]+ · [\d.]+k tokens pruned$/,
			);
			assert.ok(Math.abs(JSON.parse(pi.homeFile("stats.json")).net.dollars - dollars) < 1e-9);
		});
	}

test("a model with no prices shows tokens and no money", async (t) => {
	const pi = await start(t, { model: { cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } } });
	await pi.turn(bulk(), idle(25));
	const shown = [pi.status.dcp, await pi.dcp("context"), await pi.dcp("stats")].join("\n");
	assert.match(pi.status.dcp, /^dcp saved ~\d+% · .* · [\d.]+k? processed again$/);
	assert.match(shown, /fewer tokens/);
	assert.doesNotMatch(shown, /\$/);
});

test("a retried request counts once", async (t) => {
	const pi = await start(t, { config: { timing: { mode: "immediate" } }, settings: { retry: { baseDelayMs: 1 } } });
	await pi.turn(read("a.ts"), read("a.ts"), idle(9), { status: 529, message: "overloaded" });
	assert.equal((await pi.report()).saved.requests, pi.requests.length);
	assert.equal(JSON.parse(pi.homeFile("stats.json")).dedupPruned, 1);
});

test("stats show the saving by strategy, by model and by day", async (t) => {
	const wait = clock(t);
	const pi = await start(t);
	await pi.pruned(read("a.ts"), read("a.ts"), idle());
	const today = new Date().toISOString().slice(0, 10);
	assert.match(await pi.dcp("stats"), new RegExp(`duplicates +1 +[\\d.]+k[\\s\\S]*stage/scripted[\\s\\S]*${today}`));
	wait(31 * 24 * 60);
	assert.ok(!(await pi.dcp("stats")).includes(today));
});

test("stats give each kind its own saving once its steps are folded, and the spend that it is a share of", async (t) => {
	const pi = await start(t);
	await pi.pruned(read("a.ts"), read("a.ts"), bulk(), idle(22));
	await pi.turn(idle(20));
	const { byStrategy, bill, net } = JSON.parse(await pi.dcp("stats --json"));
	assert.ok(byStrategy.duplicate.tokens > 20 * 2000 && byStrategy.aged.tokens > 20 * 30_000);
	assert.ok(byStrategy.fold.tokens > 0 && byStrategy.fold.tokens < byStrategy.aged.tokens / 10);
	assert.ok(Math.abs(bill.paid / pi.bill() - 1) < 0.001);
	const share = Math.round((100 * net.dollars) / (pi.bill() + net.dollars));
	assert.ok((await pi.dcp("stats")).includes(`~$${pi.bill().toFixed(2)}, ~${share}% less than Pi alone`));
});

test("the context report adds up, and says why nothing was pruned", async (t) => {
	const pi = await start(t);
	assert.match(await pi.dcp("context"), /no tool output yet/);
	await pi.turn(read("a.ts"));
	assert.match(await pi.dcp("context"), /recent or protected/);
	await pi.turn(idle());
	assert.match((await pi.report()).whyNothingPruned, /until the context passes 30k/);
	const { tokens, categories, cacheHitRate } = await pi.report();
	assert.ok(Math.abs(Object.values(categories).reduce((a, b) => a + b) - tokens) < 5);
	const sum = (pick) => pi.requests.reduce((total, request) => total + pick(request), 0);
	assert.equal(cacheHitRate, sum(({ usage }) => usage.cacheRead) / sum(sizeOf));
	assert.ok(Math.abs(tokens / sizeOf(await pi.turn()) - 1) < 0.02);
});

test("reasoning that the provider dropped is shown", async (t) => {
	const diagnostics = [
		{
			type: "anthropic_input_transformations",
			timestamp: 0,
			details: {
				transformations: [
					{ type: "thinking_dropped" },
					{ type: "thinking_dropped", reason: "prefix_mismatch" },
					{ type: "image_resized" },
				],
			},
		},
	];
	const report = (pi) =>
		pi.on("message_end", ({ message }) =>
			message.role === "assistant" ? { message: { ...message, diagnostics } } : undefined,
		);
	const pi = await start(t, { extensions: [report] });
	await pi.turn(idle(2));
	assert.match(await pi.dcp("context"), /2 blocks reported dropped/);
});

for (const [pruneNotification, footer, notices] of [
	["off", false, 0],
	["minimal", true, 0],
	["detailed", true, 1],
]) {
	test(`pruneNotification ${pruneNotification}`, async (t) => {
		const pi = await start(t, { config: { pruneNotification, timing: { mode: "immediate" } } });
		await pi.turn(read("a.ts"), read("a.ts"), idle());
		assert.equal("dcp" in pi.status, footer);
		assert.deepEqual(
			pi.notices.map(({ text }) => text),
			["pi-dcp pruned 1 duplicate (immediate mode)"].slice(0, notices),
		);
	});
}

test("reasoning that no text shows is not taken for pruned output", async (t) => {
	// The provider counts each thought in full, and the session holds only a word of it.
	const hide = (pi) => {
		const thought = "reasoning ".repeat(1000);
		withUsage(({ output }) => ({ reasoning: 2857, output: output + 2857 }))(pi);
		pi.on("before_provider_request", ({ payload }) =>
			JSON.parse(JSON.stringify(payload).replaceAll("Hidden.", thought)),
		);
	};
	const steps = run(40, 60).map((step) => together(think("Hidden."), step));
	const { pi, real } = await twoRuns(t, [steps], {
		wire: "responses",
		model: { reasoning: true },
		extensions: [runTool, hide],
	});
	const { dollars } = (await pi.report()).saved;
	assert.ok(Math.abs(dollars / real - 1) < 0.08, `${dollars} against ${real}`);
});

for (const [declare, count, config] of [
	[test, 22, { compress: { minContextLimit: 12_000 } }],
	[longTest, 45],
	[longTest, 80],
]) {
	declare(`a model that goes round ${count} files gets to keep them, and the figure is true`, async (t) => {
		clock(t);
		const files = Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}.ts`, lines(`file${at}`, 70)]));
		const rounds = async (load) => {
			const pi = await start(t, { config, files, load });
			const visit = (at) => (request) => {
				if (request.text.includes(`file${at} line 70 `)) return read("tiny.txt");
				pi.steps.unshift(visit(at));
				return read(`f${at}.ts`);
			};
			for (let round = 0; round < 4; round++) await pi.turn(Array.from({ length: count }, (_, at) => visit(at)));
			return pi;
		};
		const [alone, pi] = [await rounds([]), await rounds(undefined)];
		const { saved, refetches } = await pi.report();
		t.diagnostic(`bill ${pi.bill() / alone.bill()}, claim ${saved.dollars}, real ${alone.bill() - pi.bill()}`);
		assert.ok(pi.bill() < 1.3 * alone.bill());
		assert.ok(Math.abs(saved.dollars - (alone.bill() - pi.bill())) < 0.02 * alone.bill());
		assert.equal(refetches.rereads, pi.requests.length - alone.requests.length);
		assert.match(await pi.dcp("context"), /\d+ re-reads, 0 recalls; \d+\s+results now kept for good/);
	});
}

const ODD = {
	strings: [
		({ input, cacheRead }) => ({ input: String(input), cacheRead: String(cacheRead) }),
		/Saved +~\d+%, ~\$0\.\d+ against Pi alone/,
	],
	"missing fields": [() => ({ output: undefined, reasoning: null }), /Saved +~\d+%, ~\$0\.\d+ against Pi alone/],
	zeros: [() => ({ input: 0, cacheRead: 0, cacheWrite: 0 }), /no figure, because the provider reports no usage/],
	"no cache hits": [
		({ input, cacheRead }) => ({ input: input + cacheRead, cacheRead: 0 }),
		/no figure, because the provider reports no cache hits/,
	],
};
for (const [what, [change, expected]] of Object.entries(ODD)) {
	test(`usage with ${what} gives a sound figure, or the reason for none`, async (t) => {
		const pi = await start(t, { extensions: [withUsage(change)] });
		await pi.turn(cats(4), idle(30));
		const shown = [await pi.dcp("context"), pi.status.dcp, await pi.dcp("stats")].join("\n");
		assert.match(shown, expected);
		assert.doesNotMatch(shown, /NaN|Infinity|null/);
	});
}

test("a reply is priced by the model that answered", async (t) => {
	const saved = async (responseModel) => {
		const router = (pi) =>
			pi.on("message_end", ({ message }) =>
				message.role === "assistant" ? { message: { ...message, responseModel } } : undefined,
			);
		const models = [{}, { id: "dear", cost: { input: 30, output: 150, cacheRead: 3, cacheWrite: 37.5 } }];
		const pi = await start(t, { models, extensions: [router] });
		await pi.turn(cats(4), idle(30));
		return (await pi.report()).saved.dollars;
	};
	assert.equal(((await saved("dear")) / (await saved("unlisted"))).toFixed(2), "10.00");
});

test("on a subscription the footer leads with the share and shows no dollars", async (t) => {
	const oauth = {
		name: "Plan",
		isSubscription: true,
		login() {},
		refreshToken: (given) => given,
		getApiKey: ({ access }) => access,
	};
	const credential = { stage: { type: "oauth", access: "token", refresh: "token", expires: Date.now() + 1e9 } };
	const pi = await start(t, {
		files: { "../.pi/agent/auth.json": JSON.stringify(credential) },
		extensions: [(api) => api.registerProvider("stage", { oauth })],
	});
	await pi.turn(cats(4), idle(30));
	assert.match(pi.status.dcp, /^dcp saved ~\d+% · [\d.]+k tokens pruned$/);
	assert.doesNotMatch((await pi.dcp("context")) + (await pi.dcp("stats")), /\$/);
});

test("the system figure does not drift, and a rewrite of a cold cache is not counted as ours", async (t) => {
	const wait = clock(t);
	const pi = await start(t, { model: { promptCache: { short: 300 } } });
	await pi.turn();
	const { system } = (await pi.report()).categories;
	await pi.turn(read("a.ts"), read("a.ts"), read("big1.ts"), idle());
	wait(6);
	await pi.turn();
	const { categories, saved, pruned } = await pi.report();
	assert.deepEqual([categories.system, saved.rewrites, pruned.duplicate], [system, 0, 1]);
});
