import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { takesPart } from "../core/pruning/setup.ts";
import { compressTool } from "./compress-tool.ts";
import { recallTool } from "./recall-tool.ts";
import type { Session } from "./session.ts";

export type SentTool = Pick<ToolDefinition, "name" | "description" | "parameters">;

export function asSent({ name, description, parameters }: SentTool): string {
	return JSON.stringify({ name, description, parameters });
}

/**
 * Tools are registered when they are first wanted, not at load: only then is the project's config known, and only then
 * can we yield a name that another extension uses, where a clash at load would stop Pi from starting.
 */
function register(session: Session, tool: ToolDefinition): void {
	const { pi, tools } = session;
	if (tools.get(tool.name) === asSent(tool)) return;
	if (!tools.has(tool.name) && pi.getAllTools().some(({ name }) => name === tool.name)) {
		session.warn(`another extension has a tool named ${tool.name}, so ours is left out.`);
	} else {
		pi.registerTool(tool);
		tools.set(tool.name, asSent(tool));
	}
}

/** Notes which of our tools are active, before we hide them or `/tree` brings back a branch's own list. */
export function rememberTools({ pi, tools, toolsToRestore }: Session): void {
	for (const name of pi.getActiveTools()) if (tools.has(name)) toolsToRestore.add(name);
}

/** Shows the tools that the config wants, and none while we are off. Call it between runs, so that the request changes once. */
export function syncTools(session: Session): void {
	const { pi, tools, toolsToRestore } = session;
	const input = session.input();
	const isOff = session.unavailable || !takesPart(input);
	const compress = input.config.compress.permission === "deny" ? [] : [compressTool(session, input)];
	const wanted = isOff ? [] : [...compress, recallTool(session)];
	for (const tool of wanted) register(session, tool);
	const isWanted = (name: string): boolean => !tools.has(name) || wanted.some((tool) => tool.name === name);
	const active = pi.getActiveTools();
	rememberTools(session);
	const next = [...new Set([...active, ...toolsToRestore])].filter(isWanted);
	for (const name of next) toolsToRestore.delete(name);
	if (next.join() !== active.join()) pi.setActiveTools(next);
}
