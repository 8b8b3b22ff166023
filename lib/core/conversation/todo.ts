// The model's todo list. Some tools take the whole list each time, and others one change to it.
import { stringIn, stringsIn } from "../base/messages.ts";
import type { Action } from "./action.ts";
import type { Call } from "./call.ts";

const TODO_TOOL = /todo|checklist|update_?plan|task_?(?:create|update|list)/i;
const WHOLE_LIST = /^(?:|list|clear|reset|write|set|replace)$/;
const IS_DONE = /^(?:done|completed?|cancell?ed|deleted)$/i;
const TITLE_KEYS = ["subject", "content", "step", "text", "title", "task", "description"];
const CHECKBOX = /^[ \t]*(?:[-*]|\d+\.)\s*\[(.?)\]\s*(.+)$/gm;

export interface TodoItem {
	readonly title: string;
	/** Its id and its status, as the tool names them. */
	readonly facts: string[];
	readonly isDone: boolean;
}

function itemOf(given: unknown): TodoItem | [] {
	const item = (given ?? {}) as Record<string, unknown>;
	const title = TITLE_KEYS.map((key) => item[key]).find((value) => typeof value === "string");
	const facts = [
		item.id === undefined ? [] : `#${stringIn(item.id)}`,
		typeof item.status === "string" ? item.status : [],
	].flat();
	const isDone = item.done === true || item.completed === true || IS_DONE.test(stringIn(item.status));
	return title ? { title, facts, isDone } : [];
}

/** The items of a whole list, held in a call's arguments or a result's details as objects or as a checklist. */
export function itemsIn(holder: unknown): TodoItem[] {
	const listed = Object.values(holder ?? {}).flatMap((value) => (Array.isArray(value) ? value.flatMap(itemOf) : []));
	if (listed.length > 0) return listed;
	const boxes = stringsIn(holder).flatMap((text) => [...text.matchAll(CHECKBOX)]);
	return boxes.map(([, box = "", title = ""]) => ({ title, facts: [], isDone: /x/i.test(box) }));
}

/** What a call did to the list, itself or as a script. */
export function todoActionsOf(call: Call): Action[] {
	return [call, ...call.inner].filter(({ tool, failed }) => !failed && TODO_TOOL.test(tool));
}

function holdsWholeList(call: Call): boolean {
	const { tool, args, inner } = call;
	// A script need not print what a listing returned.
	if (inner.length > 0) return todoActionsOf(call).some((action) => itemsIn(action.args).length > 0);
	const action = args.action ?? /create|update$/i.exec(tool)?.[0] ?? "";
	// A status filters a listing, and an id names one item.
	return WHOLE_LIST.test(stringIn(action)) && args.status === undefined && args.id === undefined;
}

export function isTodoCall(call: Call): boolean {
	return todoActionsOf(call).length > 0;
}

/** The calls that make up the list as it stands: the last that holds all of it, and those that followed. */
export function currentTodoCalls(calls: readonly Call[]): Call[] {
	const todos = calls.filter(isTodoCall);
	return todos.slice(Math.max(0, todos.findLastIndex(holdsWholeList)));
}
