import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { type CompressArgs, type Compressed, compress, type Refusal, refusalText } from "../core/actions/compress.ts";
import { counted, printable, short } from "../core/base/text.ts";
import type { Prompts } from "../core/config/prompts.ts";
import type { Config } from "../core/config/schema.ts";
import { scaleOf } from "../core/cost/token-counter.ts";
import type { Host } from "../core/state/plan-input.ts";
import { compressRenderers } from "../ui/renderers.ts";
import { inputFor, recorderFor, type Session } from "./session.ts";

const WORDS = { topic: Type.String({ description: "A few words" }), summary: Type.String() };
const PARAMETERS = {
	range: Type.Object({ startToolCallId: Type.String(), endToolCallId: Type.String(), ...WORDS }),
	message: Type.Object({ toolCallIds: Type.Array(Type.String()), ...WORDS }),
};

export function compressDefinition(
	{ compress: { mode } }: Config,
	prompts: Prompts,
): Pick<ToolDefinition, "name" | "description" | "parameters"> {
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

async function approval(
	ctx: ExtensionContext,
	{ decision, calls }: Compressed,
	signal?: AbortSignal,
): Promise<Refusal | undefined> {
	if (!ctx.hasUI)
		return { reason: "no_ui", detail: "The user must approve each compression, and cannot be asked here." };
	const title = `Compress ${counted(calls.length, "result")}: ${decision.topic}?`;
	const approved = await ctx.ui.confirm(title, printable(decision.summary), { signal });
	return approved ? undefined : { reason: "declined", detail: "The user wants to keep these results." };
}

export function compressTool(session: Session, { config, prompts }: Pick<Host, "config" | "prompts">): ToolDefinition {
	return {
		...compressDefinition(config, prompts),
		...compressRenderers(() => session.home.settingsFor().config.compress.showCompression),
		label: "compress",
		// The summary must stand in the conversation, which it would not if a script made the call.
		exposure: "model-only",
		executionMode: "sequential",
		prepareArguments: (args) => repair(config.compress.mode, args),
		async execute(_id, args, signal, _update, ctx) {
			const input = inputFor(session, ctx);
			const refuse = (refusal: Refusal) => ({
				content: [{ type: "text" as const, text: refusalText(input, refusal) }],
				details: { refused: true, reason: refusal.reason },
			});
			const outcome = compress(input, args as CompressArgs);
			if ("reason" in outcome) return refuse(outcome);
			const objection = input.config.compress.permission === "ask" && (await approval(ctx, outcome, signal));
			if (objection) return refuse(objection);

			const { decision, calls, saving } = outcome;
			recorderFor(session, ctx)(decision);
			const freed = short(saving * scaleOf(input.branch.counter));
			const text = `Compression #${decision.number} replaced ${counted(calls.length, "result")} and freed about ${freed} tokens.`;
			const resolvedToolCallIds = calls.map(({ toolCallId, label }) => toolCallId || label);
			return {
				content: [{ type: "text", text }],
				details: { compressionId: decision.number, topic: decision.topic, resolvedToolCallIds },
			};
		},
	};
}
