// The law that pi-dcp strands no session, checked on generated ones through real Pi.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { EXTENSION } from "../../scripts/stage/scratch.ts";
import { sizedTest } from "../support/long.ts";
import { start } from "../support/pi.ts";
import { userAfterResult } from "../support/provider-rules.ts";
import { filler, run, runTool, say, together, writesOf } from "../support/steps.ts";

const SEED = Number(process.env.LAWS_SEED ?? 1);
const RUNS = { quick: Number(process.env.LAWS_RUNS ?? 4), full: 100 };
const TOKENS_PER_LINE = 14;

const onContext = (change) => (pi) => pi.on("context", ({ messages }) => ({ messages: change(messages) }));
const NEIGHBOURS = {
	none: () => undefined,
	cloner: onContext(structuredClone),
	redactor: onContext((messages) => JSON.parse(JSON.stringify(messages).replaceAll("row 1 ", "*** "))),
	compactor: (pi) =>
		pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
			compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore },
		})),
};
const REFUSALS = {
	nothing: () => false,
	"a user message after a result": userAfterResult,
	"a mark on an earlier message": ({ blocks }) =>
		blocks.slice(0, -1).some(({ kind, marked }) => marked && /user|result/.test(kind)),
};
const FAULTS = {
	overload: { status: 529, message: "overloaded" },
	"rate limit": { status: 429, message: "Tokens per minute limit exceeded - too many tokens processed" },
};
const RETRIES = { retry: { enabled: true, baseDelayMs: 1, provider: { maxRetries: 0 } } };

/** Sizes are in hundredths of the window of the model in use. */
const percent = (...choices) => fc.constantFrom(...choices);
const window = fc.constantFrom(24_000, 32_000, 40_000, 48_000, 64_000, 64_000, 100_000, 128_000, 200_000);
const step = fc.record({
	kind: fc.constantFrom("result", "result", "many results", "wide result", "two results", "write", "words"),
	size: percent(1, 2, 2, 5, 5, 10, 10, 15, 20, 30, 45),
});
const turn = fc.record({
	paste: percent(0, 0, 0, 0, 5, 15, 30, 50),
	steps: fc.array(step, { maxLength: 6 }),
	before: fc.constantFrom("nothing", "nothing", "nothing", "switch", "switch", "restart", "restart", "pin", "pin"),
	/** What happens before the answer: the user queues a message, or the provider fails once. */
	during: fc.constantFrom("nothing", "nothing", "nothing", "follow-up", "overload", "rate limit"),
});
const session = fc.record({
	windows: fc.tuple(window, window),
	system: percent(0, 0, 0, 10, 20, 35, 50),
	wire: fc.constantFrom("anthropic", "completions"),
	config: fc.constantFrom({}, {}, {}, { compaction: { at: 30_000 } }, { compaction: { mode: "pi" } }),
	/** The share of each declared window that the server really takes. */
	takes: percent(100, 100, 100, 75, 50),
	neighbour: fc.constantFrom(...Object.keys(NEIGHBOURS)),
	refuses: fc.constantFrom(...Object.keys(REFUSALS)),
	/** So many turns are played before pi-dcp is installed. */
	installedAfter: fc.constantFrom(0, 0, 0, 2),
	turns: fc.array(turn, { minLength: 4, maxLength: 9 }),
});

/** Few generated sessions are as tight as this one, in which Pi alone answers by summarising the last prompt. */
const FOUND = {
	windows: [48_000, 48_000],
	system: 50,
	wire: "completions",
	config: {},
	takes: 100,
	neighbour: "none",
	refuses: "nothing",
	installedAfter: 0,
	turns: [5, 15, 50].map((paste) => ({ paste, steps: [], before: "nothing" })),
};

function replyOf({ kind, size }, window) {
	const tokens = (size * window) / 100;
	const said = Math.min(tokens / 2, 12_000);
	if (kind === "write") return writesOf(1, said);
	if (kind === "words") return together(say(filler("finding", said)), ...run(1, 1));
	if (kind === "many results") return run(size, Math.ceil(window / 100 / TOKENS_PER_LINE));
	if (kind === "wide result") return run(1, Math.ceil(tokens / TOKENS_PER_LINE), { wide: true });
	const count = kind === "result" ? 1 : 2;
	return together(...run(count, Math.ceil(tokens / count / TOKENS_PER_LINE)));
}

function interruption(pi, during) {
	if (during !== "follow-up") return [];
	let queued = null;
	return () => {
		queued ??= pi.session.followUp("And then?");
		return queued.then(() => say("So far, so good."));
	};
}

/** Plays the turns until a prompt gets no answer, and returns how many got one. */
async function answered(t, generated, ours) {
	const { windows, system, wire, config, takes, neighbour, installedAfter, turns } = generated;
	const real = windows.map((declared) => (takes * declared) / 100);
	const models = windows.map((contextWindow, at) => ({ id: `model${at}`, contextWindow, takes: real[at] }));
	const rules = filler("rule", (system * Math.min(...real)) / 100);
	const others = [NEIGHBOURS[neighbour], runTool];
	const load = [...ours, ...others];
	const faults = [];
	const refuses = (request) => {
		if (REFUSALS[generated.refuses](request)) return { status: 400, message: "Invalid request." };
		return faults.pop();
	};
	const options = { models, system: rules, wire, config, refuses, settings: RETRIES };
	const pi = await start(t, { ...options, load: installedAfter ? others : load });
	const isOurs = load.includes(EXTENSION);
	let current = 0;
	for (const [at, { paste, steps, before, during }] of turns.entries()) {
		if (before === "switch") current = 1 - current;
		if (before === "switch") await pi.useModel(models[current].id);
		if (at > 0 && at >= installedAfter && (before === "restart" || at === installedAfter)) await pi.restart({ load });
		if (before === "pin" && isOurs && at >= installedAfter)
			await pi.dcp(`pin r${pi.entries().filter(({ message }) => message?.role === "toolResult").length}`);
		const prompt = `Look at this.\n\n${filler("paste", (paste * real[current]) / 100)}\n\nWhat is wrong?`;
		const replies = steps.flatMap((one) => replyOf(one, real[current]));
		if (during in FAULTS) faults.push(FAULTS[during]);
		if (!(await pi.ask(prompt, replies, interruption(pi, during)))) return at;
	}
	assert.deepEqual(
		pi.warnings().filter((text) => text.includes("internal error")),
		[],
	);
	if (neighbour !== "redactor") assert.ok(pi.entries().every(({ data }) => data?.kind !== "hidden"));
	return turns.length;
}

sizedTest("wherever Pi alone answers every prompt, so do we", RUNS, async (t, numRuns) => {
	let compared = 0;
	const holds = async (generated) => {
		const byPi = await answered(t, generated, []);
		const turns = generated.turns.slice(0, byPi);
		compared += byPi;
		assert.equal(await answered(t, { ...generated, turns }, [EXTENSION]), byPi);
	};
	await fc.assert(fc.asyncProperty(fc.noBias(session), holds), {
		seed: SEED,
		numRuns,
		examples: [[FOUND]],
		endOnFailure: true,
	});
	assert.ok(compared > 2 * numRuns, "Pi alone should answer some prompts");
});
