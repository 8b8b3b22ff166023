// A model that mistakes one of our markers for real content would write it over the user's file.
import { type Args, stringsIn, textOf } from "../base/messages.ts";
import type { Call } from "../conversation/call.ts";
import { commandIn, filesOf, patchedBy } from "../conversation/files.ts";
import type { RenderInput } from "../edits/render.ts";
import { labelFor, markersIn, titleOf } from "../edits/stubs.ts";

const MOST_CHOICES = 20;

/** The text that a call would put into a file, and the text that it quotes from one. */
function textsOf(tool: string, args: Args): { added: string[]; quoted: string[] } {
	if (patchedBy(tool, args).length > 0) {
		const lines = stringsIn(args).flatMap((text) => text.split("\n"));
		const added = lines.flatMap((line) => (line.startsWith("+") ? line.slice(1) : []));
		return { added: [added.join("\n")], quoted: lines.filter((line) => line.startsWith("-")) };
	}
	const quoted: string[] = [];
	const rest = JSON.stringify(args, (key, value: unknown) => {
		if (!/^(?:old|search|find)/i.test(key)) return value;
		quoted.push(...stringsIn(value));
		return undefined;
	});
	return { added: stringsIn(JSON.parse(rest)), quoted };
}

/** Only the exact markers of this session count, so text that merely talks about markers, such as our own, passes. */
function sourcesOfMarkers({ ledger, conversation }: RenderInput, added: string[], quoted: string[]): Call[] {
	const pasted = new Set(added.flatMap(markersIn)).difference(new Set(quoted.flatMap(markersIn)));
	if (pasted.size === 0) return [];
	const sources = conversation.calls.filter(({ id, replyId = "" }) =>
		stringsIn([id, replyId].flatMap((one) => ledger.edits.get(one) ?? []).map(({ replacement }) => replacement))
			.flatMap(markersIn)
			.some((marker) => pasted.has(marker)),
	);
	// The stubs of one compression share a marker, and only the label after it tells them apart.
	const words = new Set(added.flatMap((text) => text.match(/\br\d+\b/g) ?? []));
	const named = sources.filter(({ label }) => words.has(label));
	return named.length > 0 ? named : sources;
}

/** A label was copied if it follows the last line of its result, or ends the new text of the file that it showed. */
function sourcesOfLabels({ conversation }: RenderInput, added: string[], changes: readonly string[]): Call[] {
	return added.flatMap((text) =>
		[...text.matchAll(/^\[r(\d+)\]\r?$/gm)].flatMap(({ 0: label, 1: number, index }) => {
			const call = conversation.calls[Number(number) - 1];
			const output = textOf(call?.output ?? []).trimEnd();
			if (!call || !labelFor(call) || output.includes(label.trim())) return [];
			const before = text.slice(0, index).trimEnd();
			const follows = before.endsWith(output.slice(output.lastIndexOf("\n") + 1));
			const ends = !text.slice(index + label.length).trim() && call.shows.some((path) => changes.includes(path));
			return follows || ends ? call : [];
		}),
	);
}

export function whyBlocked(source: RenderInput, tool: string, args: Args): string | undefined {
	const { isEdit, changes } = filesOf(tool, args, false, source.conversation.folders);
	if (!isEdit && commandIn(args) === undefined) return undefined;
	const { added, quoted } = textsOf(tool, args);
	const sources = new Set([...sourcesOfMarkers(source, added, quoted), ...sourcesOfLabels(source, added, changes)]);
	if (sources.size === 0) return undefined;
	const ways = [...sources].slice(0, MOST_CHOICES).map((call) => `recall {"id":"${call.label}"} for ${titleOf(call)}`);
	return `This call holds a pi-dcp placeholder or label, which is not the real content. Get the original (${ways.join(", ")}) or read the file again, then repeat the call without it.`;
}
