// Our two tools as Pi and the model know them.

import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import type { Config } from "../../core/config/schema.ts";
import type { Host } from "../../core/pruning/host.ts";
import type { CompressArgs } from "../../core/tools/compress.ts";
import { compressRenderers, recallRenderers } from "../../ui/renderers.ts";
import type { Surroundings } from "../session/surroundings.ts";
import type { SentTool } from "./tools.ts";

export const RECALL_DEFINITION = {
	name: "recall",
	description:
		"Get back pruned, compressed or compacted text by id: a label (r12, m5) or a range (r12-r40). offset and limit count lines; pattern is a regex. query searches all of it, or the range.",
	parameters: Type.Object({
		id: Type.Optional(Type.String()),
		offset: Type.Optional(Type.Number()),
		limit: Type.Optional(Type.Number()),
		pattern: Type.Optional(Type.String()),
		query: Type.Optional(Type.String()),
	}),
};

const WORDS = { topic: Type.String({ description: "A few words" }), summary: Type.String() };
const COMPRESS_PARAMETERS = {
	range: Type.Object({ startToolCallId: Type.String(), endToolCallId: Type.String(), ...WORDS }),
	message: Type.Object({ toolCallIds: Type.Array(Type.String()), ...WORDS }),
};

export function compressDefinition({ config, prompts }: Pick<Host, "config" | "prompts">): SentTool {
	const { mode } = config.compress;
	return { name: "compress", description: prompts[`compress-${mode}`], parameters: COMPRESS_PARAMETERS[mode] };
}

const asText = (value: unknown): string =>
	typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);

/** A list as a list, as JSON in a string, or separated by commas. */
const asList = (value: unknown): string[] =>
	(Array.isArray(value) ? value.map(asText) : asText(value).split(/[\s,"'[\]]+/)).filter(Boolean);

/** Runs before Pi's validation, so that what is missing gets our refusal with an example, not a schema error. */
function repair(mode: Config["compress"]["mode"], given: unknown): CompressArgs {
	const args = (given ?? {}) as Record<string, unknown>;
	const words = { topic: asText(args.topic), summary: asText(args.summary) };
	if (mode === "message") return { toolCallIds: asList(args.toolCallIds), ...words };
	return { startToolCallId: asText(args.startToolCallId), endToolCallId: asText(args.endToolCallId), ...words };
}

export function compressTool(surroundings: Surroundings, settings: Pick<Host, "config" | "prompts">): ToolDefinition {
	return {
		...compressDefinition(settings),
		...compressRenderers(() => surroundings.settings().config.compress.showCompression),
		label: "compress",
		// The summary must stand in the conversation, which it would not if a script made the call.
		exposure: "model-only",
		executionMode: "sequential",
		prepareArguments: (args) => repair(settings.config.compress.mode, args),
		execute: surroundings.answers.compress,
	};
}

export function recallTool(surroundings: Surroundings): ToolDefinition {
	return {
		...RECALL_DEFINITION,
		...recallRenderers,
		label: "recall",
		annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
		execute: surroundings.answers.recall,
	};
}

/** Those of our tools that the config lets the model have. */
export function allowedTools(surroundings: Surroundings, settings: Pick<Host, "config" | "prompts">): ToolDefinition[] {
	if (settings.config.compress.permission === "deny") return [recallTool(surroundings)];
	return [compressTool(surroundings, settings), recallTool(surroundings)];
}
