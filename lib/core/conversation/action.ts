// What a call did. A script does all that it calls, and an MCP adapter does what the tool that it names does.
import type { NestedToolCalls } from "@earendil-works/pi-ai";
import type { Args } from "../base/messages.ts";
import { type Files, filesOf } from "./files.ts";
import { type Folders, pathIn, resolvePath } from "./paths.ts";

/** One use of a tool, by the model or by another tool. */
export interface Action extends Files {
	readonly tool: string;
	readonly args: Args;
	readonly failed: boolean;
	/** The absolute path that it names. */
	readonly path: string | undefined;
}

/** An action, with those that it stands for. Its files include theirs. */
export interface Actions extends Action {
	/** Empty for a plain call. The model may never have seen these arguments: quote them from `Quotable.callAsIn`. */
	readonly inner: readonly Action[];
	/** Its own tool, and every tool that it went through or reached. */
	readonly tools: readonly string[];
	/** Pi's record of a script has limits. Past them, the script may have done anything. */
	readonly isPartlyRecorded: boolean;
}

function actionOf(folders: Folders, tool: string, args: Args, failed: boolean, output = ""): Action {
	const named = pathIn(args);
	const files = filesOf(tool, args, failed, folders, output);
	return { tool, args, failed, path: named && resolvePath(named, folders), ...files };
}

/** An adapter takes its tool's arguments as an object or as JSON. It refuses anything else, which thus names no file. */
function argsIn(given: unknown): Args {
	try {
		return { ...(typeof given === "string" ? JSON.parse(given) : given) };
	} catch {
		return {};
	}
}

function behindAdapter(folders: Folders, { tool, args, failed }: Action): Action[] {
	if (tool !== "mcp" || typeof args.tool !== "string") return [];
	return [actionOf(folders, args.tool, argsIn(args.args), failed)];
}

export function actionsOf(
	folders: Folders,
	tool: string,
	args: Args,
	failed: boolean,
	record: NestedToolCalls = { calls: [], complete: true },
	output = "",
): Actions {
	const own = actionOf(folders, tool, args, failed, output);
	const nested = record.calls.map((one) => actionOf(folders, one.name, one.arguments ?? {}, one.status !== "ok"));
	const reached = nested.map((one) => behindAdapter(folders, one)[0] ?? one);
	const inner = nested.length > 0 ? reached : behindAdapter(folders, own);
	const all = [own, ...inner];
	return {
		...own,
		shows: [...new Set(all.flatMap(({ shows }) => shows))],
		changes: [...new Set(all.flatMap(({ changes }) => changes))],
		isEdit: all.some(({ isEdit }) => isEdit),
		inner,
		tools: [...new Set([...all, ...nested].map((one) => one.tool))],
		isPartlyRecorded: !record.complete,
	};
}
