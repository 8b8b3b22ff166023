// Keys that are not ours: mistakes, and those of the original's later version and of opencode-dcp.
import { quoted } from "../base/text.ts";
import type { Problem } from "./problem.ts";
import { keysOf } from "./schema.ts";

/** Another pruner's keys that we have under another name. */
const RENAMED: Record<string, string> = {
	supersession: "strategies.staleReads",
	overlapDedup: "strategies.staleReads",
	sizeAgeDecay: "strategies.agedOutput",
	"commands.protectedTools": "compress.protectedTools",
	"tools.settings.protectedTools": "compress.protectedTools",
};
/** Its sections that hold some of those, and some that we lack. */
export const MIXED_SECTIONS = ["commands", "tools", "tools.settings"];
const LACKING =
	/^(?:jev|autoUpdate|supersedeWrites|compress\.protect(?:Tags|UserMessages)|(?:commands|tools|supersession|overlapDedup|sizeAgeDecay)\..*)$/;

const bare = (key: string): string => key.replace(/^strategies\./, "");

export function ourKeyFor(key: string): string | undefined {
	return Object.hasOwn(RENAMED, bare(key)) ? RENAMED[bare(key)] : undefined;
}

function distance(a: string, b: string): number {
	let row = Array.from({ length: b.length + 1 }, (_, column) => column);
	for (const [line, letter] of [...a].entries()) {
		const next = [line + 1];
		for (const [column, other] of [...b].entries()) {
			const swap = (row[column] ?? 0) + Number(letter !== other);
			next.push(Math.min(swap, (row[column + 1] ?? 0) + 1, (next[column] ?? 0) + 1));
		}
		row = next;
	}
	return row.at(-1) ?? 0;
}

/** The real key that a wrong one most likely means: misspelt, cut short, put in the wrong section, or written with dots. */
function nearestKey(wrong: string, keys: readonly string[]): string {
	const leaf = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
	const typed = wrong.slice(-80).toLowerCase();
	const isShortFor = (key: string): boolean =>
		leaf(typed).length > 3 && key.startsWith(typed) && !key.includes(".", typed.length);
	const score = (key: string): number =>
		100 * (isShortFor(key) ? 0 : distance(leaf(typed), leaf(key))) + distance(typed, key);
	return keys.map((key) => ({ key, score: score(key.toLowerCase()) })).sort((a, b) => a.score - b.score)[0]?.key ?? "";
}

export function whyUnknown(key: string, name: string): Pick<Problem, "cause" | "outcome"> {
	if (LACKING.test(bare(key))) {
		return {
			cause: `${quoted(key)} belongs to another pruner, and pi-dcp has no such thing.`,
			outcome: "It is ignored.",
		};
	}
	const hint = name.includes(".") ? ", written as one object inside another" : "";
	return { cause: `unknown key ${quoted(key)}. The nearest is "${nearestKey(key, keysOf())}"${hint}.` };
}
