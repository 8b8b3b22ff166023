import assert from "node:assert/strict";
import { test } from "node:test";
import * as host from "@earendil-works/pi-coding-agent";
import { NO_FOLDS, start } from "../../support/pi.ts";
import { bulk, call, compress, idle, read, say, think, together } from "../../support/steps.ts";

const MODELS = {
	anthropic: {},
	completions: {},
	responses: { compat: { supportsOpenAIGrammarTools: true } },
	google: { id: "gemini-3-pro" },
};
const CODE = `throw new Error("no"); // ${"x".repeat(53)}${"😀".repeat(300)}`;

for (const [wire, model] of Object.entries(MODELS)) {
	test(`a pruned session is sound on the ${wire} wire`, async (t) => {
		const extensions = [host.createCodemodeExtension()];
		const tools = ["read", "bash", "codemode", "compress", "recall"];
		const pi = await start(t, { config: NO_FOLDS, wire, model: { reasoning: true, ...model }, extensions, tools });
		await pi.turn(
			together(think(), say("Three at once."), read("a.ts"), read("dot.png"), read("a.ts")),
			call("codemode", { code: CODE }),
			read("b.ts"),
		);
		const unanswered = { type: "toolCall", id: "lost", name: "read", arguments: { path: "c.ts" } };
		pi.session.sessionManager.appendMessage({
			...pi.session.messages.at(-1),
			content: [unanswered],
			stopReason: "toolUse",
		});
		await pi.restart();
		const before = await pi.turn();
		const sent = await pi.pruned(idle(), compress("r5", "r5"), bulk(), idle());

		assert.match(sent.result(1), /duplicate/);
		assert.match(sent.result(2), /1 image/);
		assert.match(sent.args(4).code, /cut by pi-dcp/);
		assert.match(sent.result(5), /compression #1/);
		assert.doesNotMatch(sent.text, /<image>/);
		const skeleton = ({ blocks }) =>
			blocks
				.filter(({ kind }) => ["call", "result", "thinking", "assistant"].includes(kind))
				.map(({ kind, id, name, signature }) => [kind, id, name, signature]);
		assert.deepEqual(skeleton(sent).slice(0, skeleton(before).length), skeleton(before));
		assert.equal(sent.of("thinking").filter(({ signature }) => signature).length, wire === "completions" ? 0 : 1);
	});
}
