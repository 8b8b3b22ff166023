import type { CacheWarmingDecisionEvent, CacheWarmingDecisionEventResult } from "@earendil-works/pi-coding-agent";
import { isWorthWarming } from "../../core/cost/warming.ts";
import type { Session } from "../session/session.ts";

/** Has Pi keep the cache warm just when it would without us. It goes by the request's size, which we have changed. */
export function warmAsPiAlone(
	session: Session,
	{ action, continuationProbability, missCost }: CacheWarmingDecisionEvent,
): CacheWarmingDecisionEventResult | undefined {
	const { branch, ledger, profile } = session.input();
	if (!ledger.isActive || !branch.savings.alone.hasDiverged) return undefined;
	// After Esc, Pi knows no size, and would not know one without us either.
	if (missCost === 0) return undefined;
	const phase = continuationProbability < 1 ? "idle" : "running";
	const wanted = isWorthWarming(profile, branch.savings.alone.size, phase) ? "warm" : "stop";
	// Pi takes the last answer, so one that changes nothing could only overrule another extension.
	return wanted === action ? undefined : { action: wanted };
}
