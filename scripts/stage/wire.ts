/** One piece of a request, whatever the wire format. */
export interface Block {
	readonly kind: "tool" | "system" | "user" | "assistant" | "thinking" | "call" | "result";
	/** For a call, its arguments as JSON. An image stands as `<image>`. */
	readonly text: string;
	readonly id?: string;
	readonly name?: string;
	readonly signature?: string;
	/** The request asks for a cache entry that ends here. */
	readonly marked?: boolean;
	/** It asks for that entry to live an hour. */
	readonly long?: boolean;
}

/** One piece of a reply. */
export type Part =
	| { readonly kind: "assistant"; readonly text: string }
	| { readonly kind: "thinking"; readonly text: string; readonly signature?: string }
	| { readonly kind: "call"; readonly name: string; readonly args: object; readonly id?: string };

export interface Usage {
	readonly input: number;
	readonly cacheRead: number;
	readonly cacheWrite: number;
	readonly output: number;
}

export interface Wire<Payload = never> {
	readonly api: string;
	readonly cache: "marked" | "prefix";
	/** How long an entry lives, where that is not five minutes. */
	readonly lifeMinutes?: number;
	read(payload: Payload): Block[];
	/** The most tokens that the request allows its reply. */
	mostTokens(payload: Payload): number | undefined;
	/** The reply, as server-sent events. `isCut` says that it has reached that limit. */
	write(parts: readonly Part[], usage: Usage, isCut: boolean, isLong: boolean): Record<string, unknown>[];
}

export const call = (name: string, args: object, id?: string): Part => ({ kind: "call", name, args, id });
export const read = (path: string, range: object = {}): Part => call("read", { path, ...range });
export const bash = (command: string): Part => call("bash", { command });
export const say = (text: string): Part => ({ kind: "assistant", text });
