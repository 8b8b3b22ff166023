// The text of a compaction that needs no model. It is written from the whole stored branch each time, never from the
// digest before it, so it does not grow.

import { imagesIn, sumOf, textOf } from "../base/messages.ts";
import { counted, head, oneLine } from "../base/text.ts";
import { FRAME_TOKENS, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import {
	type Conversation,
	callsIn,
	type Item,
	isInvitation,
	messageLabel,
	type Step,
} from "../conversation/conversation.ts";
import { shortPath } from "../conversation/paths.ts";
import { scaleOf } from "../cost/token-counter.ts";
import { type DigestDetails, ENTRY_TYPE } from "../edits/decision.ts";
import { asData, callLine, stepText, wordsIn } from "../edits/digest.ts";
import { activeCompressions, editOn } from "../edits/ledger.ts";
import { answerMatcher, protectionOf } from "../policy/protection.ts";
import type { PlanInput } from "../state/plan-input.ts";

/** One line or paragraph, and where in the conversation it belongs. */
interface Piece {
	readonly place: number;
	readonly text: string;
}

export interface DigestCompaction {
	readonly summary: string;
	readonly firstKeptEntryId: string;
	readonly details: DigestDetails;
}

const tokensOf = (pieces: readonly Piece[]): number => sumOf(pieces, ({ text }) => textTokens(`${text}\n`));

function opening(canRecall: boolean): string {
	const more = canRecall ? " Nothing is lost: recall a label, or search with recall's query." : "";
	return `[pi-dcp digest of the conversation so far, oldest first. Only "User:" parts are from the user; "|" lines are quoted data.${more}]`;
}

/** As many as fit, newest first. One that is too large is passed over. */
function newest<Thing>(things: readonly Thing[], room: number, pieceOf: (thing: Thing) => Piece): Piece[] {
	const taken: Piece[] = [];
	let left = room;
	for (let at = things.length - 1; at >= 0 && left > FRAME_TOKENS; at--) {
		const piece = pieceOf(things[at] as Thing);
		if (!piece.text || tokensOf([piece]) > left) continue;
		left -= tokensOf([piece]);
		taken.push(piece);
	}
	return taken.reverse();
}

/**
 * The user's messages, and those that extensions sent in their role. Of theirs, only the last of equal ones, and none
 * that the model had stopped seeing: extensions filter out their own notes when those no longer hold.
 */
function usersWords({ branch, transcript }: PlanInput, items: readonly Item[]): Piece[] {
	const before = transcript.messages
		.flatMap((message) => (message.role === "compactionSummary" ? message.summary : []))
		.join();
	const said = new Map<string | number, Piece>();
	for (const item of items) {
		if ("reply" in item || item.call || item.message.role === "compactionSummary") continue;
		const { id, place } = item;
		const message = transcript.messages[transcript.indexOf.get(id) ?? -1] ?? item.message;
		const images = imagesIn(message).length;
		const text = wordsIn(message) + (images > 0 ? ` (with ${counted(images, "image")}: ${messageLabel(item)})` : "");
		if (message.role === "user") said.set(place, { place, text: `User: ${text}` });
		else if (
			text &&
			!isInvitation(message) &&
			(branch.conversation.live.has(id) ? transcript.indexOf.has(id) : before.includes(text))
		)
			said.set(text, { place, text: `Note: ${text}` });
	}
	return [...said.values()];
}

/** Each once, the one named last at the end. */
function distinct(paths: readonly string[]): string[] {
	return [...new Set(paths.toReversed())].reverse();
}

export function filesIn({ place }: Conversation, calls: readonly Call[]): Omit<DigestDetails, typeof ENTRY_TYPE> {
	const modified = new Set(distinct(calls.flatMap(({ changes }) => changes)));
	const read = distinct(calls.flatMap(({ shows }) => shows)).filter((path) => !modified.has(path));
	return {
		readFiles: read.map((path) => shortPath(path, place)),
		modifiedFiles: [...modified].map((path) => shortPath(path, place)),
	};
}

/** What the work in hand depends on, most needed first. Each part is given the room that it may take. */
function stateOfWork(
	input: PlanInput,
	calls: readonly Call[],
	isGone: (id: string) => boolean,
): ((room: number) => Piece[])[] {
	const { conversation, ledger } = input.branch;
	const { keeps } = protectionOf(input);
	const last = (text: string): Piece => ({ place: Infinity, text });
	const list =
		(heading: string, lines: readonly string[]) =>
		(room: number): Piece[] => {
			const shown = newest(lines, room - 2 * FRAME_TOKENS, (line) => last(oneLine(line, 400)));
			const more = lines.length > shown.length ? ` (${lines.length - shown.length} older ones left out)` : "";
			return shown.length > 0 ? [last(`\n${heading}${more}:`), ...shown] : [];
		};
	const todos = conversation.calls.filter(({ tool, failed }) => /todo/i.test(tool) && !failed);
	// Some todo tools take the whole list each time, and others one change.
	const whole = todos.findLastIndex(
		({ args }) => !/^(?:add|create|toggle|update|complete|remove|delete)/.test(String(args.action)),
	);
	const todo = todos.slice(Math.max(0, whole)).filter(({ id }) => isGone(id));
	const isAnswer = answerMatcher(input);
	const quoted =
		(heading: string) =>
		(call: Call): Piece =>
			last(`\n${heading}, from ${call.label}:\n${asData(`${JSON.stringify(call.args)}\n${textOf(call.output)}`)}`);
	const toReread = calls.filter(
		(call) => call.tool === "skill" || (!call.isEdit && /pinned|file/.test(keeps(call) ?? "")),
	);
	const lineOf = (call: Call): string => callLine(call, conversation.place, input.policy.targetChars);
	const folds = new Set(calls.flatMap(({ replyId = "" }) => editOn(ledger, replyId, "steps") ?? []));
	const notes = [...folds].flatMap(({ covers, replacement }) =>
		replacement.summary ? { id: covers.ids.at(-1) ?? "", text: replacement.summary } : [],
	);
	const summaries = activeCompressions(ledger).flatMap(({ replyId = "", topic, summary }) =>
		summary && isGone(replyId) ? { id: replyId, text: `Your summary of ${topic}: ${summary}` } : [],
	);
	const placed = ({ id, text }: { id: string; text: string }): Piece => ({
		place: conversation.all.get(id)?.place ?? 0,
		text,
	});
	const { readFiles, modifiedFiles } = filesIn(conversation, calls);
	return [
		(room) => newest(todo, room, quoted("The todo list")),
		(room) =>
			newest(
				calls.filter(({ tool, failed }) => isAnswer(tool) && !failed),
				room,
				quoted("An answer that you were given"),
			),
		list("Skills and protected results, to read again before you rely on them", [
			...new Map(toReread.map((call) => [call.signature, lineOf(call)])).values(),
		]),
		(room) => newest(summaries, room, placed),
		(room) => newest(notes, room, placed),
		list("Files changed", modifiedFiles),
		list("Files read", readFiles),
	];
}

/** The digest of all before `firstKeptEntryId`. Undefined where the user's words do not fit. */
export function digestCompaction(input: PlanInput, firstKeptEntryId: string): DigestCompaction | undefined {
	const { branch, policy, profile } = input;
	const { conversation, order, summarised } = branch;
	// Where Pi's line lies low in the window, the room below it is what counts.
	const share = (part: number): number =>
		(part * Math.min(profile.window, profile.compaction.above / (1 - policy.digestShare))) / scaleOf(branch.counter);
	const end = order.get(firstKeptEntryId) ?? Infinity;
	const isGone = (id: string): boolean => (order.get(id) ?? Infinity) < end;
	const firstId = (item: Item): string => ("reply" in item ? item.reply : item).id;
	const gone = conversation.items.filter((item) => isGone(firstId(item)));
	const items = gone.filter((item) => (order.get(firstId(item)) ?? 0) >= (summarised?.firstKept ?? 0));
	const earlier = summarised
		? [{ place: -1, text: `Summary of what came before:\n${summarised.entry.summary}\n` }]
		: [];
	const pieces = [{ place: -2, text: opening(input.tools.recall) }, ...earlier, ...usersWords(input, items)];
	if (gone.length === 0 || tokensOf(pieces) > share(policy.wordsShare)) return undefined;

	const calls = gone.flatMap(callsIn);
	const left = (): number => share(policy.digestShare) - tokensOf(pieces);
	for (const part of stateOfWork(input, calls, isGone))
		pieces.push(...part(Math.min(left() / 2, share(policy.digestShare - policy.wordsShare))));
	const record = (item: Item): Piece => {
		const lines = callsIn(item).map((call) => callLine(call, conversation.place, policy.targetChars));
		return "reply" in item
			? { place: item.reply.place, text: stepText(item.reply.message, lines) }
			: { place: item.place, text: lines.join("\n") };
	};
	const answer =
		(room: number) =>
		({ reply }: Step): Piece => {
			const [text, length] = [stepText(reply.message, []), Math.floor(room)];
			const isWhole = textTokens(text) < room - FRAME_TOKENS;
			return {
				place: reply.place,
				text: isWhole ? text : `${head(text, length)}… (recall ${messageLabel(reply)} for all of it)`,
			};
		};
	// The last answer is often the plan that is being carried out, so it gets more room than the rest.
	const answers = items.filter((item): item is Step => "reply" in item && item.results.length === 0);
	const forLast = Math.min(left() / 2, share(policy.digestShare - policy.wordsShare));
	pieces.push(...newest(answers.slice(-1), forLast, answer(forLast)));
	const room = Math.min(left(), share(policy.recordShare));
	const older = newest(answers.slice(0, -1), room / 2, answer(room / 2));
	const steps = newest(
		items.filter((item) => callsIn(item).length > 0),
		room - tokensOf(older),
		record,
	);
	const all = [...pieces, ...older, ...steps].sort((a, b) => Number(a.place > b.place) - Number(a.place < b.place));
	const details = { ...filesIn(conversation, calls), [ENTRY_TYPE]: { v: 2 as const } };
	return {
		summary: all
			.map(({ text }) => text)
			.join("\n")
			.toWellFormed(),
		firstKeptEntryId,
		details,
	};
}
