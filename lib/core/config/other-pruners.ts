// Keys of the original's later version and of opencode-dcp, whose files people bring along.

/** Those that we have under another name. */
const RENAMED: Record<string, string> = {
	supersession: "strategies.staleReads",
	overlapDedup: "strategies.staleReads",
	sizeAgeDecay: "strategies.agedOutput",
	"commands.protectedTools": "compress.protectedTools",
	"tools.settings.protectedTools": "compress.protectedTools",
};
/** Sections that hold some of each kind. */
const MIXED = ["commands", "tools", "tools.settings"];
const LACKING =
	/^(?:jev|autoUpdate|supersedeWrites|compress\.protect(?:Tags|UserMessages)|(?:commands|tools|supersession|overlapDedup|sizeAgeDecay)\..*)$/;

const bare = (key: string): string => key.replace(/^strategies\./, "");

export function ourKeyFor(key: string): string | undefined {
	return Object.hasOwn(RENAMED, bare(key)) ? RENAMED[bare(key)] : undefined;
}

export function isMixedSection(key: string): boolean {
	return MIXED.includes(key);
}

export function hasNoCounterpart(key: string): boolean {
	return LACKING.test(bare(key));
}
