// Our only patch of Pi: a wrapper of how its extension runner emits an event. Pi takes the compaction of the last handler
// that returns one, and shows no handler the others', so returning ours would overrule an extension that was loaded
// earlier. And nothing else tells when other extensions' handlers run, which must not see a raised usage.

import {
	ExtensionRunner,
	type SessionBeforeCompactEvent,
	type SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { lowerForCompaction } from "../compaction/raised-usage.ts";

export type CompactionAnswer = SessionBeforeCompactResult | undefined;

/** What the wrapper and our handlers tell each other about one event. */
export interface Emission {
	readonly runner: ExtensionRunner;
	/** The compaction comes because we said that it was due. */
	readonly wasRaised: boolean;
	/** Asked for a compaction only if no handler has any. It must not throw. */
	lastResort?: () => Promise<CompactionAnswer> | undefined;
}

type Emit = (event: { type: string }, ...rest: unknown[]) => Promise<unknown>;
type Wrapper = (runner: ExtensionRunner, event: { type: string }, emit: Emit) => Promise<unknown>;

/** The events that Pi emits between our raising the usage and its check for a compaction, and the methods that do. */
const BEFORE_CHECK = ["message_end", "turn_end", "agent_end", "agent_before_settle"];
const METHODS = ["emit", "emitBoundary", "emitMessageEnd"] as const;
type Method = (typeof METHODS)[number];

/** Shared symbols, since `/reload` evaluates this module again while Pi's class and other sessions stay. */
const WRAPPER = Symbol.for("pi-dcp.emit-wrapper");
const EMISSION = Symbol.for("pi-dcp.emission");
const AT_WORK = Symbol.for("pi-dcp.handlers-at-work");

function attach(event: object, emission: Emission): Emission {
	Object.defineProperty(event, EMISSION, { value: emission, configurable: true });
	return emission;
}

async function emitCompaction(runner: ExtensionRunner, event: SessionBeforeCompactEvent, emit: Emit): Promise<unknown> {
	// Before any handler, so that none sees or stores the raised figure.
	const emission = attach(event, { runner, wasRaised: lowerForCompaction(runner.createContext(), event) });
	const result = (await emit(event)) as CompactionAnswer;
	if (result?.cancel || result?.compaction) return result;
	return (await emission.lastResort?.()) ?? result;
}

const wrapper: Wrapper = (runner, event, emit) => {
	if (BEFORE_CHECK.includes(event.type)) {
		Reflect.set(runner, AT_WORK, true);
		return emit(event).finally(() => Reflect.set(runner, AT_WORK, false));
	}
	if (event.type === "session_before_compact") return emitCompaction(runner, event as SessionBeforeCompactEvent, emit);
	if (event.type === "session_start" || event.type === "agent_start") attach(event, { runner, wasRaised: false });
	return emit(event);
};

/** Pi's methods are patched once, and call the wrapper of whichever copy of pi-dcp has loaded last. */
export function wrapEmit(): void {
	const prototype = ExtensionRunner.prototype as unknown as { [WRAPPER]: Wrapper } & Record<Method, Emit>;
	const isPatched = Object.hasOwn(prototype, WRAPPER);
	prototype[WRAPPER] = wrapper;
	if (isPatched) return;
	for (const method of METHODS) {
		const emit = prototype[method];
		prototype[method] = function (this: ExtensionRunner, event, ...rest) {
			return prototype[WRAPPER](this, event, (given) => emit.call(this, given, ...rest));
		};
	}
}

/** Whether extensions' handlers are running, and not Pi's own check. */
export function areHandlersRunning(runner: ExtensionRunner | undefined): boolean {
	return runner !== undefined && Reflect.get(runner, AT_WORK) === true;
}

/** Undefined where the host runs a copy of Pi other than the one that we import. */
export function emissionOf(event: object): Emission | undefined {
	return Reflect.get(event, EMISSION);
}
