import type { Branch } from "./branch.ts";
import { stringsIn } from "./messages.ts";
import { markersIn } from "./stubs.ts";

const WRITING_TOOLS = ["write", "edit", "bash", "powershell"];

/**
 * A model that mistakes one of our markers for real content would write it over the user's file. Only the exact
 * markers of this session count, so text that merely talks about markers, such as our own source, passes.
 */
export function whyBlocked({ ledger, history }: Branch, tool: string, input: unknown): string | undefined {
	const pasted = new Set(WRITING_TOOLS.includes(tool) ? stringsIn(input).flatMap(markersIn) : []);
	if (pasted.size === 0) return undefined;
	const source = history.calls.find(({ id }) => {
		const covers = ledger.covers.get(id)?.map(({ stub }) => stub.text);
		return stringsIn([ledger.stubs.get(id)?.text, ledger.inputs.get(id), covers])
			.flatMap(markersIn)
			.some((marker) => pasted.has(marker));
	});
	return (
		source &&
		`This call holds a pi-dcp placeholder, which is not the real content. Get the original with recall {"id":"${source.label}"} or read the file again, then repeat the call.`
	);
}
