// The exact text that stands in a request for what we took out, or beside what we left in.

import { basename } from "node:path";
import { sumOf } from "../base/messages.ts";
import { counted, oneLine, quoted, short } from "../base/text.ts";
import { type Call, subjectOf, USER_SHELL } from "../conversation/call.ts";

/** Labels are derived on every request, not stored, so this and their wording belong to the entry format. */
const LABEL_FROM_TOKENS = 50;
const MARKER = /\[(?:pruned by pi-dcp:|cut by pi-dcp:|pi-dcp compression #|pi-dcp digest )[^[\]\n]{1,400}\]/g;

export function labelFor({ output, isNeverPruned, label }: Call): string | undefined {
	const tokens = sumOf(output, (part) => (part.type === "text" ? Math.ceil(part.text.length / 4) : LABEL_FROM_TOKENS));
	return tokens >= LABEL_FROM_TOKENS && !isNeverPruned ? `[${label}]` : undefined;
}

/** Text that can stand inside a marker without ending it. */
export function inMarker(text: string, length: number): string {
	return oneLine(text, length).replaceAll("[", "(").replaceAll("]", ")");
}

export function nameOf(call: Call): string {
	return call.tool === USER_SHELL ? "shell" : inMarker(call.tool, 80);
}

/** "read src/a.ts". A script goes by the tools that it called, since most scripts begin alike. */
export function titleOf(call: Call): string {
	const innerTools = [...new Set(call.inner.map(({ tool }) => tool))].join(", ");
	return `${nameOf(call)} ${inMarker(innerTools || subjectOf(call, 48), 48)}`.trim();
}

/** "read a.ts". A stub follows its call, so more would repeat the arguments on every request. */
export function shortTitleOf(call: Call): string {
	return `${nameOf(call)} ${call.path ? inMarker(basename(call.path), 48) : "output"}`;
}

/** "2 images", where the output has any. */
export function imageCountOf({ output }: Call): string | undefined {
	const images = output.filter(({ type }) => type === "image").length;
	return images > 0 ? counted(images, "image") : undefined;
}

export function extentOf(call: Call): string {
	return imageCountOf(call) ?? `${short(call.tokens)} tokens`;
}

export function wayBack({ label }: Call, canRecall: boolean): string {
	return canRecall ? `recall ${label}` : `${label}; run it again if needed`;
}

export function pruneStub(what: string, call: Call, canRecall: boolean): string {
	return `[pruned by pi-dcp: ${what}, ${extentOf(call)}; ${wayBack(call, canRecall)}]`;
}

export function cutMark(characters: number, call: Call, canRecall: boolean): string {
	return `[cut by pi-dcp: ${characters} more characters of a failed call; ${canRecall ? "recall " : ""}${call.label}]`;
}

export function beforeCutMark(text: string): string {
	return text.replace(/\[cut by pi-dcp:[^[\]]*\]$/, "");
}

export function compressionMarker(number: number, topic: string): string {
	return `[pi-dcp compression #${number}: ${topic}]`;
}

/** The markers that a text holds, whoever wrote them. */
export function markersIn(text: string): string[] {
	return text.match(MARKER) ?? [];
}

/** What to tell of a label or id that names none or several of the calls. */
export function whyNotOne(reference: string, calls: readonly Call[]): string {
	if (calls.length === 0) return `No result has the label or id ${quoted(reference)}.`;
	const choices = calls.slice(-20).map((call) => `${call.label} (${titleOf(call)})`);
	return `${quoted(reference)} names several results. Use a label: ${choices.join(", ")}.`;
}
