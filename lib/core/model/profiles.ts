import { isDeepStrictEqual } from "node:util";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { usageOf } from "../base/tokens.ts";
import { realApi } from "./bound-replies.ts";
import {
	type ModelFacts,
	type ModelProfile,
	nameOfModel,
	type Observed,
	profileOf,
	type Route,
	unlistedModel,
} from "./profile.ts";

type Named = Pick<AssistantMessage, "provider" | "model" | "api" | "responseModel">;

type Learned = Pick<Observed, "window" | "refusedRoles" | "refusedBreakpoints">;

const STALE_THINKING = /thinking.*(?:prefix|bound|binding)|(?:prefix|bound|binding).*thinking/is;
const DROPPED_THINKING = ["thinking_dropped", "reasoning"];
/** In the words of the chat templates, and of Mistral's own checker. */
const ROLES_OUT_OF_TURN = /roles must alternate|unexpected role \W*user\W* after role \W*tool/i;

const BREAKPOINT_FIELD = /cache_?(?:control|point|breakpoint)/i;

function refusesBreakpoints({ errorMessage = "" }: AssistantMessage): boolean {
	return BREAKPOINT_FIELD.test(errorMessage);
}

/** Undefined where the reply wrote nothing, or its provider does not tell for how long. */
function wroteForAnHour(reply: AssistantMessage): boolean | undefined {
	const { cacheWrite } = usageOf(reply);
	const long = reply.usage?.cacheWrite1h;
	return cacheWrite > 0 && long !== undefined ? long > cacheWrite / 2 : undefined;
}

function refusesRoles({ errorMessage = "" }: AssistantMessage): boolean {
	return ROLES_OUT_OF_TURN.test(errorMessage);
}

export function refusesThinking({ errorMessage = "" }: AssistantMessage): boolean {
	return STALE_THINKING.test(errorMessage);
}

/** Whether the request was refused over its thinking, its roles or its cache breakpoints. */
export function isRefusal(reply: AssistantMessage): boolean {
	return refusesThinking(reply) || refusesRoles(reply) || refusesBreakpoints(reply);
}

/** Blocks that the provider dropped because the text before them had changed. It also reports other changes. */
export function reasoningDropped({ diagnostics = [] }: AssistantMessage): number {
	return diagnostics
		.filter(({ type }) => type.endsWith("_input_transformations"))
		.flatMap(({ details }) => (details?.transformations ?? []) as { type?: string; reason?: string }[])
		.filter(({ type, reason = "prefix" }) => DROPPED_THINKING.includes(type ?? "") && /prefix/.test(reason)).length;
}

export interface Catalog {
	readonly find: (provider: string, id: string) => ModelFacts | undefined;
	readonly routeOf: (model: ModelFacts) => Route;
}

/** The profiles of the models in one session. They learn from its replies, in order. */
export class Profiles {
	readonly #catalog: Catalog;
	readonly #known = new Map<string, ModelProfile>();
	readonly #seen = new Map<string, Observed>();
	readonly #learned = new Map<string, Learned>();

	constructor(catalog: Catalog) {
		this.#catalog = catalog;
	}

	/** Whether any model has refused a request over its roles. */
	get hasRefusedRoles(): boolean {
		return [...this.#seen.values(), ...this.#learned.values()].some(({ refusedRoles }) => refusedRoles);
	}

	/** Of the model that gave a reply, or that a request would go to. */
	profileFor({ provider, model: id, api, responseModel: answeredAs }: Named): ModelProfile {
		const name = nameOfModel({ provider, id });
		const key = `${name} ${answeredAs}`;
		const known = this.#known.get(key);
		if (known) return known;
		const { find, routeOf } = this.#catalog;
		const model = find(provider, id) ?? unlistedModel(provider, id, api && realApi(api));
		const answeredBy = answeredAs === undefined ? undefined : find(provider, answeredAs);
		const profile = profileOf(model, routeOf(model), { ...this.#factsOf(name), answeredAs, answeredBy });
		this.#known.set(key, profile);
		return profile;
	}

	#factsOf(name: string): Observed {
		const [seen, learned] = [this.#seen.get(name), this.#learned.get(name)];
		const refusedRoles = seen?.refusedRoles || learned?.refusedRoles;
		const refusedBreakpoints = seen?.refusedBreakpoints || learned?.refusedBreakpoints;
		return { ...seen, window: learned?.window, refusedRoles, refusedBreakpoints };
	}

	/** Takes in what was concluded from a refusal whose words do not tell it. */
	learn(name: string, lesson: Learned): void {
		this.#learned.set(name, { ...this.#learned.get(name), ...lesson });
		this.refresh();
	}

	/** Returns whether the reply has taught something new. */
	observe(reply: AssistantMessage): boolean {
		const name = nameOfModel({ provider: reply.provider, id: reply.model });
		const before = this.#seen.get(name);
		const dropped = reasoningDropped(reply) > 0 ? "dropped" : undefined;
		const seen: Observed = {
			wroteCache: before?.wroteCache || usageOf(reply).cacheWrite > 0,
			longRetention: wroteForAnHour(reply) ?? before?.longRetention,
			reasoning: refusesThinking(reply) ? "refused" : (before?.reasoning ?? dropped),
			refusedRoles: before?.refusedRoles || refusesRoles(reply),
			refusedBreakpoints: before?.refusedBreakpoints || refusesBreakpoints(reply),
		};
		if (isDeepStrictEqual(seen, before)) return false;
		this.#seen.set(name, seen);
		this.refresh();
		return true;
	}

	/** Call it when the routes may have changed. */
	refresh(): void {
		this.#known.clear();
	}
}
