import { oneLine } from "../base/text.ts";
import { textTokens } from "../base/tokens.ts";
import type { Call } from "../conversation/call.ts";
import { findCalls, lastReply } from "../conversation/conversation.ts";
import { asReceived } from "../conversation/transcript.ts";
import type { Compression } from "../edits/decision.ts";
import { editsOf } from "../edits/edit.ts";
import { stubOf, wasCompressed } from "../edits/ledger.ts";
import { tokensSavedBy } from "../edits/render.ts";
import { compressionMarker, extentOf, inMarker, labelFor, shortTitleOf, titleOf, wayBack } from "../edits/stubs.ts";
import { refusals } from "../policy/nudge.ts";
import { type Protection, protectionOf } from "../policy/protection.ts";
import { bestSpan } from "../policy/span.ts";
import { isManual, type PlanInput } from "../state/plan-input.ts";

export interface CompressArgs {
	readonly startToolCallId?: string;
	readonly endToolCallId?: string;
	readonly toolCallIds?: readonly string[];
	readonly topic: string;
	readonly summary: string;
}

export interface Refusal {
	readonly reason:
		| "protected_window_overlap"
		| "endpoint_not_found"
		| "ambiguous_id"
		| "missing_endpoints"
		| "empty_range"
		| "empty_ids"
		| "manual_mode"
		| "empty_summary"
		| "no_savings"
		| "disabled"
		| "no_ui"
		| "declined";
	readonly detail: string;
}

export interface Compressed {
	readonly decision: Compression;
	readonly calls: readonly Call[];
	/** Estimated tokens that leave the view, less the summary. */
	readonly saving: number;
}

const TOPIC_CHARS = 60;

function resolve({ branch }: PlanInput, reference: string): Call | Refusal {
	const all = findCalls(branch.conversation, reference);
	const live = all.filter(({ id }) => branch.conversation.live.has(id));
	const [call, other] = live.length > 0 ? live : all.slice(-1);
	const quoted = JSON.stringify(oneLine(reference, 80));
	if (!call) return { reason: "endpoint_not_found", detail: `No result has the label or id ${quoted}.` };
	if (!other) return call;
	const choices = live.slice(-20).map((one) => `${one.label} (${titleOf(one)})`);
	return { reason: "ambiguous_id", detail: `${quoted} names several results. Use a label: ${choices.join(", ")}.` };
}

/** The calls that the arguments name. Ends may be reversed, or lie in what Pi has compacted away. */
function select(input: PlanInput, args: CompressArgs): Call[] | Refusal {
	const isRange = input.config.compress.mode === "range";
	const given = isRange ? [args.startToolCallId, args.endToolCallId] : (args.toolCallIds ?? []);
	const references = given.filter((reference): reference is string => Boolean(reference?.trim()));
	if (isRange && references.length < 2) {
		return { reason: "missing_endpoints", detail: "Give both startToolCallId and endToolCallId." };
	}
	if (references.length === 0) return { reason: "empty_ids", detail: "toolCallIds names no result." };
	const named: Call[] = [];
	for (const reference of references) {
		const call = resolve(input, reference);
		if ("reason" in call) return call;
		named.push(call);
	}
	const { calls } = input.branch.conversation;
	const ends = named.map((call) => calls.indexOf(call));
	const chosen = new Set(isRange ? calls.slice(Math.min(...ends), Math.max(...ends) + 1) : named);
	return input.calls.filter((call) => chosen.has(call));
}

function compressionOf(
	input: PlanInput,
	calls: readonly Call[],
	rawTopic: string,
	summary: string,
	replyId?: string,
): Compressed {
	const { ledger } = input.branch;
	const number = Math.max(0, ...ledger.compressions.keys()) + 1;
	const topic = inMarker(rawTopic, TOPIC_CHARS) || "earlier work";
	const stubs = calls.map((call) => {
		const seen = asReceived(input.transcript, call);
		const what = summary ? "" : `${shortTitleOf(seen)}, ${extentOf(seen)}; `;
		const text = `${compressionMarker(number, topic)} ${what}${wayBack(call, input.tools.recall)}`;
		return { id: call.id, text };
	});
	const decision: Compression = { kind: "compression", number, topic, summary, ...(replyId && { replyId }), stubs };
	const saving = tokensSavedBy(input.branch, input.transcript, editsOf(decision)) - textTokens(summary);
	return { decision, calls, saving };
}

function isCompressed({ branch }: PlanInput, call: Call): boolean {
	return stubOf(branch.ledger, call.id)?.cause === "compression";
}

