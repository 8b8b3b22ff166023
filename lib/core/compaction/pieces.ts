// All that a digest could say of the conversation, turn by turn.

import { timesAlike } from "../base/log.ts";
import { imagesIn, toolCallsOf, wordsIn } from "../base/messages.ts";
import { hasWord } from "../base/prose.ts";
import { counted } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import { isInvitation } from "../conversation/conversation.ts";
import { callsIn, type Item, isStep, messageLabel } from "../conversation/item.ts";
import type { Quotable } from "../conversation/quotable.ts";
import { callText, unansweredLine, wordsText } from "../edits/digest.ts";
import { inMarker } from "../edits/stubs.ts";
import { LINE_CHARS, piecesOfCalls, type Setting } from "./call-pieces.ts";
import { type Excerpt, excerptOf, ITEM, type Piece, proseOf, type Source, stressEnds } from "./piece.ts";

/** The part of a conversation that a digest stands for. */
export interface Past extends Setting {
	readonly items: readonly Item[];
	/** Its messages, as other extensions let them through. Nothing is quoted from anywhere else. */
	readonly quotable: Quotable;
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

/** What Pi sends for `/skill:name`. The user's own words follow it. */
export const SKILL_BLOCK = /^<skill name="([^"]+)" location="([^"]+)">\n[\s\S]*?\n<\/skill>\s*/;
/** Nobody types more numbered lines than this that are alike. */
const MOST_TYPED_ALIKE = 40;
/** Of what the model said along with its calls, only so many of the newest tokens are read, which bounds the time. */
const READ_TOKENS = 80_000;
/** For the ends of the words with which the model closed a turn, and for a sentence that only leads to a call. */
const OUTCOME_STRESS = 1.5;
const LEAD_IN_STRESS = 0.2;

/** Whether it is a step with no calls, with which the model hands back to the user. */
export function isAnswer({ first: { message } }: Item): boolean {
	return message.role === "assistant" && toolCallsOf(message).length === 0;
}

function turnsOf(items: readonly Item[]): Turn[] {
	const turns: Turn[] = [{ request: undefined, items: [], isMidRun: false }];
	let lastStep: Item | undefined;
	for (const item of items) {
		const isMidRun = lastStep !== undefined && lastStep.results.length > 0;
		if (item.first.message.role === "user") turns.push({ request: item, items: [], isMidRun });
		else turns.at(-1)?.items.push(item);
		if (isStep(item)) lastStep = item;
	}
	return turns;
}

function saidIn({ first }: Item, { quotable }: Past): string {
	const message = quotable.message(first.id);
	const images = imagesIn(message).length;
	const text = message ? wordsIn(message) : "";
	return images > 0 ? `${text} (with ${counted(images, "image")}: ${messageLabel(first)})` : text;
}

/** `heading` is printed by `print`, and given here for its size. */
function pieceOfMessage({ first }: Item, heading: string, excerpts: Excerpt[], print: Piece["print"]): Piece[] {
	const piece = { at: first.itemIndex, label: messageLabel(first), excerpts, isWhole: true, print };
	return excerpts.length > 0 ? [{ ...piece, heading: excerptOf(heading, "model", 0) }] : [];
}

function sourceOfRequest({ first }: Item, { lastAnswerAt }: Past): Source {
	return first.itemIndex > lastAnswerAt ? "task" : "user";
}

/** The user's own sentences outrank what they pasted between them. */
function excerptsOfRequest(said: string, source: Source): Excerpt[] {
	const pasted = source === "task" ? "user" : "document";
	const excerpts = proseOf(said, source, pasted);
	const times = timesAlike(excerpts.map(({ text }) => text.trim()));
	const isPasted = excerpts.map(({ text }, at) => {
		const isOfLog = (times[at] as number) > MOST_TYPED_ALIKE && /\d/.test(text);
		const isOfCode = /^\s/.test(text) || !hasWord(text);
		return !ITEM.test(text) && (isOfLog || isOfCode);
	});
	// The ends of a paste stay with the user's words, to show what it is.
	for (const [at, excerpt] of excerpts.entries()) {
		if (isPasted[at - 1] && isPasted[at] && isPasted[at + 1]) excerpt.source = pasted;
	}
	stressEnds(excerpts, OUTCOME_STRESS);
	return excerpts;
}

/** A skill that is not among `skills` is only named. */
function pieceOfRequest({ isMidRun, items }: Turn, request: Item, past: Past, skills: ReadonlySet<Item>): Piece[] {
	const said = saidIn(request, past);
	const [block = "", name] = SKILL_BLOCK.exec(said) ?? [];
	const own = excerptsOfRequest(said.slice(block.length), sourceOfRequest(request, past));
	const skill = skills.has(request) ? excerptOf(block, "state") : excerptOf(`/skill:${name} `, "user");
	if (block) for (const excerpt of own) excerpt.needs.push(skill);
	const steps = items.filter(isStep).length;
	const status =
		isMidRun && steps > 0 ? `\n(You got this in mid-run, and took ${counted(steps, "step")} after it:)` : "";
	const print = (quoted: string): string => wordsText("User", quoted) + status;
	return pieceOfMessage(request, `User: ${status}`, block ? [skill, ...own] : own, print);
}

function pieceOfReply(step: Item, past: Past): Piece[] {
	const excerpts = proseOf(saidIn(step, past), "model");
	const last = excerpts.at(-1);
	if (isAnswer(step)) {
		stressEnds(excerpts, OUTCOME_STRESS);
		// Its first sentence mostly says how the turn came out.
		for (const excerpt of excerpts) excerpt.needs.push(excerpts[0] as Excerpt);
	} else if (last && /[:：…]$/.test(last.text)) last.stress *= LEAD_IN_STRESS;
	return pieceOfMessage(step, "You: ", excerpts, (quoted) => wordsText("You", quoted));
}

/** A message that comes before the user's first may be what the model is working on. */
function pieceOfOthers(item: Item, past: Past, isBeforeAnyRequest: boolean): Piece[] {
	const { message } = item.first;
	if (message.role === "compactionSummary" || isInvitation(message)) return [];
	const heading = message.role === "custom" ? `The extension ${inMarker(message.customType, 40)}:` : "Another branch:";
	const excerpts = proseOf(saidIn(item, past), isBeforeAnyRequest ? sourceOfRequest(item, past) : "record");
	return pieceOfMessage(item, heading, excerpts, (quoted) => callText(heading, quoted));
}

function piecesOfUnanswered(step: Item, { quotable, folders }: Past): Piece[] {
	const reply = quotable.message(step.first.id);
	const answered = new Set(callsIn(step).map(({ position }) => position));
	const parts = reply?.role === "assistant" ? toolCallsOf(reply).filter((_part, at) => !answered.has(at)) : [];
	return parts.map((part) => {
		const line = unansweredLine(part, folders, LINE_CHARS);
		return {
			at: step.first.itemIndex,
			heading: excerptOf(line, "record"),
			excerpts: [],
			isWhole: true,
			print: () => line,
		};
	});
}

/** A reply is nothing without its question, nor a question without its reply. */
function joinToQuestion(request: Piece, before: Piece | undefined): void {
	const question = before?.excerpts.slice(-3).findLast(({ text }) => /[?？؟]\W*$/.test(text));
	if (!question) return;
	request.heading.needs.push(question);
	question.needs.push(request.excerpts[0] as Excerpt);
}

/** A request in mid-run would read as still open without the first thing that was done about it. */
function joinToOutcome(request: Piece, calls: readonly Piece[]): void {
	const deed = calls.find(({ heading }) => heading.source !== "look");
	if (deed) request.heading.needs.push(deed.heading);
}

/** The steps with calls whose words lie too far back to be read. */
function unreadSteps(past: Past): Set<Item> {
	const steps = past.items.filter((item) => isStep(item) && !isAnswer(item));
	let left = READ_TOKENS;
	const last = steps.findLastIndex((step) => {
		left -= textTokens(saidIn(step, past));
		return left < 0;
	});
	return new Set(steps.slice(0, Math.max(0, last)));
}

/** `skills` are the requests whose skill stands whole. */
export function piecesOf(past: Past, skills: ReadonlySet<Item>): Piece[] {
	const quotableCalls = past.items.flatMap(callsIn).map((call) => past.quotable.callAsIn(call));
	const byId = piecesOfCalls(quotableCalls, past);
	const ofCalls = (item: Item): Piece[] =>
		callsIn(item).map(({ id }) => ({ ...(byId.get(id) as Piece), at: item.first.itemIndex }));
	const unread = unreadSteps(past);
	const ofWords = (step: Item): Piece[] => (unread.has(step) ? [] : pieceOfReply(step, past));
	const pieces: Piece[] = [];
	let lastWords: Piece | undefined;
	for (const turn of turnsOf(past.items)) {
		const [request] = turn.request ? pieceOfRequest(turn, turn.request, past, skills) : [];
		if (request) {
			joinToQuestion(request, lastWords);
			if (turn.isMidRun) joinToOutcome(request, turn.items.flatMap(ofCalls));
			pieces.push(request);
		}
		lastWords = undefined;
		for (const item of turn.items) {
			const words = isStep(item) ? ofWords(item) : pieceOfOthers(item, past, !turn.request);
			if (isStep(item)) [lastWords] = words;
			pieces.push(...words, ...ofCalls(item), ...piecesOfUnanswered(item, past));
		}
	}
	return pieces;
}
