import assert from "node:assert/strict";
import { test } from "node:test";
import { sizedTest } from "../../support/long.ts";
import { start } from "../../support/pi.ts";
import { call, FILES, read, recall, together } from "../../support/steps.ts";

const PNG = FILES["dot.png"].toString("base64");
const camera = (bytes) => (pi) => {
	const data = Buffer.concat([FILES["dot.png"], Buffer.alloc(bytes)]).toString("base64");
	const execute = async () => ({
		content: [
			{ type: "text", text: "The screen." },
			{ type: "image", mimeType: "image/png", data },
		],
		details: {},
	});
	pi.registerTool({
		name: "shot",
		label: "shot",
		description: "shot",
		parameters: { type: "object", properties: {} },
		execute,
	});
};
const shots = Array.from({ length: 14 }, (_, at) => call("shot", { at }));
const shown = ({ results }) => results.map((text) => Number(text.includes("<image>"))).join("");
/** Screenshots of 3 MB against Claude's own limit. */
const CAMERA = { extensions: [camera(3e6)] };
const A_TENTH = { extensions: [camera(3e5)], model: { inputLimits: { maxRequestBytes: 3.2e6 } } };

sizedTest(
	"of 14 screenshots, the oldest go in few rewrites, and can be recalled",
	{ quick: A_TENTH, full: CAMERA },
	async (t, options) => {
		const pi = await start(t, options);
		const sent = await pi.turn(shots);
		assert.match(shown(sent), /^0+1{3,}$/);
		assert.match(sent.result(1), /^The screen\.\n\[pruned by pi-dcp: 1 image, .*recall r1\]/);
		assert.ok(pi.rewrites <= 2);
		assert.match(await pi.dcp("restore r1"), /cannot come back/);
		assert.match(await pi.dcp("off"), /more images than the provider takes/);
		await pi.turn();
		await pi.dcp("on");
		assert.match((await pi.turn(recall({ id: "r1" }))).result(-1), /<image>/);
	},
);

test("of 14 in one step, as many as fit are sent", async (t) => {
	assert.equal(shown(await (await start(t, CAMERA)).turn(together(...shots))), "00000001111111");
});

test("a model's own limit on images holds, for the user's images too", async (t) => {
	const pi = await start(t, { model: { inputLimits: { images: { maxPerRequest: 2 } } } });
	await pi.session.prompt("Look.", { images: [{ type: "image", mimeType: "image/png", data: PNG }] });
	const sent = await pi.turn(read("dot.png"), read("./dot.png"));
	assert.ok(pi.requests.every((request) => request.count("<image>") <= 2));
	assert.match(sent.text, /Look\.[\s\S]*recall m1\]/);
	assert.match((await pi.turn(recall({ id: "m1" }))).result(-1), /Look\.[\s\S]*<image>/);
});
