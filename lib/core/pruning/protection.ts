import { basename, dirname, sep } from "node:path";
import type { Branch } from "../branch.ts";
import { type Call, NEVER_PRUNED, pathsOf, showsAny, usesAny } from "../conversation/call.ts";
import type { Conversation } from "../conversation/conversation.ts";
import { tokensIn } from "../conversation/item.ts";
import { currentTodoCalls, isTodoCall } from "../conversation/todo.ts";
import { type BackOff, backOffOf } from "./back-off.ts";
import type { Host } from "./host.ts";

const INSTRUCTION_FILES = /^(?:skill|agents(?:\.override)?|claude)\.md$/i;

/** The only answer to "may this be pruned?". */
export interface Protection {
	/** Why the call is kept however old it is, if it is. */
	readonly keeps: (
		call: Call,
	) => "protected tool" | "protected file" | "pinned" | "todo list" | "partly recorded script" | undefined;
	/** The step from which the call is outside the protected window. */
	readonly releasedAt: (call: Call) => number;
	/** How many steps output is kept. It grows while the model keeps recalling or re-reading, and then falls back. */
	readonly patience: number;
	readonly backOff: BackOff;
	readonly inWindow: (call: Call) => boolean;
	/** Whether the model has had the result in a request that it answered. Nothing overrides this. */
	readonly seen: (call: Call) => boolean;
	/** Matches the calls whose output never ages: by default, the answers of a person or a sub-agent. */
	readonly isAnswer: (call: Call) => boolean;
	/** What a strategy with protected tools of its own may touch. Not what the user has decompressed. */
	readonly openTo: (ownTools: readonly string[]) => (call: Call) => boolean;
}

/** 1, or the share to which counts of steps shrink because recent steps are too large for the model's window. */
function reachOf({ conversation }: Branch, { config, tuning, profile }: Host): number {
	const { maxSteps } = config.turnProtection;
	let room = tuning.protectedShare * profile.compaction.above;
	const recent = maxSteps > 0 ? conversation.steps.slice(-maxSteps).reverse() : [];
	for (const [fitting, step] of recent.entries()) {
		room -= tokensIn(step);
		if (room < 0) return Math.max(1, fitting) / maxSteps;
	}
	return 1;
}

/** Matches the calls in Pi's context that make up the todo list. It looks at them all only once it meets one. */
function todoListIn({ live }: Conversation): (call: Call) => boolean {
	let list: Set<Call> | undefined;
	return (call) => {
		if (!isTodoCall(call)) return false;
		list ??= new Set(currentTodoCalls([...live.values()].flatMap((stored) => stored.call ?? [])));
		return list.has(call);
	};
}

export function protectionOf(branch: Branch, host: Host): Protection {
	const { conversation, ledger } = branch;
	const { config, tuning, skillFiles } = host;
	const reach = reachOf(branch, host);
	const backOff = backOffOf(branch, tuning);
	const { enabled, turns, maxSteps } = config.turnProtection;
	const { agedOutput } = config.strategies;
	const usesProtectedTool = usesAny([...NEVER_PRUNED, ...config.compress.protectedTools]);
	const showsProtectedFile = showsAny(conversation.folders, config.protectedFilePatterns);
	const isInTodoList = todoListIn(conversation);
	const skillFolders = skillFiles.filter((file) => basename(file) === "SKILL.md").map((file) => dirname(file) + sep);
	const isInstruction = (path: string): boolean =>
		/\.md$/i.test(path) &&
		(INSTRUCTION_FILES.test(basename(path)) ||
			skillFiles.includes(path) ||
			skillFolders.some((folder) => path.startsWith(folder)));
	const releasedAt = ({ step, turn }: Call): number => {
		if (!enabled) return step + 1;
		const byTurns = conversation.turnStarts[turn + turns] ?? Infinity;
		const bySteps = step + (Math.round(reach * maxSteps) || Infinity);
		return Math.max(step + 1, Math.min(byTurns, bySteps));
	};
	const inWindow = (call: Call): boolean => releasedAt(call) > conversation.step;
	const keeps: Protection["keeps"] = (call) => {
		if (call.isEdit || usesProtectedTool(call)) return "protected tool";
		if (showsProtectedFile(call) || pathsOf(call, conversation.folders).some(isInstruction)) return "protected file";
		if (ledger.pinned.has(call.id)) return "pinned";
		if (isInTodoList(call)) return "todo list";
		return call.isPartlyRecorded ? "partly recorded script" : undefined;
	};
	return {
		keeps,
		releasedAt,
		patience: Math.ceil(reach * agedOutput.steps) * (1 + Math.floor(backOff.lately / tuning.tooManyRefetches)),
		backOff,
		inWindow,
		seen: (call) => call.step < conversation.step,
		isAnswer: usesAny(agedOutput.protectedTools),
		openTo(ownTools) {
			const isOwn = usesAny(ownTools);
			return (call) => !inWindow(call) && !keeps(call) && !isOwn(call) && !ledger.wasCompressed(call.id);
		},
	};
}
