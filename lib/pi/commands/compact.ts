import { piCanCompact, planCompaction } from "../../core/compaction/plan.ts";
import { isOurCompaction } from "../../core/edits/decision.ts";
import { compactionLine } from "../../ui/status.ts";
import { compactAfterStep } from "../compaction.ts";
import { syncTools } from "../hooks.ts";
import { type Command, requireOn } from "./command.ts";

export const compactCommand: Command = {
	summary: "Compact now into a digest, at no cost",
	async run(session, _argument, ctx) {
		requireOn(session.input());
		if (!ctx.isIdle()) {
			compactAfterStep(session, "asked");
			return "This takes effect before the next request.";
		}
		syncTools(session);
		const input = session.input();
		if (!piCanCompact(input) || planCompaction(input, "asked").do === "nothing") {
			return "There is nothing to compact: all of the conversation is recent.";
		}
		const before = ctx.sessionManager.getLeafId();
		await session.compact("asked");
		const entries = ctx.sessionManager.getBranch();
		const last = entries
			.slice(entries.findIndex(({ id }) => id === before) + 1)
			.find(({ type }) => type === "compaction");
		if (last?.type !== "compaction") throw new Error("Pi did not compact.");
		return isOurCompaction(last) ? compactionLine(session.input(), last) : "Another extension supplied the compaction.";
	},
};
