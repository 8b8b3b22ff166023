import type { Call } from "../call.ts";
import type { Prune } from "../decision.ts";
import { type Args, argsTokens, contentTokens, textTokens } from "../messages.ts";
import type { Scene } from "../scene.ts";
import { pruneStub } from "../stubs.ts";
import { asReceived } from "../transcript.ts";

export interface Proposal {
	readonly call: Call;
	readonly prune: Prune;
	/** Estimated tokens that it takes out of every later request. */
	readonly saving: number;
	/** The step from which it could have been made. */
	readonly since: number;
}

/** Proposes prunes among the calls that are `open` to it. It changes nothing. */
export type Strategy = (scene: Scene, open: (call: Call) => boolean) => Proposal[];

/** No stub is shorter, so smaller results are not worth looking at. */
export const STUB_TOKENS = 20;

export function proposeStub(
	scene: Scene,
	call: Call,
	by: "duplicate" | "stale" | "aged",
	since: number,
	describe: (received: Call) => string,
): Proposal {
	const received = asReceived(scene.transcript, call);
	const text = pruneStub(describe(received), received, scene.tools.recall);
	return { call, since, prune: { by, id: call.id, text }, saving: contentTokens(received.output) - textTokens(text) };
}

export function proposeCut(call: Call, since: number, before: Args, args: Args): Proposal {
	return { call, since, prune: { by: "failed", id: call.id, args }, saving: argsTokens(before) - argsTokens(args) };
}
