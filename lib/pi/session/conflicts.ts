// Who else is here: another copy of us, the package that we replace, a parent Pi, or a Pi that is too old.

import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import type { Config } from "../../core/config/schema.ts";

export const OFF_FLAG = "no-dcp";
/** Each copy of pi-dcp emits this event as it loads, and an earlier copy answers. */
const ROLL_CALL = "pi-dcp:roll-call";
/** The variable that holds the pid of the outermost Pi that runs pi-dcp. */
const ROOT_PID = "PI_DCP_ROOT_PID";

/** Why this copy must not register anything, if so. Pi refuses to start when two extensions claim one flag. */
export function whyNotLoad(pi: ExtensionAPI): string | undefined {
	const [major = 0, minor = 0] = String(VERSION).split(".").map(Number);
	if (major < 1 || (major === 1 && minor < 9))
		return `it needs Pi 1.9 or later, and this is ${VERSION}. Update Pi to use it.`;
	const roll = { answered: false };
	pi.events.emit(ROLL_CALL, roll);
	if (roll.answered) return "it is installed twice. The first copy runs; remove the other (see `pi list`).";
	pi.events.on(ROLL_CALL, (later) => Object.assign(later as object, { answered: true }));
	process.env[ROOT_PID] ??= String(process.pid);
	return undefined;
}

/** Pi gives commands of the same name a suffix, as in `dcp:2`. */
export function hasRival(pi: ExtensionAPI): boolean {
	const commands = pi.getCommands().filter(({ source }) => source === "extension");
	return commands.filter(({ name }) => /^dcp(?::\d+)?$/.test(name)).length > 1;
}

/** Why we are off until the next launch or `/reload`, if we are. */
export function whyUnavailable(pi: ExtensionAPI, { experimental }: Config): string | undefined {
	if (pi.getFlag(OFF_FLAG)) return "Pi was started with --no-dcp";
	// A child inherits our variable from a parent that runs pi-dcp, and Pi's own from any parent's shell tool.
	const isChild = process.env[ROOT_PID] !== String(process.pid) || process.env.PI_SESSION_ID !== undefined;
	if (isChild && !experimental.allowSubAgents) return "this is a sub-agent, and allowSubAgents is false";
	return hasRival(pi) ? "another extension also provides /dcp, probably @davecodes/pi-dcp" : undefined;
}
