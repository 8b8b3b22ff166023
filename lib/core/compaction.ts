// Pi's own compaction sees the unpruned history. These keep it from firing needlessly and from overflowing.
import type { Call } from "./call.ts";
import type { Batch } from "./decision.ts";
import { scaleOf } from "./gauge.ts";
import { stubOf } from "./ledger.ts";
import { type Message, messageTokens } from "./messages.ts";
import { batchOf, pendingIn } from "./plan.ts";
import { answerMatcher, protectionOf } from "./protection.ts";
import { type Scene, sizeOf } from "./scene.ts";
import { pruneStub, shortTitleOf } from "./stubs.ts";
import { clears } from "./timing.ts";
import { transcriptOf } from "./transcript.ts";
import { viewOf, withText } from "./view.ts";

/** Pi shows its summariser only the first 2,000 characters of a tool result. */
const RESULT_TOKENS_SHOWN = 520;
/** Room for the summariser's instructions and the previous summary. */
const SUMMARISER_SHARE = 0.85;

/** The batch that gets the context clear of Pi's line, if the pending prunes would. */
export function batchInsteadOfCompaction(scene: Scene): Batch | undefined {
	const pending = pendingIn(scene);
	const helps = clears(scene.tariff.compaction.above, sizeOf(scene), pending.tokens);
	return helps ? batchOf(scene, pending, "window nearly full") : undefined;
}

/** Pruned copies of the stored messages that are about to be summarised, cut further if they would not fit. */
export function forSummariser(scene: Scene, messages: readonly Message[]): Message[] {
	const { branch } = scene;
	const stored = new Map([...branch.history.live.values()].map((slot) => [slot.message, slot]));
	const transcript = transcriptOf(
		messages,
		messages.map((message) => stored.get(message)),
	);
	const view = viewOf({ ...branch, ledger: { ...branch.ledger, notes: new Map() } }, transcript);
	const shown = (message: Message): number =>
		Math.min(messageTokens(message), message.role === "toolResult" ? RESULT_TOKENS_SHOWN : Infinity);
	const protection = protectionOf(scene);
	const isAnswer = answerMatcher(scene);
	// What no strategy prunes has fitted the window all along, and a compression's stub may carry its summary.
	const mustStay = (call: Call): boolean =>
		Boolean(
			protection.keeps(call) || isAnswer(call.tool) || (branch.ledger.setup?.active && stubOf(branch.ledger, call.id)),
		);
	const room = (SUMMARISER_SHARE * scene.tariff.compaction.above) / scaleOf(branch.gauge);
	let excess = view.reduce((sum, message) => sum + shown(message), 0) - room;
	return view.map((message, index) => {
		const call = transcript.slots[index]?.call;
		if (excess <= 0 || !call || mustStay(call)) return message;
		const stubbed = withText(message, pruneStub(shortTitleOf(call), call, scene.tools.recall), []);
		const gain = shown(message) - shown(stubbed);
		if (gain <= 0) return message;
		excess -= gain;
		return stubbed;
	});
}
