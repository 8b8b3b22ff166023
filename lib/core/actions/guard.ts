import { stringsIn } from "../base/messages.ts";
import { markersIn, titleOf } from "../edits/stubs.ts";
import type { Branch } from "../state/branch.ts";

const WRITING_TOOLS = ["write", "edit", "bash", "powershell"];
const MOST_CHOICES = 20;

/**
 * A model that mistakes one of our markers for real content would write it over the user's file. Only the exact
 * markers of this session count, so text that merely talks about markers, such as our own source, passes.
 */
export function whyBlocked({ ledger, conversation }: Branch, tool: string, input: unknown): string | undefined {
	const texts = WRITING_TOOLS.includes(tool) ? stringsIn(input) : [];
	const pasted = new Set(texts.flatMap(markersIn));
	if (pasted.size === 0) return undefined;
	const sources = conversation.calls.filter(({ id }) =>
		stringsIn(ledger.edits.get(id)?.map(({ replacement }) => replacement))
			.flatMap(markersIn)
			.some((marker) => pasted.has(marker)),
	);
	if (sources.length === 0) return undefined;
	// The stubs of one compression share a marker, and only the label after it tells them apart.
	const words = new Set(texts.flatMap((text) => text.match(/\br\d+\b/g) ?? []));
	const named = sources.filter(({ label }) => words.has(label));
	const choices = (named.length > 0 ? named : sources).slice(0, MOST_CHOICES);
	const ways = choices.map((call) => `recall {"id":"${call.label}"} for ${titleOf(call)}`).join(", ");
	return `This call holds a pi-dcp placeholder, which is not the real content. Get the original (${ways}) or read the file again, then repeat the call.`;
}
