import type { AutocompleteProvider } from "@earendil-works/pi-tui";
import type { Session } from "../session/session.ts";

/** Some commands take paths, and `compress` takes free text that may name some. */
const WANTS_OUR_CHOICES = /^\s*\/dcp (?!replay |trial |compress |(?:pin|restore|prune) \S*[./])/;

/** With no menu open, Pi's Tab offers files after any command. After `/dcp` it should offer our subcommands and ids. */
function withTabForDcp(inner: AutocompleteProvider): AutocompleteProvider {
	const isOurs = (lines: string[], line: number): boolean => WANTS_OUR_CHOICES.test(lines[line] ?? "");
	return {
		triggerCharacters: inner.triggerCharacters,
		getSuggestions: (lines, line, column, options) =>
			inner.getSuggestions(lines, line, column, isOurs(lines, line) ? { ...options, force: false } : options),
		applyCompletion: inner.applyCompletion.bind(inner),
		shouldTriggerFileCompletion: (lines, line, column) =>
			isOurs(lines, line) || (inner.shouldTriggerFileCompletion?.(lines, line, column) ?? true),
	};
}

export function completeWithTab({ ctx }: Session): void {
	if (ctx.mode === "tui") ctx.ui.addAutocompleteProvider(withTabForDcp);
}
