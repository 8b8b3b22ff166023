// Builders for what the scripted model does, and for the files it finds.
import { bash, call, read } from "../../scripts/stage/wire.ts";

export { bash, call, read, say } from "../../scripts/stage/wire.ts";

/** Text that no other file holds. Each line is about ten tokens. */
export const lines = (name, count) =>
	Array.from({ length: count }, (_, at) => `${name} line ${at + 1} of the original text 😀`.padEnd(39, ".")).join("\n");

/** A text of about so many of the provider's tokens. */
export const filler = (name, tokens) =>
	Array.from({ length: tokens / 20 }, (_, at) => `${name} ${at} `.padEnd(69, "lorem ipsum ")).join("\n");

/** `a.ts` to `f.ts` are about 2k tokens each, and `big1.ts` to `big9.ts` about 10k. */
export const FILES = {
	...Object.fromEntries([..."abcdef"].map((name) => [`${name}.ts`, lines(name, 200)])),
	...Object.fromEntries([..."123456789"].map((name) => [`big${name}.ts`, lines(`big${name}`, 1000)])),
	"tiny.txt": "tiny",
	"dot.png": Buffer.from(
		"iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
		"base64",
	),
};

/** Steps that add almost nothing. Ten of them move a call out of the protected window. */
export const idle = (count = 10) => Array.from({ length: count }, () => read("tiny.txt"));
/** Reads that take the context above the default floor. */
export const bulk = (count = 3) => Array.from({ length: count }, (_, at) => read(`big${at + 1}.ts`));
/** The big files as shell output, which the working set does not hold. */
export const cats = (count, from = 1) => Array.from({ length: count }, (_, at) => bash(`cat big${from + at}.ts`));
/** Turns that each show some big files anew, and then take `rest` small steps. */
export const bigTurns = (turns, files, rest) =>
	Array.from({ length: turns }, (_, turn) => [
		...Array.from({ length: files }, (_, at) => bash(`cat big${at + 1}.ts; echo ${turn}`)),
		...idle(rest),
	]);
export const edit = (path, line, newText = "changed") =>
	call("edit", { path, edits: [{ oldText: `line ${line} of`, newText }] });
export const think = (text = "Let me see.") => ({ kind: "thinking", text });
export const recall = (args) => call("recall", args);
export const SUMMARY = "The files hold numbered lines and nothing else.";
export const compress = (startToolCallId, endToolCallId, more = {}) =>
	call("compress", { startToolCallId, endToolCallId, topic: "survey", summary: SUMMARY, ...more });

/** An extension that adds tools, each answering with its `text` argument. */
export const echoTools =
	(...names) =>
	(pi) => {
		for (const name of names) {
			const execute = async (_id, { text }) => ({ content: [{ type: "text", text }], details: {} });
			pi.registerTool({
				name,
				label: name,
				description: name,
				parameters: { type: "object", properties: {} },
				execute,
			});
		}
	};

/** Several parts in one reply. */
export const together =
	(...parts) =>
	() =>
		parts;

/** An extension whose tool `run` returns `lines` lines of fourteen tokens, different for each `name`. */
export const runTool = (pi) => {
	const textOf = ({ name, lines: count, wide }) =>
		Array.from({ length: count }, (_, at) =>
			wide ? `${name} ${at} ${"汉字文本".repeat(3)}` : `${name} row ${at} `.padEnd(48, "x"),
		).join("\n");
	const execute = async (_id, args) => ({ content: [{ type: "text", text: textOf(args) }], details: {} });
	pi.registerTool({
		name: "run",
		label: "run",
		description: "run",
		parameters: { type: "object", properties: {} },
		execute,
	});
};
/** Writes, which nothing prunes, of about so many tokens each. */
export const writesOf = (count, tokens) =>
	Array.from({ length: count }, (_, at) => call("write", { path: `new${at}.ts`, content: filler(`new${at}`, tokens) }));
let runs = 0;
export const run = (count, lineCount, more = {}) =>
	Array.from({ length: count }, () => call("run", { name: `job${runs++}`, lines: lineCount, ...more }));

/** An extension that changes what each reply's usage says, as an odd provider would. */
export const withUsage = (change) => (pi) =>
	pi.on("message_end", ({ message }) =>
		message.role === "assistant"
			? { message: { ...message, usage: { ...message.usage, ...change(message.usage) } } }
			: undefined,
	);
