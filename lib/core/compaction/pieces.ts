// All that a digest could say of the conversation, turn by turn.

import { imagesIn, wordsIn } from "../base/messages.ts";
import { shorten } from "../base/shorten.ts";
import { counted } from "../base/text.ts";
import type { Call } from "../conversation/call.ts";
import { isInvitation } from "../conversation/conversation.ts";
import { callsIn, type Item, isStep, messageLabel } from "../conversation/item.ts";
import type { Folders } from "../conversation/paths.ts";
import { isTodoCall } from "../conversation/todo.ts";
import type { Transcript } from "../conversation/transcript.ts";
import { asData, wordsText } from "../edits/digest.ts";
import { inMarker } from "../edits/stubs.ts";
import { pieceOfCall } from "./call-pieces.ts";
import { cutMarkOf, type Piece, type Rank } from "./fit.ts";

/** The part of a conversation that a digest stands for. */
export interface Past {
	readonly items: readonly Item[];
	/** Its messages, as other extensions let them through. Nothing is quoted from anywhere else. */
	readonly quotable: Transcript;
	readonly folders: Folders;
	/** Whether the call's result is what a person or a sub-agent replied. */
	readonly bringsReply: (call: Call) => boolean;
	/** The index of the conversation's last answer. What was asked after it is still being worked on. */
	readonly lastAnswerAt: number;
}

/** A request, and all that follows it until the next. Where an extension or a command began, there is no request. */
interface Turn {
	readonly request: Item | undefined;
	readonly items: Item[];
	/** The request came while the model was at work. */
	readonly isMidRun: boolean;
}

/** So many steps after a request in mid-run show what became of it. */
const STEPS_OF_OUTCOME = 3;
/** So many pieces of such a step are enough to tell what it did. */
const PIECES_OF_STEP = 3;
/** What the model says more often than this, with only the numbers changed, is a habit and no finding. */
const MOST_TIMES_SAID = 2;
const LEAD_IN = /^(?:[^\n]{0,20}[.!,] )?(?:now|next|let me|let's|i'll|i will|i need to)\b/i;
const SECOND_SENTENCE = /[.!?]\s+\S|[。！？\n]\S/;

/** Whether it is a step with no calls, with which the model hands back to the user. */
export function isAnswer(item: Item): boolean {
	return isStep(item) && item.results.length === 0;
}

function turnsOf(items: readonly Item[]): Turn[] {
	const turns: Turn[] = [{ request: undefined, items: [], isMidRun: false }];
	let lastStep: Item | undefined;
	for (const item of items) {
		const isMidRun = lastStep !== undefined && !isAnswer(lastStep);
		if (item.first.message.role === "user") turns.push({ request: item, items: [], isMidRun });
		else turns.at(-1)?.items.push(item);
		if (isStep(item)) lastStep = item;
	}
	return turns;
}

/** Texts with the same key differ at most in their numbers. */
const keyOfWords = (text: string): string => text.replace(/\d+/g, "");
const keyOfCall = ({ tool, path, signature, failed }: Call): string =>
	`${failed} ${tool === "write" ? path : signature}`;

/** Writes the pieces of single items. It knows which of them are repeated. */
class Writer {
	readonly #past: Past;
	readonly #lastCallByKey: ReadonlyMap<string, Call>;
	/** Of the messages that are no steps. */
	readonly #lastByWords: ReadonlyMap<string, Item>;
	readonly #stepsByKey: ReadonlyMap<string, Item[]>;

	constructor(past: Past) {
		this.#past = past;
		const others = past.items.filter((item) => !isStep(item));
		this.#lastCallByKey = new Map(past.items.flatMap(callsIn).map((call) => [keyOfCall(call), call]));
		this.#lastByWords = new Map(others.map((item) => [this.#wordsOf(item), item]));
		this.#stepsByKey = Map.groupBy(past.items.filter(isStep), (step) => keyOfWords(this.#wordsOf(step)));
	}

