import { getCurrentTools } from "@earendil-works/pi-ai";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import type { Session } from "../session/session.ts";
import { allowedTools, compressTool, recallTool } from "./definitions.ts";

/** Our tools as the model last saw them. The config that chose them needs mending, but Pi's session holds them. */
function toolsAsLastSent(session: Session, { ledger, config, prompts }: PlanInput): ToolDefinition[] {
	if (!ledger.isActive) return [];
	const { messages } = session.ctx.sessionManager.buildSessionProjection();
	return getCurrentTools(messages).flatMap(({ name, description, parameters }) => {
		if (name === "recall") return { ...recallTool(session.surroundings), description, parameters };
		if (name !== "compress") return [];
		const mode = JSON.stringify(parameters).includes('"toolCallIds"') ? "message" : "range";
		const tool = compressTool(session.surroundings, {
			config: { ...config, compress: { ...config.compress, mode } },
			prompts,
		});
		return { ...tool, description, parameters };
	});
}

/** Those of our tools that the model is to see. */
function toolsFor(session: Session, input: PlanInput): ToolDefinition[] {
	if (input.unavailable || input.power().state === "off") return [];
	if (input.fileToMend) return toolsAsLastSent(session, input);
	return allowedTools(session.surroundings, input);
}

/** Shows the tools that the config wants, and none while we are off. Call it between runs, so that the request changes once. */
export function syncTools(session: Session): void {
	session.resumeIfMended();
	session.tools.offer(toolsFor(session, session.input()));
}

/** `/tree` leaves this branch, and brings back another's list of tools. */
export function beforeTree(session: Session): void {
	session.catchUp();
	session.tools.remember();
}
