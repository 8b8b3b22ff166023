import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { short } from "../../core/base/text.ts";
import { type DigestPlan, planAsked, type Unplanned } from "../../core/compaction/plan.ts";
import { isOurCompaction } from "../../core/edits/decision.ts";
import type { PlanInput } from "../../core/pruning/plan-input.ts";
import { compactionLine } from "../../ui/notices.ts";
import { forecast } from "../forecast.ts";
import type { Session } from "../session/session.ts";
import { syncTools } from "../tools/offered-tools.ts";
import { answer, type Command, requireOn } from "./command.ts";

const NOT_IN_A_RUN = "Pi's auto-compaction is off, so nothing can compact within a run. Give the command when it ends.";

function lastCompaction({ ctx }: Session): CompactionEntry | undefined {
	return ctx.sessionManager.getBranch().findLast((entry) => entry.type === "compaction");
}

function tooLittleLine({ profile, size }: PlanInput, why: Unplanned): string {
	const reasons = {
		"all is recent": "a compaction keeps the recent steps, and that is all there is",
		"pi keeps all": `Pi starts no compaction until the messages outside a digest pass ${short(profile.compaction.kept)} tokens, its keepRecentTokens`,
		"no gain": `with a digest, the request would be about as large as its ${short(size())} tokens now`,
	};
	return `There is too little to compact: ${reasons[why]}. Nothing was compacted.`;
}

/** What has come of the command. `before` was the last compaction when it was given. */
function outcome(session: Session, before: CompactionEntry | undefined): string {
	const input = session.input();
	const last = lastCompaction(session);
	if (!last || last === before) {
		const plan = planAsked(input);
		return typeof plan === "string" ? tooLittleLine(input, plan) : "Nothing was compacted.";
	}
	if (!isOurCompaction(last)) return "Pi or another extension wrote the summary.";
	return compactionLine(input, last, "asked", forecast(session));
}

/** Another extension that compacts gets the focus as Pi's instructions. Pi reports a failure itself. */
async function compactNow({ agenda, ctx }: Session, plan: DigestPlan): Promise<void> {
	agenda.leavePlan(plan);
	await new Promise((done) => ctx.compact({ customInstructions: plan.cut.focus, onComplete: done, onError: done }));
	agenda.takePlan();
}

export const compactCommand: Command = {
	takes: "[focus]",
	summary: "Replace old steps with a digest; no model call",
	accepts: /^/,
	async run(session, words, ctx) {
		requireOn(session.input());
		const focus = words.trim() || undefined;
		const before = lastCompaction(session);
		if (!ctx.isIdle()) {
			if (!session.input().profile.compaction.enabled) throw new Error(NOT_IN_A_RUN);
			session.agenda.compactLater({ focus, tell: () => answer(session, () => outcome(session, before)) });
			return "pi-dcp will compact when this step ends.";
		}
		syncTools(session);
		const input = session.input();
		const plan = planAsked(input, focus);
		if (typeof plan === "string") return tooLittleLine(input, plan);
		await compactNow(session, plan);
		return outcome(session, before);
	},
};
