/** The files in `prompts/`, which users can override by name. */
export const PROMPT_NAMES = [
	"compress-range",
	"compress-message",
	"soft-nudge",
	"strong-nudge",
	"hard-nudge",
	"iteration-nudge",
	"summary",
] as const;
export type Prompts = Record<(typeof PROMPT_NAMES)[number], string>;
