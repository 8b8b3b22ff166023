// Our only patch of Pi. Its extension runner is not handed to extensions, so a wrapper of `emit` notes which runner an
// event came from. The wrapper changes neither an event nor a result, unless a handler of ours has left a last resort.

import { ExtensionRunner, type SessionBeforeCompactResult } from "@earendil-works/pi-coding-agent";

export type CompactionAnswer = SessionBeforeCompactResult | undefined;

interface Notes {
	readonly runners: WeakMap<object, ExtensionRunner>;
	readonly lastResorts: WeakMap<object, () => Promise<CompactionAnswer> | undefined>;
}

/** The notes live on Pi's class, since `/reload` evaluates this module again and the wrapper stays. */
const NOTES = Symbol.for("pi-dcp.runner-notes");
const prototype: { [NOTES]?: Notes; emit(event: object): Promise<unknown> } = ExtensionRunner.prototype;

export function watchRunners(): void {
	if (prototype[NOTES]) return;
	const notes: Notes = { runners: new WeakMap(), lastResorts: new WeakMap() };
	const { emit } = prototype;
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
