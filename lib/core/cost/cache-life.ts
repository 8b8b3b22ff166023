import { type ModelProfile, SHORT_LIFE_MS } from "../model/profile.ts";

/** How long one model's cache entries live. What the replies have shown wins over what is declared. */
export class CacheLife {
	/** The longest pause that an entry has outlived, and the shortest longer one that has emptied the cache. */
	#outlivedMs = 0;
	#lostMs = Infinity;
	/** The last pause, if it emptied the cache although it was within the declared life. That may have had another cause. */
	#doubtedMs = Infinity;

	/** Past a life that is only a guess, the chance fades. */
	chanceOfOutliving({ lifetimeMs, leastLifeMs }: ModelProfile, pauseMs: number): number {
		if (pauseMs >= this.#lostMs) return 0;
		const lifeMs = Math.max(lifetimeMs ?? leastLifeMs, this.#outlivedMs);
		if (pauseMs <= lifeMs) return pauseMs >= this.#doubtedMs ? 0.5 : 1;
		return lifeMs === lifetimeMs ? 0 : lifeMs / (2 * pauseMs);
	}

	noteHit(pauseMs: number): void {
		if (pauseMs <= SHORT_LIFE_MS) return;
		this.#doubtedMs = Infinity;
		this.#outlivedMs = Math.max(this.#outlivedMs, pauseMs);
		if (pauseMs >= this.#lostMs) this.#lostMs = Infinity;
	}

	/** A miss after a short pause has some other cause. Within the declared life, it takes two in a row. */
	noteMiss({ lifetimeMs, leastLifeMs }: ModelProfile, pauseMs: number): void {
		if (pauseMs <= SHORT_LIFE_MS) return;
		const isEarly = pauseMs <= (lifetimeMs ?? leastLifeMs);
		const isStray = isEarly && this.#doubtedMs === Infinity;
		this.#doubtedMs = isEarly ? pauseMs : Infinity;
		if (isStray) return;
		this.#lostMs = Math.min(this.#lostMs, pauseMs);
		if (pauseMs <= this.#outlivedMs) this.#outlivedMs = 0;
	}
}
