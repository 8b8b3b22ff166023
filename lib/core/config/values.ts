// Single config values, read as they were meant.
import type { TSchema } from "typebox";
import { Value } from "typebox/value";
import type { Node } from "./schema.ts";

const MULTIPLIERS: Record<string, number> = { k: 1e3, m: 1e6 };
const BOOLEANS = new Map([
	["true", true],
	["false", false],
]);

/** "3", "30k", "1.5M" and "30,000". "30.000" is left as it is, since it means different things to different people. */
function numberIn(text: string): number | string {
	const [, amount, unit = ""] = /^(\d+(?:\.\d{1,2})?) ?([km])$/.exec(text) ?? [];
	if (amount) return Math.round(Number(amount) * (MULTIPLIERS[unit] ?? 1));
	return /^(?:\d+|\d{1,3}(?:[,_\s]\d{3})+)$/.test(text) ? Number(text.replace(/\D/g, "")) : text;
}

/** One string stands for a list with commas. Those within the braces of a glob part nothing. */
function listIn(value: unknown): string[] | undefined {
	const items = typeof value === "string" ? (value.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []) : value;
	if (!Array.isArray(items)) return undefined;
	// JSON reads the Windows path "docs\notes.md" as holding a line break, and such a pattern would match nothing.
	const isValid = items.every((item) => typeof item === "string" && !/\p{Cc}/u.test(item));
	return isValid ? items.map((item) => item.trim()).filter((item) => item !== "") : undefined;
}

function asMeant(node: Node, value: unknown): unknown {
	if (node.type === "array") return listIn(value);
	if (typeof value !== "string") return value;
	if (node.type === "string" && !node.enum) return value.trim();
	const text = value.trim().toLowerCase();
	if (node.type === "boolean") return BOOLEANS.get(text);
	return node.enum ? text : numberIn(text.replace(/\s+%$/, "%"));
}

/** The value for this key, or undefined if it is not allowed. A section has no value of its own. */
export function readValue(node: Node, value: unknown): unknown {
	if (node.type === "object") return undefined;
	const meant = asMeant(node, value);
	return Value.Check(node as TSchema, meant) ? meant : undefined;
}

export function allowedBy(node: Node): string {
	if (node.enum) return `one of ${node.enum.map((choice) => `"${choice}"`).join(", ")}`;
	if (node.anyOf?.[0]?.enum) return `${allowedBy(node.anyOf[0])}, or an object of keys`;
	if (node.type === "string") return 'a model as "provider/id", "current", or "" for none';
	const least = node.anyOf?.[0]?.minimum;
	if (least) return `${least} tokens or more, which leaves room to work in, or a share of the window such as "60%"`;
	if (node.anyOf) return 'a whole number of tokens, such as 30000, or a share of the window from "1%" to "100%"';
	if (node.type === "boolean") return "true or false";
	if (node.type === "integer") return "a whole number, 0 or more";
	return node.type === "array" ? "a list of strings, with each backslash doubled" : "an object";
}
