// What a project's file may change. It comes with a cloned repository, so it adds to the user's protections and
// lifts none.

import { isDeepStrictEqual } from "node:util";

/** Whether a project may put `wanted` in place of the user's value. */
type Rule = (wanted: unknown, users: unknown) => boolean;

const anyValue: Rule = () => true;
const onlyOff: Rule = (wanted) => wanted === false;
const onlyOn: Rule = (wanted) => wanted === true;
const onlyMore: Rule = (wanted, users) => Number(wanted) > Number(users);

function onlyLaterIn(...order: string[]): Rule {
	return (wanted, users) => order.indexOf(String(wanted)) > order.indexOf(String(users));
}

/**
 * A key that is not here, and is no list, is the user's alone. That holds for `summaries.model`, which gets the
 * conversation, and for `compaction.at`, since a compaction takes protected results too and can be paid for.
 */
const RULES: Record<string, Rule> = {
	enabled: onlyOff,
	// A preset also sets the protected window.
	preset: onlyLaterIn("aggressive", "balanced", "cautious"),
	// Each key in a model's entry is judged on its own.
	models: anyValue,
	debug: anyValue,
	pruneNotification: (wanted, users) => users === "minimal" && wanted === "detailed",
	pruneNotificationType: anyValue,
	headlessSummary: onlyOn,
	"experimental.customPrompts": onlyOn,
	"experimental.allowSubAgents": onlyOff,
	"manualMode.enabled": onlyOn,
	"manualMode.automaticStrategies": onlyOff,
	"turnProtection.enabled": onlyOn,
	"turnProtection.turns": onlyMore,
	// 0 is no cap.
	"turnProtection.maxSteps": (wanted, users) => onlyMore(wanted || Infinity, users || Infinity),
	"timing.mode": onlyLaterIn("immediate", "auto"),
	"compaction.mode": onlyLaterIn("digest", "pi"),
	"compress.mode": anyValue,
	"compress.permission": onlyLaterIn("allow", "ask", "deny"),
	"compress.showCompression": onlyOn,
	"compress.summaryBuffer": anyValue,
	"compress.minContextLimit": anyValue,
	"compress.maxContextLimit": anyValue,
	"compress.modelMinLimits": anyValue,
	"compress.modelMaxLimits": anyValue,
	"compress.nudgeEveryTurns": anyValue,
	"compress.nudgeFrequency": anyValue,
	// 0 is off.
	"compress.iterationNudgeThreshold": (_wanted, users) => users !== 0,
	"compress.nudgeForce": anyValue,
	"strategies.deduplication.enabled": onlyOff,
	"strategies.purgeErrors.enabled": onlyOff,
	"strategies.purgeErrors.turns": anyValue,
	"strategies.staleReads.enabled": onlyOff,
	"strategies.agedOutput.enabled": onlyOff,
	"strategies.agedOutput.steps": anyValue,
	"strategies.agedOutput.minTokens": anyValue,
	"strategies.foldSteps.enabled": onlyOff,
};

/** Every list in the config names things to leave alone, and a project's is added to the user's. */
export function projectMaySet(path: readonly string[], wanted: unknown, users: unknown): boolean {
	if (Array.isArray(wanted) || isDeepStrictEqual(wanted, users)) return true;
	// A key that names a model has the rule of its section.
	const rule = RULES[path.join(".")] ?? RULES[path.slice(0, -1).join(".")];
	return rule?.(wanted, users) ?? false;
}
