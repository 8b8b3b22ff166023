import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import type { Compression } from "../edits/decision.ts";
import { editsOf } from "../edits/edit.ts";
import { tokensSavedBy } from "../edits/render.ts";
import { compressionMarker, extentOf, inMarker, labelFor, shortTitleOf, wayBack, whyNotOne } from "../edits/stubs.ts";
import { bestSpan, MOST_LABELS, refusals } from "../pruning/nudge.ts";
import type { PlanInput } from "../pruning/plan-input.ts";

export interface CompressArgs {
	readonly startToolCallId?: string;
	readonly endToolCallId?: string;
	readonly toolCallIds?: readonly string[];
	readonly topic: string;
	readonly summary: string;
}

/** No other arguments would mend these. */
const FORBIDDEN = ["manual_mode", "disabled", "no_ui", "declined"] as const;

export interface Refusal {
	readonly reason:
		| "protected_window_overlap"
		| "endpoint_not_found"
		| "ambiguous_id"
		| "missing_endpoints"
		| "empty_range"
		| "empty_ids"
		| "empty_summary"
		| "no_savings"
		| (typeof FORBIDDEN)[number];
	readonly detail: string;
}

export interface Compressed {
	readonly decision: Compression;
	readonly calls: readonly Call[];
	/** Estimated tokens that leave the view, less the summary. */
	readonly saving: number;
}

type Words = Pick<Compression, "topic" | "summary" | "replyId">;

const TOPIC_CHARS = 60;

export function refuse(reason: Refusal["reason"], detail: string): Refusal {
	return { reason, detail };
}

function resolve({ conversation, quotable }: PlanInput, reference: string): Call | Refusal {
	const all = conversation.find(reference);
	const live = all.filter(({ id }) => conversation.live.has(id));
	const [call, other] = live.length > 0 ? live : all.slice(-1);
	if (call && !other) return call;
	return refuse(
		call ? "ambiguous_id" : "endpoint_not_found",
		whyNotOne(
			reference,
			live.map((one) => quotable.callAsIn(one)),
		),
	);
}

/** The calls that the arguments name. Ends may be reversed, or lie in what Pi has compacted away. */
function select(input: PlanInput, args: CompressArgs): Call[] | Refusal {
	const isRange = input.config.compress.mode === "range";
	const given = isRange ? [args.startToolCallId, args.endToolCallId] : (args.toolCallIds ?? []);
	const references = given.filter((reference): reference is string => Boolean(reference?.trim()));
	if (isRange && references.length < 2)
		return refuse("missing_endpoints", "Give both startToolCallId and endToolCallId.");
	if (references.length === 0) return refuse("empty_ids", "toolCallIds names no result.");
	const named: Call[] = [];
	for (const reference of references) {
		const call = resolve(input, reference);
		if ("reason" in call) return call;
		named.push(call);
	}
	const { calls } = input.conversation;
	const ends = named.map((call) => calls.indexOf(call));
	const chosen = new Set(isRange ? calls.slice(Math.min(...ends), Math.max(...ends) + 1) : named);
	return input.unfoldedCalls.filter((call) => chosen.has(call));
}

function compressionOf(input: PlanInput, calls: readonly Call[], words: Words): Compressed {
	const { branch, ledger, transcript, tools } = input;
	const number = Math.max(0, ...ledger.compressions.keys()) + 1;
	const topic = inMarker(words.topic, TOPIC_CHARS) || "earlier work";
	const stubs = calls.map((call) => {
		const seen = input.quotable.callAsIn(call);
		const what = words.summary ? "" : `${shortTitleOf(seen)}, ${extentOf(call)}; `;
		return { id: call.id, text: `${compressionMarker(number, topic)} ${what}${wayBack(call, tools.recall)}` };
	});
	const decision: Compression = { kind: "compression", number, ...words, topic, stubs };
	return { decision, calls, saving: tokensSavedBy(branch, transcript, editsOf(decision)) - textTokens(words.summary) };
}

function isCompressed({ ledger }: PlanInput, call: Call): boolean {
	return ledger.stubOf(call.id)?.cause === "compression";
}

