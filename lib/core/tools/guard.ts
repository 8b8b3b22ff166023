// A model that mistakes one of our markers for real content would write it over the user's file.
import { type Args, stringsIn, textOf } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { commandIn, filesOf, patchedBy } from "../conversation/files.ts";
import { commandsIn } from "../conversation/shell.ts";
import { labelFor, markersIn, titleOf } from "../edits/stubs.ts";
import type { PlanInput } from "../pruning/plan-input.ts";

type Guarded = Pick<PlanInput, "conversation" | "ledger">;

/** What a call would do to files. */
interface Writing {
	readonly added: readonly string[];
	/** The text that it quotes from a file, so as to replace it. */
	readonly quoted: readonly string[];
	readonly changes: readonly string[];
}

const MOST_CHOICES = 20;
/** So many characters beside a marker tell where it was copied from. */
const CONTEXT = 30;
/** Files in which a name in brackets, alone on its line, opens a section. */
const HAS_SECTIONS = /(?:\.(?:ini|cfg|conf|toml)|hosts|inventory)$/;
const SECTION = /^\[[\w .:-]+\]\r?$/m;

/** A shell line, less the markers that it only searches for or prints. */
function writtenByShell(line: string, changesFiles: boolean): string {
	const commands = commandsIn(line);
	// A program that is not known may write files, as an interpreter or a patcher does.
	if (!changesFiles && commands.every(({ effect }) => effect !== undefined)) return "";
	const sought = commands.flatMap(({ effect, words }) => (effect === "searches" ? words : []));
	return sought.flatMap(markersIn).reduce((rest, marker) => rest.replace(marker, ""), line);
}

function writingOf({ conversation }: Guarded, tool: string, args: Args): Writing | undefined {
	const { isEdit, changes } = filesOf(tool, args, false, conversation.folders);
	const command = commandIn(args);
	if (!isEdit && command === undefined) return undefined;
	if (patchedBy(tool, args).length > 0) {
		const lines = stringsIn(args).flatMap((text) => text.split("\n"));
		const added = lines.flatMap((line) => (line.startsWith("+") ? line.slice(1) : []));
		return { added: [added.join("\n")], quoted: lines.filter((line) => line.startsWith("-")), changes };
	}
	const quoted: string[] = [];
	const rest = JSON.stringify(args, (key, value: unknown) => {
		if (!/^(?:old|search|find)/i.test(key)) return value;
		quoted.push(...stringsIn(value));
		return undefined;
	});
	const written = (text: string): string => (text === command ? writtenByShell(text, changes.length > 0) : text);
	return { added: stringsIn(JSON.parse(rest)).map(written), quoted, changes };
}

/** A marker is real content if the file was seen to hold it, or if it is copied from a result with the text beside it. */
function isContent(input: Guarded, marker: string, text: string, changes: readonly string[]): boolean {
	const at = text.indexOf(marker);
	const end = at + marker.length;
	const sides = [text.slice(Math.max(0, at - CONTEXT), end), text.slice(at, end + CONTEXT)];
	const passages = sides.filter((side) => side.trim() !== marker);
	return input.conversation.calls.some((call) => {
		const isSameFile = [...call.shows, ...call.changes].some((path) => changes.includes(path));
		const written = call.isEdit && !call.failed ? writingOf(input, call.tool, call.args)?.added : undefined;
		const seen = written?.join("\n") ?? textOf(call.output);
		return call.tool !== "recall" && (isSameFile ? [marker] : passages).some((passage) => seen.includes(passage));
	});
}

/** Only the exact markers of this session count, so text that merely talks about markers, such as our own, passes. */
function sourcesOfMarkers(input: Guarded, { added, quoted, changes }: Writing): Call[] {
	const { calls } = input.conversation;
	const markers = added.flatMap((text) => markersIn(text).filter((marker) => !isContent(input, marker, text, changes)));
	const pasted = new Set(markers).difference(new Set(quoted.flatMap(markersIn)));
	if (pasted.size === 0) return [];
	const pastedFrom = (shown: unknown): string[] =>
		stringsIn(shown)
			.flatMap(markersIn)
			.filter((marker) => pasted.has(marker));
	const labelsIn = (texts: readonly string[]) => new Set(texts.flatMap((text) => text.match(/\br\d+\b/g) ?? []));
	// The recall of a range marks what it cut, with the label of the original.
	const cut = labelsIn(pastedFrom(calls.filter(({ tool }) => tool === "recall").map(({ output }) => output)));
	const sources = calls.filter(({ id, replyId = "", label }) => {
		const edits = [id, replyId].flatMap((one) => input.ledger.edits.get(one) ?? []);
		return cut.has(label) || pastedFrom(edits.map(({ replacement }) => replacement)).length > 0;
	});
	// The stubs of one compression share a marker, and only the label after it tells them apart.
	const words = labelsIn(added);
	const named = sources.filter(({ label }) => words.has(label));
	return named.length > 0 ? named : sources;
}

/**
 * A label was copied if it follows the last line of its result, or ends the new text of the file that it showed. Where
 * it could be the name of a section, it must follow that line and have nothing under it.
 */
function sourcesOfLabels({ conversation }: Guarded, { added, changes }: Writing): Call[] {
	return added.flatMap((text) =>
		[...text.matchAll(/^\[r(\d+)\]\r?$/gm)].flatMap(({ 0: label, 1: number, index }) => {
			const call = conversation.calls[Number(number) - 1];
			const output = textOf(call?.output ?? []).trimEnd();
			if (!call || !labelFor(call) || output.includes(label.trim())) return [];
			const before = text.slice(0, index).trimEnd();
			const follows = before.endsWith(output.slice(output.lastIndexOf("\n") + 1));
			const isLast = !text.slice(index + label.length).trim();
			const mayBeSection = SECTION.test(output) || changes.some((path) => HAS_SECTIONS.test(path));
			if (mayBeSection) return follows && isLast ? call : [];
			return follows || (isLast && call.shows.some((path) => changes.includes(path))) ? call : [];
		}),
	);
}

/** The calls whose marker or label this one would put into a file. */
export function pastedBy(input: Guarded, tool: string, args: Args): Call[] {
	const writing = writingOf(input, tool, args);
	return writing ? [...new Set([...sourcesOfMarkers(input, writing), ...sourcesOfLabels(input, writing)])] : [];
}

/** What to tell the model of a call that has pasted from these. Undefined while we are off. */
export function whyBlocked(input: PlanInput, sources: readonly Call[]): string | undefined {
	if (input.power().state === "off") return undefined;
	const ways = sources
		.slice(0, MOST_CHOICES)
		.map((call) => `recall {"id":"${call.label}"} for ${titleOf(input.quotable.callAsIn(call))}`);
	const remedy = input.tools.recall ? `Get the original (${ways.join(", ")}) or read` : "Read";
	return `This call holds a pi-dcp placeholder or label, which is not the real content. ${remedy} the file again, then repeat the call without it.`;
}
