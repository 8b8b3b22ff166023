import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";

export type SentTool = Pick<ToolDefinition, "name" | "description" | "parameters">;

/** What answers the model's calls. */
export type Answers = Record<"compress" | "recall", ToolDefinition["execute"]>;

export function asSent({ name, description, parameters }: SentTool): string {
	return JSON.stringify({ name, description, parameters });
}

/**
 * Our tools in Pi's list. They are registered when they are first wanted, not at load: only then is the project's config
 * known, and only then can we yield a name that another extension uses, where a clash at load would stop Pi from starting.
 */
export class OwnTools {
	readonly #pi: ExtensionAPI;
	readonly #warn: (text: string) => void;
	/** The definitions as sent, by name. */
	readonly #registered = new Map<string, string>();
	/** The names of the tools to make active again once they are wanted. */
	readonly #toRestore = new Set<string>();

	constructor(pi: ExtensionAPI, warn: (text: string) => void) {
		this.#pi = pi;
		this.#warn = warn;
	}

	has(name: string): boolean {
		return this.#registered.has(name);
	}

	/** The definitions of those that the model can call, by name. */
	active(): Map<string, string> {
		const active = this.#pi.getActiveTools();
		return new Map([...this.#registered].filter(([name]) => active.includes(name)));
	}

	/** The definitions of the active ones as one text, which changes whenever the model is sent other tools of ours. */
	definitions(): string {
		return [...this.active().values()].join("");
	}

	/** Notes which of our tools are active, before we hide them or `/tree` brings back a branch's own list. */
	remember(): void {
		for (const name of this.active().keys()) this.#toRestore.add(name);
	}

	/** Offers the model these and no others of ours, as far as the user's own list of tools allows. */
	offer(wanted: readonly ToolDefinition[]): void {
		for (const tool of wanted) this.#register(tool);
		this.remember();
		const active = this.#pi.getActiveTools();
		const isWanted = (name: string): boolean => !this.has(name) || wanted.some((tool) => tool.name === name);
		const next = [...new Set([...active, ...this.#toRestore])].filter(isWanted);
		for (const name of next) this.#toRestore.delete(name);
		if (next.join() !== active.join()) this.#pi.setActiveTools(next);
	}

	#register(tool: ToolDefinition): void {
		if (this.#registered.get(tool.name) === asSent(tool)) return;
		if (!this.has(tool.name) && this.#pi.getAllTools().some(({ name }) => name === tool.name)) {
			this.#warn(`another extension has a tool named ${tool.name}, so ours is left out.`);
			return;
		}
		this.#pi.registerTool(tool);
		this.#registered.set(tool.name, asSent(tool));
	}
}