/** When the user has asked for a compression, the protected window does not hold it back. */
function isTooRecent({ conversation, protection }: PlanInput, call: Call): boolean {
	return conversation.invited ? !protection.seen(call) : protection.inWindow(call);
}

/** Judges a `compress` call. A compression that it returns always makes the view smaller. */
export function compress(input: PlanInput, args: CompressArgs): Compressed | Refusal {
	const { conversation, ledger, protection } = input;
	if (input.power().state === "paused") return refuse("disabled", "pi-dcp is paused.");
	if (!ledger.isActive) return refuse("disabled", "The user has turned pi-dcp off.");
	if (input.isManual() && !conversation.invited)
		return refuse("manual_mode", "The user decides when to compress, with /dcp compress or /dcp manual off.");
	const named = select(input, args);
	if ("reason" in named) return named;
	// A call of compress stays in the request, so a second try need not repeat the summary of a refused one.
	const refused = refusals(input);
	const earlier = args.summary.trim() ? undefined : refused.findLast((call) => String(call.args.summary ?? "").trim());
	const summary = String(earlier?.args.summary ?? args.summary).trim();
	if (!summary) return refuse("empty_summary", "The summary is blank. Write what the results showed.");

	const calls = named.filter((call) => !protection.keeps(call));
	const recent = calls.find((call) => isTooRecent(input, call));
	if (recent) return refuse("protected_window_overlap", `${recent.label} and what follows it are too recent.`);
	if (calls.every((call) => isCompressed(input, call)))
		return refuse("empty_range", "All of that is protected, already compressed, folded or no longer in the context.");
	const replyId = earlier?.replyId ?? conversation.lastReply?.id;
	const compressed = compressionOf(input, calls, { topic: args.topic, summary, ...(replyId && { replyId }) });
	if (compressed.saving > 0) return compressed;
	return refuse("no_savings", "The summary is no shorter than what it would replace. Shorten it or cover more.");
}

function advice(input: PlanInput, { reason }: Refusal): string {
	const { ledger, protection, config, tuning } = input;
	const inARow = refusals(input).length + 1;
	if (inARow >= tuning.mostRefusals) return "Do not call compress again in this turn. Go on with the task.";
	if (FORBIDDEN.some((one) => one === reason)) return "Go on with the task without it.";
	const isOpen = (call: Call): boolean =>
		!isTooRecent(input, call) && !protection.keeps(call) && !ledger.stubOf(call.id) && !ledger.wasCompressed(call.id);
	const largest = input.unfoldedCalls
		.filter((call) => labelFor(call) && isOpen(call))
		.sort((a, b) => b.tokens - a.tokens);
	const labels = (bestSpan(input)?.calls ?? largest.slice(0, 1)).map(({ label }) => label);
	if (labels.length === 0) return "Nothing is old and large enough to compress yet. Go on with the task.";
	const range = { startToolCallId: labels[0], endToolCallId: labels.at(-1) };
	const ids = config.compress.mode === "range" ? range : { toolCallIds: labels.slice(0, MOST_LABELS) };
	const isKept = reason !== "empty_summary" && reason !== "no_savings";
	const reuse = isKept ? "Do not write the summary again: an empty one stands for the one that you gave. " : "";
	return `${reuse}This would work: ${JSON.stringify({ ...ids, topic: "…", summary: isKept ? "" : "…" })}`;
}

export function refusalText(input: PlanInput, refusal: Refusal): string {
	return `Refused (${refusal.reason}): ${refusal.detail} ${advice(input, refusal)}`;
}

/** `/dcp sweep`: the last `count` results, or those since the user last spoke, protected window or not. */
export function sweep(input: PlanInput, count: number | undefined): Compressed | undefined {
	const { seen, keeps } = input.protection;
	const words = { topic: "manual sweep", summary: "" };
	const open = input.unfoldedCalls.filter((call) => seen(call) && !keeps(call) && !isCompressed(input, call));
	const asked = count === undefined ? open.filter(({ turn }) => turn === input.conversation.turn) : open;
	const gaining = asked.filter((call) => compressionOf(input, [call], words).saving > 0);
	const calls = count === undefined ? gaining : gaining.slice(-count);
	return calls.length > 0 ? compressionOf(input, calls, words) : undefined;
}
