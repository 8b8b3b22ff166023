import { basename, dirname, sep } from "node:path";
import type { Call } from "./call.ts";
import { fileMatcher, nameMatcher } from "./patterns.ts";
import type { Scene } from "./scene.ts";
import { NEVER_PRUNED } from "./stubs.ts";

const INSTRUCTION_FILES = /^(?:skill|agents(?:\.override)?|claude)\.md$/i;

/** The only answer to "may this be pruned?". */
export interface Protection {
	/** Why the call is kept however old it is, if it is. */
	readonly keeps: (call: Call) => "protected tool" | "protected file" | "pinned" | undefined;
	/** The step from which the call is outside the protected window. */
	readonly releasedAt: (call: Call) => number;
	readonly inWindow: (call: Call) => boolean;
	/** Whether the model has had the result in a request that it answered. Nothing overrides this. */
	readonly seen: (call: Call) => boolean;
}

export function protectionOf({ branch, config, skillFiles }: Scene): Protection {
	const { history, ledger } = branch;
	const { enabled, turns, maxSteps } = config.turnProtection;
	const isProtectedTool = nameMatcher([...NEVER_PRUNED, ...config.compress.protectedTools]);
	const isProtectedFile = fileMatcher(config.protectedFilePatterns, history.place.cwd, history.place.home);
	const skillFolders = skillFiles.filter((file) => basename(file) === "SKILL.md").map((file) => dirname(file) + sep);
	const isInstruction = (path: string): boolean =>
		/\.md$/i.test(path) &&
		(INSTRUCTION_FILES.test(basename(path)) ||
			skillFiles.includes(path) ||
			skillFolders.some((folder) => path.startsWith(folder)));
	const releasedAt = ({ step, turn }: Call): number => {
		const byWindow = Math.min(history.turnStarts[turn + turns] ?? Infinity, step + (maxSteps || Infinity));
		return Math.max(step + 1, enabled ? byWindow : 0);
	};
	return {
		keeps(call) {
			if (isProtectedTool(call.tool)) return "protected tool";
			if (call.path && (isInstruction(call.path) || isProtectedFile(call.path))) return "protected file";
			return ledger.pinned.has(call.id) ? "pinned" : undefined;
		},
		releasedAt,
		inWindow: (call) => releasedAt(call) > history.step,
		seen: (call) => call.step < history.step,
	};
}

/** Matches the tools whose output never ages: by default, the answers of a person or a sub-agent. */
export function answerMatcher({ config }: Scene): (tool: string) => boolean {
	return nameMatcher(config.strategies.agedOutput.protectedTools);
}

/** What one automatic strategy may touch. It leaves alone what the user brought back with `/dcp decompress`. */
export function openTo(scene: Scene, protection: Protection, ownTools: readonly string[]): (call: Call) => boolean {
	const { covers, undone } = scene.branch.ledger;
	const isOwnProtected = nameMatcher(ownTools);
	return (call) =>
		!protection.inWindow(call) &&
		!protection.keeps(call) &&
		!isOwnProtected(call.tool) &&
		!covers.get(call.id)?.every(({ number }) => undone.has(number));
}