/** When the user has asked for a compression, the protected window does not hold it back. */
function isTooRecent({ branch }: PlanInput, protection: Protection, call: Call): boolean {
	return branch.conversation.invited ? !protection.seen(call) : protection.inWindow(call);
}

/** Judges a `compress` call. A compression that it returns always makes the view smaller. */
export function compress(input: PlanInput, args: CompressArgs): Compressed | Refusal {
	const { conversation, ledger } = input.branch;
	if (!ledger.setup?.active) return { reason: "disabled", detail: "The user has turned pi-dcp off." };
	if (isManual(input) && !conversation.invited) {
		return {
			reason: "manual_mode",
			detail: "The user decides when to compress, with /dcp compress or /dcp manual off.",
		};
	}
	const named = select(input, args);
	if ("reason" in named) return named;
	// A call of compress stays in the request, so a second try need not repeat the summary of a refused one.
	const written = refusals(input).findLast(
		({ turn, args }) => turn === conversation.turn && String(args.summary ?? "").trim(),
	);
	const earlier = args.summary.trim() ? undefined : written;
	const summary = String(earlier?.args.summary ?? args.summary).trim();
	if (!summary) return { reason: "empty_summary", detail: "The summary is blank. Write what the results showed." };

	const protection = protectionOf(input);
	const calls = named.filter((call) => !protection.keeps(call));
	const recent = calls.find((call) => isTooRecent(input, protection, call));
	if (recent)
		return { reason: "protected_window_overlap", detail: `${recent.label} and what follows it are too recent.` };
	if (calls.every((call) => isCompressed(input, call))) {
		return {
			reason: "empty_range",
			detail: "All of that is protected, already compressed, folded or no longer in the context.",
		};
	}
	const compressed = compressionOf(input, calls, args.topic, summary, earlier?.replyId ?? lastReply(conversation)?.id);
	if (compressed.saving > 0) return compressed;
	return {
		reason: "no_savings",
		detail: "The summary is no shorter than what it would replace. Shorten it or cover more.",
	};
}

function advice(input: PlanInput, protection: Protection, { reason }: Refusal): string {
	const inARow = refusals(input).filter(({ turn }) => turn === input.branch.conversation.turn).length + 1;
	if (inARow >= input.policy.mostRefusals) return "Do not call compress again in this turn. Go on with the task.";
	if (["manual_mode", "disabled", "no_ui", "declined"].includes(reason)) return "Go on with the task without it.";
	const { ledger } = input.branch;
	const isOpen = (call: Call): boolean =>
		!isTooRecent(input, protection, call) &&
		!protection.keeps(call) &&
		!stubOf(ledger, call.id) &&
		!wasCompressed(ledger, call.id);
	const largest = input.calls.filter((call) => labelFor(call) && isOpen(call)).sort((a, b) => b.tokens - a.tokens);
	const labels = (bestSpan(input, protection)?.calls ?? largest.slice(0, 1)).map(({ label }) => label);
	if (labels.length === 0) return "Nothing is old and large enough to compress yet. Go on with the task.";
	const ids =
		input.config.compress.mode === "range"
			? { startToolCallId: labels[0], endToolCallId: labels.at(-1) }
			: { toolCallIds: labels.slice(0, 40) };
	const isKept = reason !== "empty_summary" && reason !== "no_savings";
	const reuse = isKept ? "Do not write the summary again: an empty one stands for the one that you gave. " : "";
	return `${reuse}This would work: ${JSON.stringify({ ...ids, topic: "…", summary: isKept ? "" : "…" })}`;
}

export function refusalText(input: PlanInput, refusal: Refusal): string {
	return `Refused (${refusal.reason}): ${refusal.detail} ${advice(input, protectionOf(input), refusal)}`;
}

/** `/dcp sweep`: the last `count` results, or those since the user last spoke, protected window or not. */
export function sweep(input: PlanInput, count: number | undefined): Compressed | undefined {
	const protection = protectionOf(input);
	const { turn } = input.branch.conversation;
	const open = input.calls.filter(
		(call) => protection.seen(call) && !protection.keeps(call) && !isCompressed(input, call),
	);
	const named = count === undefined ? open.filter((call) => call.turn === turn) : open.slice(-count);
	const calls = named.filter((call) => compressionOf(input, [call], "manual sweep", "").saving > 0);
	return calls.length > 0 ? compressionOf(input, calls, "manual sweep", "") : undefined;
}
