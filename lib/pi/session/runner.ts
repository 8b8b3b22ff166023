// Our only patch of Pi. Its extension runner is not handed to extensions, so a wrapper of `emit` notes which runner an
// event came from. The wrapper changes neither an event nor a result, unless a handler of ours has left a last resort.
// A wrapper of `emitContext` only looks.

import { ExtensionRunner, type SessionBeforeCompactResult } from "@earendil-works/pi-coding-agent";
import type { Message } from "../../core/base/messages.ts";

export type CompactionAnswer = SessionBeforeCompactResult | undefined;

interface Notes {
	readonly runners: WeakMap<object, ExtensionRunner>;
	readonly lastResorts: WeakMap<object, () => Promise<CompactionAnswer> | undefined>;
	readonly onlookers: WeakMap<object, (messages: readonly Message[]) => void>;
}

interface Patched extends Pick<ExtensionRunner, "emitContext"> {
	[NOTES]?: Notes;
	emit(event: object): Promise<unknown>;
}

/** The notes live on Pi's class, since `/reload` evaluates this module again and the wrapper stays. */
const NOTES = Symbol.for("pi-dcp.runner-notes");
const prototype: Patched = ExtensionRunner.prototype;

export function watchRunners(): void {
	if (prototype[NOTES]) return;
	const notes: Notes = { runners: new WeakMap(), lastResorts: new WeakMap(), onlookers: new WeakMap() };
	const { emit, emitContext } = prototype;
	prototype[NOTES] = notes;
	prototype.emit = function (this: ExtensionRunner, event: { type?: string }) {
		notes.runners.set(event, this);
		const emitted = emit.call(this, event) as Promise<CompactionAnswer>;
		if (event.type !== "session_before_compact") return emitted;
		return emitted.then(async (result) => {
			if (result?.cancel || result?.compaction) return result;
			return (await notes.lastResorts.get(event)?.()) ?? result;
		});
	};
	prototype.emitContext = async function (this: ExtensionRunner, messages) {
		const passed = await emitContext.call(this, messages);
		notes.onlookers.get(this)?.(passed);
		return passed;
	};
}

/** Shows `look` the messages as the last of all extensions' hooks has left them, which no handler can see. It must not throw. */
export function lookAfterHooks(runner: ExtensionRunner, look: (messages: readonly Message[]) => void): void {
	prototype[NOTES]?.onlookers.set(runner, look);
}

export function runnerOf(event: unknown): ExtensionRunner | undefined {
	return prototype[NOTES]?.runners.get(event as object);
}

/**
 * Pi takes the compaction of the last handler that returns one, and shows no handler the others'. Returning ours would
 * overrule an extension that was loaded earlier. So `answer` is asked only if no handler has any. It must not throw.
 */
export function leaveLastResort(event: object, answer: () => Promise<CompactionAnswer> | undefined): void {
	prototype[NOTES]?.lastResorts.set(event, answer);
}
