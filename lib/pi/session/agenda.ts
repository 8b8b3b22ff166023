import type {
	AgentBeforeSettleEvent,
	BoundaryResult,
	ExtensionAPI,
	TurnEndEvent,
} from "@earendil-works/pi-coding-agent";

interface Boundaries {
	turn_end: TurnEndEvent;
	agent_before_settle: AgentBeforeSettleEvent;
}
type BoundaryHandler<Name extends keyof Boundaries> = (
	event: Boundaries[Name],
) => BoundaryResult | undefined | Promise<BoundaryResult | undefined>;

/** Why we wait for one of Pi's boundaries. */
type Purpose = "end of step" | "asked" | "overflow" | "refusal";
/** Runs an action, and reports what it throws. */
type Guard = <Result>(action: () => Result) => Result | undefined;

/** What has to wait for a later moment of a run. */
export class Agenda {
	readonly #pi: ExtensionAPI;
	readonly #guarded: Guard;
	readonly #changes: (() => void)[] = [];
	readonly #notices: (() => void)[] = [];
	/** What ends each handler given to `watch`. */
	readonly #watchers = new Map<Purpose, () => void>();

	constructor(pi: ExtensionAPI, guarded: Guard) {
		this.#pi = pi;
		this.#guarded = guarded;
	}

	/** Makes a change that the user has asked for once no request is under way. */
	changeLater(change: () => void): void {
		this.#changes.push(change);
	}

	/** Call it before planning a request or a compaction, so that neither overrules the user. */
	makeChanges(): void {
		for (const change of this.#changes.splice(0)) this.#guarded(change);
	}

	/** Tells before the next request, or once Pi is idle. Any sooner, a compaction could wipe it off the screen. */
	tellLater(tell: () => void): void {
		this.#notices.push(tell);
	}

	tellNow(): void {
		for (const tell of this.#notices.splice(0)) this.#guarded(tell);
	}

	/**
	 * Handles the next such event of this run, and no later one. While a handler for one of Pi's boundaries exists, Pi
	 * stops its cache warming. A second handler for the same `purpose` takes the place of the first.
	 */
	watch<Name extends keyof Boundaries>(name: Name, purpose: Purpose, handler: BoundaryHandler<Name>): void {
		this.stopWatching(purpose);
		const on = this.#pi.on as unknown as (name: Name, handler: BoundaryHandler<Name>) => () => void;
		const stop = on(name, (event) => {
			this.stopWatching(purpose);
			return this.#guarded(() => handler(event));
		});
		this.#watchers.set(purpose, stop);
	}

	isWatching(purpose: Purpose): boolean {
		return this.#watchers.has(purpose);
	}

	stopWatching(purpose: Purpose): void {
		this.#watchers.get(purpose)?.();
		this.#watchers.delete(purpose);
	}

	endRun(): void {
		for (const purpose of this.#watchers.keys()) this.stopWatching(purpose);
	}
}
