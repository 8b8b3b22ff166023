import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { type Content, textPart } from "../../core/base/messages.ts";
import { counted, printable, short } from "../../core/base/text.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Host } from "../../core/pruning/host.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import {
	type CompressArgs,
	type Compressed,
	compress,
	type Refusal,
	refusalText,
	refuse,
} from "../../core/tools/compress.ts";
import { compressRenderers } from "../../ui/renderers.ts";
import type { Session } from "../session/session.ts";
import type { SentTool } from "./tools.ts";

const WORDS = { topic: Type.String({ description: "A few words" }), summary: Type.String() };
const PARAMETERS = {
	range: Type.Object({ startToolCallId: Type.String(), endToolCallId: Type.String(), ...WORDS }),
	message: Type.Object({ toolCallIds: Type.Array(Type.String()), ...WORDS }),
};

export function compressDefinition({ config, prompts }: Pick<Host, "config" | "prompts">): SentTool {
	const { mode } = config.compress;
	return { name: "compress", description: prompts[`compress-${mode}`], parameters: PARAMETERS[mode] };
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

/** Asks the user. Returns nothing if they approve. */
async function objection(ctx: ExtensionContext, { decision, calls }: Compressed): Promise<Refusal | undefined> {
	if (!ctx.hasUI) return refuse("no_ui", "The user must approve each compression, and cannot be asked here.");
	const title = `Compress ${counted(calls.length, "result")}: ${decision.topic}?`;
	const isApproved = await ctx.ui.confirm(title, printable(decision.summary), { signal: ctx.signal });
	return isApproved ? undefined : refuse("declined", "The user wants to keep these results.");
}

function refused(input: PlanInput, refusal: Refusal): { content: Content; details: object } {
	return { content: [textPart(refusalText(input, refusal))], details: { refused: true, reason: refusal.reason } };
}

export function compressTool(session: Session, settings: Pick<Host, "config" | "prompts">): ToolDefinition {
	return {
		...compressDefinition(settings),
		...compressRenderers(() => session.settings.config.compress.showCompression),
		label: "compress",
		// The summary must stand in the conversation, which it would not if a script made the call.
		exposure: "model-only",
		executionMode: "sequential",
		prepareArguments: (args) => repair(settings.config.compress.mode, args),
		async execute(_id, args, _signal, _update, ctx) {
			const input = session.input();
			const outcome = compress(input, args as CompressArgs);
			if ("reason" in outcome) return refused(input, outcome);
			const refusal = input.config.compress.permission === "ask" ? await objection(ctx, outcome) : undefined;
			if (refusal) return refused(input, refusal);

			const { decision, calls, saving } = outcome;
			session.record(decision);
			const freed = short(saving * input.counter.scale);
			const text = `Compression #${decision.number} replaced ${counted(calls.length, "result")} and freed about ${freed} tokens.`;
			const resolvedToolCallIds = calls.map(({ toolCallId, label }) => toolCallId || label);
			const details = { compressionId: decision.number, topic: decision.topic, resolvedToolCallIds };
			return { content: [textPart(text)], details };
		},
	};
}
