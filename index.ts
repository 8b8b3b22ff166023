import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { ENTRY_TYPE } from "./lib/core/edits/format.ts";
import { Loader } from "./lib/pi/first-use.ts";
import { warn } from "./lib/pi/notify.ts";
import { OFF_FLAG, whyNotLoad } from "./lib/pi/session/conflicts.ts";
import { wrapEmit } from "./lib/pi/session/runner.ts";

export default function piDcp(pi: ExtensionAPI): void {
	const obstacle = whyNotLoad(pi);
	if (obstacle) {
		pi.on("session_start", (_event, ctx) => warn(ctx, obstacle));
		return;
	}

	// The handlers go by their names in lib/pi/pruner.ts.
	const loader = new Loader(pi);
	wrapEmit();
	pi.on("session_start", loader.hook("showStatus"));
	pi.on("session_start", loader.hook("announcePending"));
	pi.on("session_start", loader.hook("completeWithTab"));
	pi.on("session_before_tree", loader.hook("beforeTree"));
	pi.on("session_tree", loader.hook("syncTools"));
	pi.on("session_tree", loader.hook("showStatus"));
	pi.on("session_tree", loader.hook("updateAnnouncement"));
	pi.on("model_select", loader.hook("showStatus"));
	pi.on("model_select", loader.hook("updateAnnouncement"));
	pi.on("session_shutdown", loader.hook("shutDown"));

	// The way of a request.
	pi.on("before_agent_start", loader.hook("syncTools"));
	pi.on("agent_start", loader.hook("endAnnouncement"));
	pi.on("context", loader.hook("pruneRequest"));
	pi.on("context_with_system", loader.hook("removeFolded"));
	pi.on("context_with_system", loader.hook("finishRequest"));
	pi.on("before_provider_request", loader.hook("recordHiddenLast"));
	pi.on("before_provider_request", loader.hook("markRequest"));
	pi.on("message_end", (event) => loader.storeReply(event));
	pi.on("tool_call", loader.hook("checkToolCall"));
	pi.on("agent_end", loader.hook("checkForFailure"));
	pi.on("agent_settled", loader.hook("settle"));
	pi.on("cache_warming_decision", loader.hook("warmAsPiAlone"));

	// The way of a compaction.
	pi.on("message_end", loader.hook("askAfterStep"));
	pi.on("agent_end", loader.hook("askAfterRun"));
	pi.on("session_before_compact", loader.hook("answerCompaction"));
	pi.on("session_compact", loader.hook("afterCompaction"));
	pi.on("session_compact", loader.hook("showStatus"));
	pi.on("session_compact", loader.hook("updateAnnouncement"));
	pi.on("session_compact_failed", loader.hook("afterFailedCompaction"));

	pi.registerFlag(OFF_FLAG, { type: "boolean", description: "Turn pi-dcp off for this run" });
	pi.registerEntryRenderer(ENTRY_TYPE, (entry, { expanded }, theme) => {
		const { loaded } = loader;
		return loaded?.pruner.renderEntry(entry.data, expanded, theme, loaded.session.settings.config);
	});

	// Commands, panels and replay load on first use, which keeps them out of Pi's start.
	const commands = () => import("./lib/pi/commands/dcp.ts");
	pi.registerCommand("dcp", {
		description: "Context pruning: see what it did, and steer it",
		async handler(line, ctx) {
			const { session } = await loader.load(ctx);
			return (await commands()).runDcp(session, line, ctx);
		},
		async getArgumentCompletions(typed) {
			const { loaded } = loader;
			return loaded ? (await commands()).completeDcp(loaded.session, typed) : null;
		},
	});
}
