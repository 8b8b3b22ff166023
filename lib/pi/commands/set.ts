import { isDeepStrictEqual } from "node:util";
import { type Resolved, resolveConfig } from "../../core/config/resolve.ts";
import { keysOf, nodeAt, pathOfKey, valueAt } from "../../core/config/schema.ts";
import { requireKey, setInFile } from "../../core/config/set.ts";
import type { Host } from "../../core/pruning/host.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { isAtTooLow } from "../../core/pruning/room.ts";
import { atTooLowLine, settingLines } from "../../ui/config-page.ts";
import { atEffectLine } from "../../ui/notices.ts";
import { tellOfConfig } from "../notify.ts";
import type { Session } from "../session/session.ts";
import { syncTools } from "../tools/offered-tools.ts";
import type { Choice, Command } from "./command.ts";

/** Every key. For a section that is keyed by model: the model in use, and those that it names. */
export function keyChoices({ config, profile }: PlanInput): Choice[] {
	return keysOf().flatMap((key) => {
		const path = key.split(".");
		const { properties, patternProperties, description } = nodeAt(path) ?? {};
		if (properties) return [];
		if (!patternProperties) return { value: key, description };
		const models = new Set([profile.model, ...Object.keys(valueAt(config, path) as object)]);
		return [...models].map((model) => ({ value: `${key}.${model}`, description }));
	});
}

function valueChoices(key: string): Choice[] {
	const node = nodeAt(pathOfKey(key));
	const values = node?.enum ?? node?.anyOf?.[0]?.enum ?? (node?.type === "boolean" ? ["true", "false"] : []);
	return values.map((value) => ({ value }));
}

/** Brings the tools and the footer in line with a config that has just changed, and says why if that pauses pi-dcp. */
export function applyConfig(session: Session): void {
	if (session.ctx.isIdle()) syncTools(session);
	session.showStatus();
	if (session.settings.fileToMend) tellOfConfig(session.ctx, session.settings);
}

function show(session: Session, key: string): string {
	const { description } = requireKey(key);
	const lines = settingLines(session.settings, key);
	return [...(lines.length > 0 ? lines : [`${key} is not set.`]), description ?? ""].join("\n").trim();
}

/** A sentence on what holds in place of a value that was just written, or "" if that holds. */
function overruledLine({ settings }: Resolved, key: string, written: unknown): string {
	const inForce = settings.find((one) => one.key === key);
	if (!inForce || isDeepStrictEqual(inForce.value, written)) return "";
	const verb = Array.isArray(written) ? "is" : "stays";
	return ` Here it ${verb} ${JSON.stringify(inForce.value)}, because of ${inForce.source}.`;
}

function set(session: Session, key: string, typed: string): string {
	const before = session.input();
	const movesLine = ({ config }: Host): boolean =>
		key === "compaction.at" || config.compaction.at !== before.config.compaction.at;
	const { value, was } = session.home.editConfig((file) => {
		const edited = setInFile(file, key, typed);
		const tried: Host = {
			...before,
			config: resolveConfig([{ ...file, text: edited.text }], before.profile.model).config,
		};
		if (isAtTooLow(tried) && movesLine(tried)) throw new Error(`${atTooLowLine(tried)} Nothing was changed.`);
		return { ...edited, was: valueAt(resolveConfig([file]).config, pathOfKey(key)) };
	});
	applyConfig(session);
	const overruled = overruledLine(session.settings, key, value);
	const effect = movesLine(session.input()) ? `\n${atEffectLine(session.input())}` : "";
	const replaced = was === undefined || isDeepStrictEqual(was, value) ? "" : ` It was ${JSON.stringify(was)}.`;
	return `${key} is now ${JSON.stringify(value)} in ${session.home.paths[0]}.${replaced}${overruled}${effect}`;
}

export const setCommand: Command = {
	takes: "<key> [value]",
	summary: "Show a setting, or change it now and for good",
	accepts: /^\S/,
	choices: (input, [key]) => (key === undefined ? keyChoices(input) : valueChoices(key)),
	run(session, line) {
		const [, key = "", typed = ""] = /^(\S[^\s=]*)\s*=?\s*(.*)$/s.exec(line) ?? [];
		return typed ? set(session, key, typed) : show(session, key);
	},
};