	#wordsOf({ first }: Item): string {
		const message = this.#past.quotable.message(first.id);
		const images = imagesIn(message).length;
		const text = message ? wordsIn(message) : "";
		return images > 0 ? `${text} (with ${counted(images, "image")}: ${messageLabel(first)})` : text;
	}

	#saying(item: Item, rank: Rank, print: (said: string) => string): Piece[] {
		const said = this.#wordsOf(item);
		const label = messageLabel(item.first);
		const text = (length: number): string => print(shorten(said, length, cutMarkOf(label)));
		return said ? [{ at: item.first.itemIndex, rank, label, text }] : [];
	}

	#rankOfRequest({ first }: Item): Rank {
		return first.itemIndex > this.#past.lastAnswerAt ? "task" : "request";
	}

	#rankOfWords(step: Item): Rank {
		if (isAnswer(step)) return "answer";
		const said = this.#wordsOf(step);
		const timesSaid = this.#stepsByKey.get(keyOfWords(said))?.length ?? 0;
		if (timesSaid > MOST_TIMES_SAID) return "remark";
		if (SECOND_SENTENCE.test(said.replace(LEAD_IN, ""))) return "finding";
		const announces = LEAD_IN.test(said) || /[:：…]$/.test(said);
		return announces ? "remark" : "finding";
	}

	request(item: Item, status: string): Piece[] {
		return this.#saying(item, this.#rankOfRequest(item), (said) => `User: ${said}${status}`);
	}

	#call(call: Call, at: number): Piece {
		const { quotable, folders, bringsReply } = this.#past;
		const isInTodoList = call.inner.length === 0 && isTodoCall(call);
		const isToldElsewhere = isInTodoList || this.#lastCallByKey.get(keyOfCall(call)) !== call;
		return pieceOfCall(quotable.callAsIn(call), { at, folders, isToldElsewhere, bringsReply: bringsReply(call) });
	}

	/** Any item but a request. A message that comes before the user's first may be what the model is working on. */
	other(item: Item, isBeforeAnyRequest: boolean): Piece[] {
		const { message, itemIndex } = item.first;
		const calls = callsIn(item).map((call) => this.#call(call, itemIndex));
		if (isStep(item)) return [...this.#saying(item, this.#rankOfWords(item), wordsText), ...calls];
		if (message.role === "bashExecution") return calls;
		const isRepeatedLater = this.#lastByWords.get(this.#wordsOf(item)) !== item;
		if (isRepeatedLater || message.role === "compactionSummary" || isInvitation(message)) return [];
		const source = message.role === "custom" ? `The extension ${inMarker(message.customType, 40)}` : "Another branch";
		const rank = isBeforeAnyRequest ? this.#rankOfRequest(item) : "record";
		return this.#saying(item, rank, (said) => `${source}:\n${asData(said)}`);
	}
}

/** The pieces that show what became of a turn's request. `steps` has the pieces of each of its steps. */
function outcomeOf({ isMidRun }: Turn, steps: readonly Piece[][]): Piece[] {
	const telling = steps
		.map((pieces) => pieces.filter(({ rank }) => rank !== "look"))
		.filter(({ length }) => length > 0);
	const first = isMidRun ? telling.slice(0, STEPS_OF_OUTCOME) : [];
	const last = telling.at(-1) ?? steps.at(-1) ?? [];
	return [...first, last].flatMap((pieces) => pieces.slice(0, PIECES_OF_STEP));
}

function statusOf({ isMidRun, items }: Turn): string {
	const steps = items.filter(isStep).length;
	return isMidRun && steps > 0 ? `\n(You got this in mid-run, and took ${counted(steps, "step")} after it:)` : "";
}

export function piecesOf(past: Past): Piece[] {
	const writer = new Writer(past);
	// A request may reply to what the model said last.
	let question: Piece[] = [];
	return turnsOf(past.items).flatMap((turn) => {
		const pieces = turn.items.map((item) => writer.other(item, turn.request === undefined));
		const steps = pieces.filter((_pieces, at) => isStep(turn.items[at] as Item));
		const needs = [...question, ...outcomeOf(turn, steps)];
		const request = turn.request ? writer.request(turn.request, statusOf(turn)) : [];
		question = steps.at(-1)?.slice(0, 1) ?? question;
		return [...request.map((piece) => ({ ...piece, needs })), ...pieces.flat()];
	});
}
