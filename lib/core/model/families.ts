// What a model's name says about its cache and reasoning. Tested against every model in Pi's catalog.

export interface Family {
	/**
	 * A marked cache holds entries only where a request set a breakpoint. A prefix cache reuses any shared beginning,
	 * and a recent one only the whole of a recent request.
	 */
	readonly cache: "marked" | "prefix" | "recent";
	/** Changing earlier text invalidates the reasoning that follows it. */
	readonly bindsReasoning: boolean;
	/** How long the provider says that an entry lives at least. */
	readonly leastLifeMs?: number;
}

const CLAUDE_LINE = /(?<![a-z])(?:fable|mythos|opus|sonnet|haiku)(?![a-z])/;
const OTHER_MAKERS = /qwen|llama|gemma|gemini|mistral|deepseek|kimi|minimax|glm|grok|nova|gpt|distill/;

/** 5.5 gives 505. A name with no version is an alias, and may point at the newest model. */
function versionIn(name: string, pattern: RegExp): number {
	const [, major = "99", minor = "0"] = pattern.exec(name) ?? [];
	return 100 * Number(major) + Number(minor);
}

const claudeVersion = (name: string): number =>
	versionIn(name, /(?:claude|fable|mythos|opus|sonnet|haiku)[-_ ]?v?(\d)(?!\d)(?:[-._](\d{1,2})(?!\d))?/);
const isClaude = (name: string): boolean =>
	(name.includes("claude") || CLAUDE_LINE.test(name)) && !OTHER_MAKERS.test(name);
const isGptFrom = (name: string, version: number): boolean =>
	/gpt-\d(?!\d)/.test(name) && versionIn(name, /gpt-(\d)(?:\.(\d+))?/) >= version;

export const GPT_CACHE = { cache: "recent", leastLifeMs: 1_800_000 } as const;
/** DeepSeek keeps an entry for hours or days. */
const DEEPSEEK_LIFE_MS = 7_200_000;
const FAMILIES: [matches: (name: string) => boolean, family: Family][] = [
	[
		(name) => isClaude(name) && claudeVersion(name) >= (/fable|mythos/.test(name) ? 501 : 505),
		{ cache: "marked", bindsReasoning: true },
	],
	[isClaude, { cache: "marked", bindsReasoning: false }],
	[(name) => isGptFrom(name, 602), { ...GPT_CACHE, bindsReasoning: true }],
	[(name) => isGptFrom(name, 506), { ...GPT_CACHE, bindsReasoning: false }],
	[(name) => name.includes("deepseek"), { cache: "prefix", bindsReasoning: false, leastLifeMs: DEEPSEEK_LIFE_MS }],
	[(name) => OTHER_MAKERS.test(name), { cache: "prefix", bindsReasoning: false }],
];

/** By the first of a model's names that tells. */
export function familyOf(names: readonly (string | undefined)[]): Family | undefined {
	return names.map((name = "") => FAMILIES.find(([matches]) => matches(name.toLowerCase()))?.[1]).find(Boolean);
}
