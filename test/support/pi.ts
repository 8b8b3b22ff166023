// Real Pi with pi-dcp and a scripted model on loopback. Tests look at what the provider and the user receive.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, statfsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { embedPi } from "../../scripts/stage/embedded.ts";
import { createScratch, EXTENSION, ROOT, runPi, useServer, writeFiles } from "../../scripts/stage/scratch.ts";
import { dollarsOf, hasTools, startServer } from "../../scripts/stage/server.ts";
import { brokenRule, gapIn } from "./provider-rules.ts";
import { FILES, say } from "./steps.ts";
import { WIRES } from "./wires.ts";

const asJson = (value) => (typeof value === "string" || value instanceof Uint8Array ? value : JSON.stringify(value));

/** Every step writes files, which is quicker in memory. A container may have too little of that for a whole run. */
const MEMORY = "/dev/shm";
const { bavail = 0, bsize = 0 } = existsSync(MEMORY) ? statfsSync(MEMORY) : {};
const SCRATCH_PARENT = bavail * bsize > 2 ** 32 ? MEMORY : undefined;

function once(make) {
	let made = null;
	return () => (made ??= make());
}

const FOLD = /^(?=\[pi-dcp digest of your steps)/m;

/** What stands for each call, in order: its result, or its line in a digest. On some routes that follows a result's text. */
function shownFor({ kind, text }) {
	if (kind !== "result" && kind !== "user") return [];
	const [own, ...folds] = `\n${text}`.split(FOLD);
	const lines = folds.flatMap((fold) => fold.match(/^r\d+ .*/gm).map((line) => `(folded) ${line}`));
	return kind === "result" ? [own.slice(1, folds.length > 0 ? -1 : undefined), ...lines] : lines;
}

/** Matches what stands for a call whose output has gone. */
export const GONE = /^(?:\[pruned by pi-dcp: |\(folded\) )/;
/** The config for a test of stubs, which a fold would take out of sight. */
export const NO_FOLDS = { strategies: { foldSteps: { enabled: false } } };
/** The options under which Pi alone soon has to compact, while we prune early enough not to. */
export const SMALL_WINDOW = {
	model: { contextWindow: 60_000 },
	settings: { compaction: { keepRecentTokens: 6000 } },
	config: {
		compress: { minContextLimit: 9000 },
		turnProtection: { maxSteps: 3 },
		strategies: { agedOutput: { steps: 3 } },
	},
};

/** What takes time is worked out when it is asked for, since most requests are never looked at. */
function inspect(request) {
	const of = (kind) => request.blocks.filter((block) => block.kind === kind);
	const text = once(() => request.blocks.map((block) => block.text).join("\n"));
	const results = once(() => request.blocks.flatMap(shownFor));
	return {
		...request,
		of,
		get payload() {
			return JSON.parse(request.body);
		},
		get text() {
			return text();
		},
		get tools() {
			return of("tool").map(({ name }) => name);
		},
		get results() {
			return results();
		},
		get digests() {
			return of("user").flatMap(({ text }) => (text.startsWith("[pi-dcp digest") ? text : []));
		},
		/** What stands for the part of the conversation that was compacted. */
		get compacted() {
			return of("user")[0]?.text.match(/<summary>\n(.*)\n<\/summary>/s)?.[1];
		},
		/** The text of the nth result, counted from 1 as labels are. */
		result: (nth) => results().at(nth > 0 ? nth - 1 : nth),
		args: (nth) => JSON.parse(of("call")[nth - 1].text),
		count: (needle) => text().split(needle).length - 1,
	};
}

/** A tenth of the size of what it summarises, up to 3,000 tokens. */
const piSummary = ({ text }) => say(`Pi's own summary.${" And so on.".repeat(Math.min(text.length / 110, 950))}`);

/**
 * The scratch folders and the provider, with no Pi yet. A step is a part, an HTTP error, or a function of the request.
 * `takes` is the server's real limit, `overflow` its words past that, and `refuses` may give an HTTP error for a request.
 */
export async function stage(
	t,
	{
		config,
		home = {},
		files = {},
		wire = "anthropic",
		model = {},
		models = [model],
		settings,
		system,
		binds,
		summarise = piSummary,
		takes,
		overflow,
		refuses,
	} = {},
) {
	const scratch = createScratch(SCRATCH_PARENT);
	const steps = [];
	const faults = [];
	const overflows = [];
	const thoughts = new Map();
	const server = await startServer(WIRES[wire], async (request, payload) => {
		const asked = models.find(({ id = "scripted" }) => id === payload.model) ?? models[0];
		const limit = asked.takes ?? takes ?? asked.contextWindow ?? 200_000;
		const size = request.tokens.reduce((sum, one) => sum + one, 0);
		const fault =
			brokenRule(request, payload, binds?.(inspect(request))) ?? (wire === "anthropic" && gapIn(request, thoughts));
		if (fault) faults.push(fault);
		if (fault) return { status: 400, message: fault };
		if (size > limit) overflows.push(size);
		if (size > limit)
			return { status: 400, message: overflow ?? `prompt is too long: ${size} tokens > ${limit} maximum` };
		const refusal = refuses?.(inspect(request));
		if (refusal) return refusal;
		const step = hasTools(request) ? (steps.shift() ?? say("Done.")) : summarise;
		const answer = typeof step === "function" ? await step(inspect(request)) : step;
		return answer.status ? answer : [answer].flat();
	});
	t.after(() => {
		server.close();
		// The test runner keeps this function, and with it the server, until the process ends.
		server.requests.length = 0;
		assert.deepEqual(faults, []);
	});
	// To resize an image, however small, Pi starts a thread and loads a library in it.
	useServer(scratch, server, models, { images: { autoResize: false }, ...settings });
	if (system) writeFiles(scratch.agentDir, { "APPEND_SYSTEM.md": system });
	writeFiles(scratch.cwd, { ...FILES, ...files });
	writeFiles(join(scratch.home, ".pi-dcp"), {
		...(config !== undefined && { "config.json": asJson(config) }),
		...home,
	});
	return {
		...scratch,
		steps,
		overflows,
		get summaries() {
			return server.requests.filter((one) => !hasTools(one)).map(inspect);
		},
		bill: (prices) => dollarsOf(server.requests, prices),
		get requests() {
			return server.requests.map(inspect);
		},
		get last() {
			return inspect(server.requests.findLast(hasTools));
		},
		get rewrites() {
			return server.requests.filter((one) => one.rewrite && hasTools(one)).length;
		},
		homeFile: (name) => readFileSync(join(scratch.home, ".pi-dcp", name), "utf8"),
		/** The `pi` command in print mode. */
		print: (...args) => runPi(scratch, ["-e", EXTENSION, "-p", ...args]),
	};
}

/** The entry points of pi-dcp and of its copies. */
const ourPaths = new Set([EXTENSION]);

/**
 * Pi's loader evaluates every module anew at each start, which costs more than most tests do. So pi-dcp is handed over
 * as a function, unless it has to run before a neighbour's path: Pi puts all paths before all functions.
 */
async function preloaded(load) {
	const paths = load.filter((extension) => typeof extension === "string");
	const ours = paths.splice(paths.findLastIndex((path) => !ourPaths.has(path)) + 1);
	const factories = await Promise.all(ours.map(async (path) => (await import(pathToFileURL(path).href)).default));
	return [...paths, ...factories, ...load.filter((extension) => typeof extension !== "string")];
}

/** `extensions` run after pi-dcp. `load` gives the whole list instead. `byPath` insists on Pi's own loader. */
export async function start(t, options = {}) {
	const pi = await stage(t, options);
	const errors = [];
	const notices = [];
	const status = {};
	let answers = 0;
	const ui = {
		notify: (text, level) => notices.push({ text, level }),
		setStatus: (key, text) => Object.assign(status, { [key]: text }),
		...options.ui,
	};
	const open = async (more) => {
		const { extensions = [], load = [EXTENSION, ...extensions], byPath, ...rest } = { ...options, ...more };
		const onError = (error) => errors.push(error);
		pi.runtime = await embedPi(pi, { ...rest, extensions: byPath ? load : await preloaded(load), ui, onError });
	};
	await open();
	Object.defineProperty(pi, "session", { get: () => pi.runtime.session });
	t.after(async () => {
		await pi.runtime.dispose();
		pi.runtime = undefined;
		assert.deepEqual(errors, []);
	});
	return Object.assign(pi, {
		notices,
		status,
		warnings: () => notices.filter(({ level }) => level === "warning").map(({ text }) => text),
		compactions: () => pi.entries().filter(({ type }) => type === "compaction"),
		entries: () => pi.session.sessionManager.getBranch(),
		/** One user turn, in which the model takes `steps` and then says that it is done. Returns the last request. */
		async turn(...steps) {
			pi.steps.push(...steps.flat());
			await pi.session.prompt("Go on.");
			return pi.last;
		},
		/** A turn with a prompt of its own. Returns whether the model got to give its answer, whole. */
		async ask(prompt, ...steps) {
			const answer = `That is answer ${++answers}.`;
			const script = [...steps.flat(), say(answer)];
			let at = -1;
			// A model whose reply was cut does the same again.
			const next = (request) => {
				if (at < 0 || !pi.last.isCut) at++;
				pi.steps.push(next);
				return typeof script[at] === "function" ? script[at](request) : (script[at] ?? say("Done."));
			};
			pi.steps.push(next);
			await pi.session.prompt(prompt);
			pi.steps.length = 0;
			const { stopReason, content } = pi.entries().findLast(({ message }) => message?.role === "assistant").message;
			return stopReason === "stop" && content[0].text === answer;
		},
		/** What the user is told. */
		async dcp(line) {
			const before = notices.length;
			await pi.session.prompt(`/dcp ${line}`);
			return notices
				.slice(before)
				.map(({ text }) => text)
				.join("\n");
		},
		report: async () => JSON.parse(await pi.dcp("context --json")),
		/** A turn, then `/dcp prune`, then the next request: for tests of what goes, not of when. */
		async pruned(...steps) {
			await pi.turn(...steps);
			await pi.dcp("prune");
			return pi.turn();
		},
		/** Quits, and resumes the session in a new Pi. */
		async restart(more = {}) {
			const { sessionFile } = pi.session;
			await pi.runtime.dispose();
			await open({ sessionFile, ...more });
		},
		useModel: (id) => pi.session.setModel(pi.session.modelRuntime.getModel("stage", id)),
	});
}

/** Stops the clock, for Pi and the provider alike. Returns a function that moves it on. */
export function clock(t) {
	t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
	return (minutes) => t.mock.timers.tick(minutes * 60_000);
}

export function assertWhole(text, file) {
	assert.ok(text.includes(FILES[file]), `${file} should be whole, but is: ${text.slice(0, 200)}`);
}

/** A second copy of the extension, with `files` replaced. Returns its entry point. */
export function copyOfExtension(files = {}) {
	const { cwd } = createScratch();
	for (const name of ["index.ts", "lib", "prompts"]) cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
	symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
	writeFiles(cwd, { "package.json": '{"type": "module"}', ...files });
	ourPaths.add(join(cwd, "index.ts"));
	return join(cwd, "index.ts");
}
