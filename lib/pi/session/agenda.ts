import type { AgentBeforeSettleEvent, BoundaryResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { DigestPlan } from "../../core/compaction/plan.ts";

/** Runs an action, and reports what it throws. */
type Guard = <Result>(action: () => Result) => Result | undefined;

/** A `/dcp compact` that was given while Pi was busy. */
interface Wish {
	readonly focus: string | undefined;
	/** Tells the user what has come of it. */
	readonly tell: () => void;
}

/** What has to wait for a later moment of a run. */
export class Agenda {
	readonly #pi: ExtensionAPI;
	readonly #guarded: Guard;
	readonly #changes: (() => void)[] = [];
	readonly #notices: (() => void)[] = [];
	#wish?: Wish;
	#plan?: DigestPlan;
	#removeRecovery?: () => void;

	constructor(pi: ExtensionAPI, guarded: Guard) {
		this.#pi = pi;
		this.#guarded = guarded;
	}

	/** Makes a change that the user has asked for once no request is under way, and before anything else is planned. */
	changeLater(change: () => void): void {
		this.#changes.push(change);
	}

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

	get wish(): Wish | undefined {
		return this.#wish;
	}

	compactLater(wish: Wish): void {
		this.#wish = wish;
	}

	/** Pi has compacted, or has had its chance to. */
	endWish(): void {
		if (this.#wish) this.tellLater(this.#wish.tell);
		this.#wish = undefined;
	}

	/** Leaves the plan for a compaction that we bring about. It is taken once, so a `/compact` that interrupts it stays Pi's. */
	leavePlan(plan: DigestPlan): void {
		this.#plan = plan;
	}

	takePlan(): DigestPlan | undefined {
		const plan = this.#plan;
		this.#plan = undefined;
		return plan;
	}

	/** Handles the end of this run, and no later one. While such a handler exists, Pi stops its cache warming. */
	recoverWith(recover: (event: AgentBeforeSettleEvent) => Promise<BoundaryResult | undefined>): void {
		this.#removeRecovery = this.#pi.on("agent_before_settle", (event) => {
			this.callOffRecovery();
			return this.#guarded(() => recover(event));
		});
	}

	callOffRecovery(): void {
		this.#removeRecovery?.();
		this.#removeRecovery = undefined;
	}
}
