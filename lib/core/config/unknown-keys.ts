// Keys that are not ours: mistakes, and those of the original's later version and of opencode-dcp.
import { quoted } from "../base/text.ts";
import type { Problem } from "./problem.ts";
import { isProtecting, keysOf, nodeAt } from "./schema.ts";

/** Another pruner's keys that we have under another name. */
const RENAMED: Record<string, string> = {
	supersession: "strategies.staleReads",
	overlapDedup: "strategies.staleReads",
	sizeAgeDecay: "strategies.agedOutput",
	"commands.protectedTools": "compress.protectedTools",
	"tools.settings.protectedTools": "compress.protectedTools",
};
/** Its keys for which we have nothing. */
const LACKING =
	/^(?:jev|autoUpdate|supersedeWrites|compress\.protect(?:Tags|UserMessages)|(?:commands|tools|supersession|overlapDedup|sizeAgeDecay)\..*)$/;
/** A name that differs from a real one in at most this share of its letters is taken for a slip of the pen. */
const MISSPELT_SHARE = 1 / 3;

const bare = (key: string): string => key.replace(/^strategies\./, "");

/** Where another pruner's key goes, if we have the same thing. */
export function ourPathFor(key: string): string[] | undefined {
	return Object.hasOwn(RENAMED, bare(key)) ? RENAMED[bare(key)]?.split(".") : undefined;
}

/** Whether another pruner's key is one that we have, or is a section that holds one. */
export function leadsToOurKey(key: string): boolean {
	return Object.keys(RENAMED).some((theirs) => `${theirs}.`.startsWith(`${bare(key)}.`));
}

/** How many letters must be added, dropped or changed to turn one text into the other. */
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

const leafOf = (key: string): string => key.slice(key.lastIndexOf(".") + 1);

/** The real key that a wrong one most likely means: misspelt, cut short, or put in the wrong section. */
function nearestKey(wrong: string): { key: string; isClose: boolean } {
	const typed = wrong.slice(-80).toLowerCase();
	const leaf = leafOf(typed);
	const candidates = keysOf().map((key) => {
		const real = key.toLowerCase();
		const isCutShort = leaf.length > 3 && real.startsWith(typed) && !real.includes(".", typed.length);
		return { key, leafEdits: isCutShort ? 0 : distance(leaf, leafOf(real)), edits: distance(typed, real) };
	});
	candidates.sort((a, b) => a.leafEdits - b.leafEdits || a.edits - b.edits);
	const { key = "", leafEdits = Infinity } = candidates[0] ?? {};
	return { key, isClose: leafEdits <= MISSPELT_SHARE * leaf.length };
}

/** Where a model's name ends is not known, so its keys cannot follow it with dots. */
export function whyNotAModel([section, model]: readonly string[]): string | undefined {
	const key = section === "models" ? keysOf().find((name) => model?.endsWith(`.${name}`)) : undefined;
	return key && `A model takes a preset, or its keys as one object, such as {"${key}": …}.`;
}

/** An unknown section could hold any key, so it pauses. */
export function whyUnknown(key: string, isSection = false): Pick<Problem, "cause" | "outcome" | "pauses"> {
	if (LACKING.test(bare(key))) {
		return {
			cause: `${quoted(key)} belongs to another pruner, and pi-dcp has no such thing.`,
			outcome: "It is ignored.",
		};
	}
	const nearest = nearestKey(key);
	const meansProtectingKey = nearest.isClose && isProtecting(nodeAt(nearest.key.split(".")));
	const advice = nearest.isClose ? `The nearest is "${nearest.key}".` : "/dcp config lists the keys.";
	return {
		cause: `unknown key ${quoted(key)}. ${advice}`,
		pauses: isSection || meansProtectingKey,
	};
}
