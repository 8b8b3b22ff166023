import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { compressTool } from "./compress-tool.ts";
import { recallTool } from "./recall-tool.ts";
import type { Session } from "./session.ts";
import { inputFor, whyOff, whyStillPruned } from "./session.ts";

export function asSent({
	name,
	description,
	parameters,
}: Pick<ToolDefinition, "name" | "description" | "parameters">): string {
	return JSON.stringify({ name, description, parameters });
}

/**
 * Tools are registered when the session starts, not at load: only then is the project's config known, and only then
 * can we yield a name that another extension uses, where a clash at load would stop Pi from starting.
 */
export function registerTools(session: Session, ctx: ExtensionContext): void {
	const { pi, home, tools, unavailable, warn } = session;
	if (unavailable) return;
	const taken = pi.getAllTools().map(({ name }) => name);
	const wanted = home.config.compress.permission === "deny" ? [recallTool] : [compressTool, recallTool];
	for (const tool of wanted.map((create) => create(session))) {
		if (taken.includes(tool.name)) {
			warn(ctx, `another extension has a tool named ${tool.name}, so ours is left out.`);
		} else {
			pi.registerTool(tool);
			tools.set(tool.name, asSent(tool));
		}
	}
}

/** Notes which of our tools are active, before we hide them or `/tree` brings back a branch's own list. */
export function rememberTools({ pi, tools, toolsToRestore }: Session): void {
	for (const name of pi.getActiveTools()) if (tools.has(name)) toolsToRestore.add(name);
}

/** Our tools are hidden while we are off. Call it between runs, so that the request changes once, with our text. */
export function syncTools(session: Session, ctx: ExtensionContext): void {
	const { pi, tools, toolsToRestore } = session;
	const active = pi.getActiveTools();
	const input = inputFor(session, ctx);
	if (whyOff(session, input) && !whyStillPruned(input)) {
		rememberTools(session);
		if (active.some((name) => tools.has(name))) pi.setActiveTools(active.filter((name) => !tools.has(name)));
	} else {
		const missing = [...toolsToRestore].filter((name) => !active.includes(name));
		if (missing.length > 0) pi.setActiveTools([...active, ...missing]);
		toolsToRestore.clear();
	}
}
