import { basename, dirname, sep } from "node:path";
import { sumOf } from "../base/messages.ts";
import { fileMatcher, nameMatcher } from "../base/patterns.ts";
import type { Call } from "../conversation/call.ts";
import { messagesIn } from "../conversation/conversation.ts";
import { wasCompressed } from "../edits/ledger.ts";
import { NEVER_PRUNED } from "../edits/stubs.ts";
import type { PlanInput } from "../state/plan-input.ts";
import { type BackOff, backOffOf } from "./back-off.ts";

const INSTRUCTION_FILES = /^(?:skill|agents(?:\.override)?|claude)\.md$/i;

/** The only answer to "may this be pruned?". */
export interface Protection {
	/** Why the call is kept however old it is, if it is. */
	readonly keeps: (call: Call) => "protected tool" | "protected file" | "pinned" | undefined;
	/** The step from which the call is outside the protected window. */
	readonly releasedAt: (call: Call) => number;
	/** 1, or the share to which counts of steps shrink because recent steps are too large for the model's window. */
	readonly reach: number;
	readonly backOff: BackOff;
	readonly inWindow: (call: Call) => boolean;
	/** Whether the model has had the result in a request that it answered. Nothing overrides this. */
	readonly seen: (call: Call) => boolean;
}

function reachOf({ branch, config, policy, profile }: PlanInput): number {
	const { maxSteps } = config.turnProtection;
	let room = policy.protectedShare * profile.compaction.above;
	const recent = maxSteps > 0 ? branch.conversation.steps.slice(-maxSteps).reverse() : [];
	const fitting = recent.findIndex((step) => {
		room -= sumOf(messagesIn(step), ({ tokens }) => tokens);
		return room < 0;
	});
	return fitting < 0 ? 1 : Math.max(1, fitting) / maxSteps;
}

export function protectionOf(input: PlanInput): Protection {
	const { branch, config, skillFiles } = input;
	const reach = reachOf(input);
	const { conversation, ledger } = branch;
	const { enabled, turns, maxSteps } = config.turnProtection;
	const isProtectedTool = nameMatcher([...NEVER_PRUNED, ...config.compress.protectedTools]);
	const isProtectedFile = fileMatcher(config.protectedFilePatterns, conversation.place.cwd, conversation.place.home);
	const skillFolders = skillFiles.filter((file) => basename(file) === "SKILL.md").map((file) => dirname(file) + sep);
	const isInstruction = (path: string): boolean =>
		/\.md$/i.test(path) &&
		(INSTRUCTION_FILES.test(basename(path)) ||
			skillFiles.includes(path) ||
			skillFolders.some((folder) => path.startsWith(folder)));
	const releasedAt = ({ step, turn }: Call): number => {
		const byWindow = Math.min(
			conversation.turnStarts[turn + turns] ?? Infinity,
			step + (Math.round(reach * maxSteps) || Infinity),
		);
		return Math.max(step + 1, enabled ? byWindow : 0);
	};
	return {
		keeps(call) {
			if (call.isEdit || isProtectedTool(call.tool)) return "protected tool";
			if ((call.path ? [call.path] : call.shows).some((path) => isInstruction(path) || isProtectedFile(path)))
				return "protected file";
			return ledger.pinned.has(call.id) ? "pinned" : undefined;
		},
		releasedAt,
		reach,
		backOff: backOffOf(input),
		inWindow: (call) => releasedAt(call) > conversation.step,
		seen: (call) => call.step < conversation.step,
	};
}

/** Matches the tools whose output never ages: by default, the answers of a person or a sub-agent. */
export function answerMatcher({ config }: PlanInput): (tool: string) => boolean {
	return nameMatcher(config.strategies.agedOutput.protectedTools);
}

/** What one automatic strategy may touch. It leaves alone what the user brought back with `/dcp decompress`. */
export function openTo(input: PlanInput, protection: Protection, ownTools: readonly string[]): (call: Call) => boolean {
	const isOwnProtected = nameMatcher(ownTools);
	return (call) =>
		!protection.inWindow(call) &&
		!protection.keeps(call) &&
		!isOwnProtected(call.tool) &&
		!wasCompressed(input.branch.ledger, call.id);
}
