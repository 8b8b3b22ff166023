// The text of a compaction that needs no model. It is written from the whole stored branch each time, never from the
// digest before it, so it does not grow.
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { imagesIn, sumOf, textOf, wordsIn } from "../base/messages.ts";
import { counted, head, oneLine } from "../base/text.ts";
import { FRAME_TOKENS, textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { type Conversation, isInvitation } from "../conversation/conversation.ts";
import { callsIn, type Item, isStep, messageLabel } from "../conversation/item.ts";
import { shortPath } from "../conversation/paths.ts";
import { OUR_COMPACTION } from "../edits/decision.ts";
import { asData, callLine, stepText } from "../edits/digest.ts";
import type { PlanInput } from "../pruning/plan-input.ts";

/** One line or paragraph, and where in the conversation it belongs. */
interface Piece {
	readonly place: number;
	readonly text: string;
}

/** As Pi lists them in the `details` of its own compactions. */
type FileLists = Record<"readFiles" | "modifiedFiles", string[]>;
export type DigestCompaction = Pick<CompactionEntry<FileLists>, "summary" | "firstKeptEntryId" | "details">;
/** A part of the digest, given the room that it may take. */
type Section = (room: number) => Piece[];

/** Some todo tools take the whole list each time, and others one of these actions. */
const ONE_CHANGE = /^(?:add|create|toggle|update|complete|remove|delete)/;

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
function usersWords({ conversation, transcript }: PlanInput, items: readonly Item[]): Piece[] {
	const before = transcript.messages.flatMap((one) => (one.role === "compactionSummary" ? one.summary : [])).join();
	const said = new Map<string | number, Piece>();
	for (const { first } of items) {
		const { id, itemIndex: place } = first;
		const message = transcript.message(id) ?? first.message;
		if (first.call || message.role === "assistant" || message.role === "compactionSummary") continue;
		const images = imagesIn(message).length;
		const text = wordsIn(message) + (images > 0 ? ` (with ${counted(images, "image")}: ${messageLabel(first)})` : "");
		const wasShown = (): boolean => (conversation.live.has(id) ? transcript.indexOf.has(id) : before.includes(text));
		if (message.role === "user") said.set(place, { place, text: `User: ${text}` });
		else if (text && !isInvitation(message) && wasShown()) said.set(text, { place, text: `Note: ${text}` });
	}
	return [...said.values()];
}

/** Each file once, the one named last at the end. */
export function filesIn({ folders }: Conversation, calls: readonly Call[]): FileLists {
	const distinct = (paths: string[]): string[] =>
		[...new Set(paths.reverse())].reverse().map((path) => shortPath(path, folders));
	const modified = new Set(distinct(calls.flatMap(({ changes }) => changes)));
	const readFiles = distinct(calls.flatMap(({ shows }) => shows)).filter((path) => !modified.has(path));
	return { readFiles, modifiedFiles: [...modified] };
}

function list(heading: string, lines: readonly string[]): Section {
	return (room) => {
		const shown = newest(lines, room - 2 * FRAME_TOKENS, (line) => ({ place: Infinity, text: oneLine(line, 400) }));
		const more = lines.length > shown.length ? ` (${lines.length - shown.length} older ones left out)` : "";
		return shown.length > 0 ? [{ place: Infinity, text: `\n${heading}${more}:` }, ...shown] : [];
	};
}

function quotations(heading: string, calls: readonly Call[]): Section {
	const quote = ({ args, output }: Call): string => asData(`${JSON.stringify(args)}\n${textOf(output)}`);
	return (room) =>
		newest(calls, room, (call) => ({ place: Infinity, text: `\n${heading}, from ${call.label}:\n${quote(call)}` }));
}

/** What the work in hand depends on, most needed first. */
function stateOfWork(
	input: PlanInput,
	calls: readonly Call[],
	files: FileLists,
	isGone: (id: string) => boolean,
): Section[] {
	const { conversation, ledger, protection, tuning } = input;
	const todos = conversation.calls.filter(({ tool, failed }) => /todo/i.test(tool) && !failed);
	const whole = todos.findLastIndex(({ args }) => !ONE_CHANGE.test(String(args.action)));
	const todo = todos.slice(Math.max(0, whole)).filter(({ id }) => isGone(id));
	const answers = calls.filter((call) => protection.isAnswer(call) && !call.failed);
	const toReread = new Map<string, string>();
	for (const call of calls) {
		const reason = protection.keeps(call);
		const isNeeded = call.tool === "skill" || reason === "pinned" || reason === "protected file";
		if (isNeeded) toReread.set(call.signature, callLine(call, conversation.folders, tuning.targetChars));
	}
	const at = (id = "", text = ""): Piece => ({ place: conversation.all.get(id)?.itemIndex ?? 0, text });
	const summaries = ledger.activeCompressions().filter(({ replyId = "", summary }) => summary && isGone(replyId));
	const folds = new Set(calls.flatMap(({ replyId = "" }) => ledger.editOn(replyId, "steps") ?? []));
	return [
		quotations("The todo list", todo),
		quotations("An answer that you were given", answers),
		list("Skills and protected results, to read again before you rely on them", [...toReread.values()]),
		(room) =>
			newest(summaries, room, ({ replyId, topic, summary }) => at(replyId, `Your summary of ${topic}: ${summary}`)),
		(room) => newest([...folds], room, ({ ids, replacement }) => at(ids.at(-1), replacement.summary)),
		list("Files changed", files.modifiedFiles),
		list("Files read", files.readFiles),
	];
}

/** The newest of the model's answers, each cut to the room if it would not fit whole. */
function answersIn(steps: readonly Item[], room: number): Piece[] {
	return newest(steps, room, ({ first: reply }) => {
		const text = stepText(reply.message, []);
		if (textTokens(text) < room - FRAME_TOKENS) return { place: reply.itemIndex, text };
		return {
			place: reply.itemIndex,
			text: `${head(text, Math.floor(room))}… (recall ${messageLabel(reply)} for all of it)`,
		};
	});
}

/** The digest of all before `firstKeptEntryId`. Undefined where the user's words do not fit. */
export function digestCompaction(input: PlanInput, firstKeptEntryId: string): DigestCompaction | undefined {
	const { conversation, counter, tuning, profile } = input;
	const { order, summarised } = input.branch;
	// Where Pi's line lies low in the window, the room below it is what counts.
	const share = (part: number): number =>
		(part * Math.min(profile.window, profile.compaction.above / (1 - tuning.digestShare))) / counter.scale;
	const isGone = (id: string): boolean => (order.get(id) ?? Infinity) < (order.get(firstKeptEntryId) ?? Infinity);
	const gone = conversation.items.filter(({ first }) => isGone(first.id));
	const items = gone.filter(({ first }) => (order.get(first.id) ?? 0) >= (summarised?.firstKept ?? 0));
	const pieces = [{ place: -2, text: opening(input.tools.recall) }, ...usersWords(input, items)];
	if (summarised) pieces.push({ place: -1, text: `Summary of what came before:\n${summarised.entry.summary}\n` });
	if (gone.length === 0 || tokensOf(pieces) > share(tuning.wordsShare)) return undefined;

	const calls = gone.flatMap(callsIn);
	const files = filesIn(conversation, calls);
	const answers = items.filter((item) => isStep(item) && item.results.length === 0);
	const left = (): number => share(tuning.digestShare) - tokensOf(pieces);
	// The last answer is often the plan that is being carried out, so it gets more room than the rest.
	const lastAnswer: Section = (room) => answersIn(answers.slice(-1), room);
	for (const section of [...stateOfWork(input, calls, files, isGone), lastAnswer])
		pieces.push(...section(Math.min(left() / 2, share(tuning.digestShare - tuning.wordsShare))));
	const room = Math.min(left(), share(tuning.recordShare));
	const older = answersIn(answers.slice(0, -1), room / 2);
	const steps = newest(items, room - tokensOf(older), (item) => {
		const lines = callsIn(item).map((call) => callLine(call, conversation.folders, tuning.targetChars));
		return { place: item.first.itemIndex, text: lines.length > 0 ? stepText(item.first.message, lines) : "" };
	});
	const all = [...pieces, ...older, ...steps].sort((a, b) => Number(a.place > b.place) - Number(a.place < b.place));
	const summary = all.map(({ text }) => text.toWellFormed()).join("\n");
	return { summary, firstKeptEntryId, details: { ...files, ...OUR_COMPACTION } };
}
