// The pure core with no Pi around it, for table tests. The provider here counts exactly as we estimate.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { Branch } from "../../lib/core/branch.ts";
import { resolveConfig } from "../../lib/core/config/resolve.ts";
import { Profiles } from "../../lib/core/model/profiles.ts";
import { pendingIn } from "../../lib/core/pruning/pending.ts";
import { planInputOf } from "../../lib/core/pruning/plan-input.ts";

/** Dollars for a million tokens, chosen so that a rewrite costs ten reads more than a hit. */
export const COST = { input: 11, output: 10, cacheRead: 1, cacheWrite: 0 };
const PROMPTS = new Proxy({}, { get: (_, name) => name });

export function scripted({ config = {}, model = {}, compaction = { enabled: false }, thinking = true } = {}) {
	const facts = { provider: "p", id: "m", api: "openai-completions", contextWindow: 200_000, cost: COST, ...model };
	const profiles = new Profiles({ find: () => facts, routeOf: () => ({ thinking, longRetention: false, compaction }) });
	const folders = { cwd: "/work", home: "/home" };
	const branch = new Branch({ folders, profiles, messagesOf: sessionEntryToContextMessages });
	const settings = resolveConfig([{ path: "", text: JSON.stringify(config) }]);
	const named = { provider: facts.provider, model: facts.id, api: facts.api };
	let now = 0;
	let count = 0;
	const add = (message) =>
		branch.applyEntry({ type: "message", id: `e${count++}`, message: { timestamp: now, ...message } });
	branch.applyDecision({ kind: "setup", active: true, labels: false, toolTokens: 0, toolHash: "" });

	const session = {
		branch,
		user(text = "Go on.") {
			add({ role: "user", content: text });
			return session;
		},
		/** One of the user's `!` commands. */
		shell(command, output, ending) {
			add({ role: "bashExecution", command, output, cancelled: false, ...ending });
			return session;
		},
		/** A step with one call. `output` is a text, or so many tokens of a text that no other call has. */
		step(name, args, output, isError = false, usage = {}) {
			const id = `call${count}`;
			const sent = branch.counter.shown;
			const cacheRead = Math.min(sent, branch.cache.last?.tokens ?? 0);
			const content = [{ type: "toolCall", id, name, arguments: args }];
			add({
				role: "assistant",
				...named,
				content,
				stopReason: "toolUse",
				usage: { input: sent - cacheRead, cacheRead, ...usage },
			});
			const text =
				typeof output === "string" ? output : `${id}${isError ? " exit code 1 " : ""}`.padEnd(4 * output, "x");
			add({ role: "toolResult", toolCallId: id, toolName: name, content: [{ type: "text", text }], isError });
			return session;
		},
		run: (tokens, failed, usage) => session.step("bash", { command: `job ${count}` }, tokens, failed, usage),
		read: (path, output = 1000, args = {}) => session.step("read", { path, ...args }, output),
		edit: (path) => session.step("edit", { path }, 1),
		/** Steps that no strategy touches. */
		idle(steps, tokens = 1, usage = {}) {
			for (let done = 0; done < steps; done++) session.step("todo", {}, tokens, false, usage);
			return session;
		},
		wait(minutes) {
			now += minutes * 60_000;
			return session;
		},
		decide(decision) {
			branch.applyDecision(decision);
			return session;
		},
		input(changes = {}) {
			const host = {
				prompts: PROMPTS,
				now,
				systemTokens: 0,
				tools: { compress: true, recall: true },
				breakpointHeld: true,
				skillFiles: [],
			};
			return planInputOf(branch, { ...settings, ...host, profile: profiles.profileFor(named), ...changes });
		},
		/** The cause for which the call with this label is pending, if it is. */
		pending(label = "r1") {
			const proposal = pendingIn(session.input()).proposals.find(({ calls }) =>
				calls.some((call) => call.label === label),
			);
			return proposal && (proposal.prune?.by ?? "fold");
		},
	};
	return session.user();
}

/** Old output goes from the first token on, and only as stubs. */
export const NO_FLOOR = { compress: { minContextLimit: 0 }, strategies: { foldSteps: { enabled: false } } };

/** How many idle steps it takes until `holds`. Infinity if a hundred do not do. */
export function stepsUntil(session, holds) {
	for (let steps = 0; steps <= 100; steps++, session.idle(1)) if (holds(session)) return steps;
	return Infinity;
}

/** One test for each row: what it shows, how to get the value, and the right value. */
export function table(name, rows) {
	for (const [what, actual, expected] of rows) test(`${name}: ${what}`, () => assert.deepEqual(actual(), expected));
}
