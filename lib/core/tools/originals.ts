// What `recall` can return, and the labels that name it.
import { type Content, imagesIn, stringsIn, textOf, wordsIn } from "../base/messages.ts";
import { quoted } from "../base/text.ts";
import type { Branch } from "../branch.ts";
import type { Call } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { callsIn, type Item, messageLabel } from "../conversation/item.ts";
import type { Quotable } from "../conversation/quotable.ts";
import { causeOf, isFolded, renderMessage } from "../edits/render.ts";
import { titleOf, whyNotOne } from "../edits/stubs.ts";

/** A call, or the words of a message, as stored, less what other extensions hide. */
export interface Original {
	readonly label: string;
	readonly title: string;
	/** The call's output, or the words. */
	readonly text: string;
	readonly images: Content;
	readonly call?: Call;
}

const MESSAGE_LABEL = /^\W*m(\d+)\W*$/i;
const RANGE = /^\W*?([rm]?)(\d+)[\]\s]*(?:\p{Pd}+|\.{2,}|[…:~]|to|through)[[\s]*([rm]?)(\d+)\W*$/iu;

function argumentsOf({ args }: Call): string {
	return Object.entries(args)
		.map(([key, value]) => `${key}:\n${typeof value === "string" ? value : JSON.stringify(value, null, 1)}`)
		.join("\n\n");
}

/** What the request no longer shows of a call: its output, its arguments, both, or the summary that it gave. */
export function originalOf(branch: Branch, stored: Call): string {
	const { ledger, conversation, quotable } = branch;
	const call = quotable.callAsIn(stored);
	const output = textOf(call.output);
	if (call.tool === "compress") return [output, ...stringsIn(call.args.summary)].join("\n\n").trim();
	const input = argumentsOf(call);
	const cause = causeOf(branch, call);
	const isLive = conversation.live.has(call.id);
	if (isLive && cause === "failed") return input;
	if (ledger.editOn(call.id, "input")) return `${input}\n\nIt failed with:\n${output}`;
	// The arguments come last, so that lines count as they do in the output. A bare path is told by the call's line.
	const isBare = Object.keys(call.args).length === (call.path ? 1 : 0);
	return cause === "fold" || (!isLive && !isBare) ? `${output}\n\n[The arguments of ${call.label}]\n${input}` : output;
}

function ofCall(quotable: Quotable, stored: Call): Original {
	const call = quotable.callAsIn(stored);
	const images = call.output.filter(({ type }) => type === "image");
	return { label: call.label, title: titleOf(call), text: textOf(call.output), images, call };
}

function ofWords(quotable: Quotable, { first }: Item): Original {
	const { role } = first.message;
	const message = quotable.message(first.id);
	// Both the model and the user read these, so neither is called "you".
	const title = role === "assistant" || role === "user" ? role : "message";
	return { label: messageLabel(first), title, text: message ? wordsIn(message) : "", images: imagesIn(message) };
}

/** A compaction's summary is left out, since it only repeats what came before it. */
function originalsIn(quotable: Quotable, item: Item): Original[] {
	if (item.first.message.role === "compactionSummary") return [];
	const words = ofWords(quotable, item);
	const calls = callsIn(item).map((call) => ofCall(quotable, call));
	return words.text || words.images.length > 0 ? [words, ...calls] : calls;
}

/** All that the request no longer shows, oldest first. */
export function prunedOriginals(branch: Branch): Original[] {
	const { items, live } = branch.conversation;
	return items.flatMap((item) =>
		originalsIn(branch.quotable, item).filter(({ call }) => {
			if (call) return !live.has(call.id) || causeOf(branch, call);
			return !live.has(item.first.id) || isFolded(renderMessage(branch, item.first));
		}),
	);
}

function callLabelsIn({ calls }: Conversation): string {
	return calls.length > 0 ? `Labels run from r1 to r${calls.length}.` : "There are no results yet.";
}

function labelsIn(conversation: Conversation): string {
	const { length } = conversation.items;
	return callLabelsIn(conversation) + (length > 0 ? ` Messages run from m1 to m${length}.` : "");
}

/** The one call that a label or id means. Throws a message that says what to give instead, followed by `hint`. */
export function callNamed(
	{ conversation, quotable }: Pick<Branch, "conversation" | "quotable">,
	reference: string,
	hint = "",
): Call {
	const calls = conversation.find(reference);
	if (calls[0] && calls.length === 1) return calls[0];
	const range = calls.length === 0 ? ` ${callLabelsIn(conversation)}` : "";
	throw new Error(
		whyNotOne(
			reference,
			calls.map((call) => quotable.callAsIn(call)),
		) +
			range +
			hint,
	);
}

/** The call or the words that a label or id means, as `recall` returns them. Throws where there is no such one. */
export function originalNamed(branch: Branch, reference: string): Original {
	const { conversation, quotable } = branch;
	const number = MESSAGE_LABEL.exec(reference)?.[1];
	if (number === undefined) {
		const call = callNamed(branch, reference);
		return { ...ofCall(quotable, call), text: originalOf(branch, call) };
	}
	const item = conversation.items[Number(number) - 1];
	if (!item) throw new Error(`No message has the label ${quoted(reference)}. ${labelsIn(conversation)}`);
	return ofWords(quotable, item);
}

/** The first and the last index that a label covers. One past the newest lies after them all. */
function spanOf(items: readonly Original[][], all: readonly Original[], kind: string, number: number): number[] {
	if (number === 0) return [0, -1];
	if (kind.toLowerCase() === "m") {
		const first = items.slice(0, number - 1).flat().length;
		return [first, first + (items[number - 1]?.length ?? 0) - 1];
	}
	const at = all.findIndex(({ label }) => label === `r${number}`);
	if (at < 0) return [all.length, all.length - 1];
	// The first call of a step brings the words that led to it.
	const followsWords = items.some(([words, firstCall]) => firstCall === all[at] && !words?.call);
	return [followsWords ? at - 1 : at, at];
}

/**
 * All that lies in a range such as `r12-r40` or `m5..m31`, oldest first, whether or not the request shows it. An `m`
 * label covers its whole step. Undefined where the reference is no range. Throws where the range is empty.
 */
export function originalsInRange({ conversation, quotable }: Branch, reference: string): Original[] | undefined {
	const match = RANGE.exec(reference);
	if (!match || conversation.find(reference).length > 0) return undefined;
	const [, fromKind = "", from, toKind = "", to] = match;
	const items = conversation.items.map((item) => originalsIn(quotable, item));
	const all = items.flat();
	const [firstOfFrom = 0, lastOfFrom = 0] = spanOf(items, all, fromKind || toKind, Number(from));
	const [firstOfTo = 0, lastOfTo = 0] = spanOf(items, all, toKind || fromKind, Number(to));
	const originals = all.slice(Math.min(firstOfFrom, firstOfTo), Math.max(lastOfFrom, lastOfTo) + 1);
	if (originals.length === 0) throw new Error(`Nothing lies in ${quoted(reference)}. ${labelsIn(conversation)}`);
	return originals;
}

/** Whether the text is a label or a range of them. Bare numbers do not count: they may as well be words to search for. */
export function namesLabels(text: string): boolean {
	return /^\W*[rm]\d+\W*$/i.test(text) || Boolean(RANGE.exec(text)?.[1]);
}
