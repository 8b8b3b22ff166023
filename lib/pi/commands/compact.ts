import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { short } from "../../core/base/text.ts";
import { piCanCompact, planCompaction } from "../../core/compaction/plan.ts";
import { isOurCompaction } from "../../core/edits/decision.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { compactionLine } from "../../ui/notices.ts";
import { compactAfterStep } from "../compaction/compaction.ts";
import { forecast } from "../forecast.ts";
import type { Session } from "../session/session.ts";
import { syncTools } from "../tools/offered-tools.ts";
import { answer, type Command, requireOn } from "./command.ts";

function lastCompaction({ ctx }: Session): CompactionEntry | undefined {
	return ctx.sessionManager.getBranch().findLast((entry) => entry.type === "compaction");
}

/** Undefined where there is enough to compact. */
function whyTooLittle(input: PlanInput): string | undefined {
	if (planCompaction(input, "asked").do === "nothing")
		return "a compaction keeps the recent steps, and that is all there is";
	if (piCanCompact(input)) return undefined;
	return `Pi starts no compaction until the messages outside a digest pass ${short(input.profile.compaction.kept)} tokens, its keepRecentTokens`;
}

/** What has come of the command. `before` was the last compaction when it was given. */
function outcome(session: Session, before: CompactionEntry | undefined): string {
	const last = lastCompaction(session);
	if (!last || last === before) {
		const why = whyTooLittle(session.input());
		return why ? `There is too little to compact: ${why}.` : "Nothing was compacted.";
	}
	if (!isOurCompaction(last)) return "Pi or another extension wrote the summary.";
	return compactionLine(session.input(), last, forecast(session));
}

/** The late answer to a command that was given while Pi was busy. */
function tellOutcome(session: Session, before: CompactionEntry | undefined): void {
	const { agenda, ctx, settings } = session;
	// The command came between two steps, as during the wait for a retry.
	if (agenda.isWatching("asked") && !ctx.isIdle()) {
		agenda.tellLater(() => tellOutcome(session, before));
		return;
	}
	agenda.stopWatching("asked");
	const last = lastCompaction(session);
	// With notices on, each digest within a run is told anyway.
	const isTold = last && last !== before && isOurCompaction(last) && settings.config.pruneNotification !== "off";
	if (!isTold) void answer(session, () => outcome(session, before));
}

export const compactCommand: Command = {
	summary: "Replace old steps with a digest; no model call",
	async run(session, _argument, ctx) {
		requireOn(session.input());
		const before = lastCompaction(session);
		if (ctx.isIdle()) {
			syncTools(session);
			if (!whyTooLittle(session.input())) await session.compact("asked");
			return outcome(session, before);
		}
		compactAfterStep(session, "asked");
		session.agenda.tellLater(() => tellOutcome(session, before));
		return "pi-dcp will compact when this step ends.";
	},
};
