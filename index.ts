import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ENTRY_TYPE } from "./lib/core/edits/decision.ts";
import { markRequest } from "./lib/pi/cache/marks.ts";
import { warmAsPiAlone } from "./lib/pi/cache/warming.ts";
import { withTabForDcp } from "./lib/pi/commands/tab.ts";
import { afterCompaction, afterRun, beforeCompaction, watchForOverflow } from "./lib/pi/compaction/compaction.ts";
import { carryPins } from "./lib/pi/compaction/pins.ts";
import { announcePending, endAnnouncement, updateAnnouncement } from "./lib/pi/forecast.ts";
import { warn } from "./lib/pi/notify.ts";
import {
	addOwed,
	checkToolCall,
	followRunner,
	pruneRequest,
	removeFolded,
	settle,
	shutDown,
} from "./lib/pi/request/hooks.ts";
import { retryRefused, storeReply } from "./lib/pi/request/replies.ts";
import { OFF_FLAG, whyNotLoad } from "./lib/pi/session/conflicts.ts";
import { watchRunners } from "./lib/pi/session/runner.ts";
import { Session } from "./lib/pi/session/session.ts";
import { syncTools } from "./lib/pi/tools/offered-tools.ts";
import { renderEntry } from "./lib/ui/renderers.ts";

export default function piDcp(pi: ExtensionAPI): void {
	const obstacle = whyNotLoad(pi);
	if (obstacle) {
		pi.on("session_start", (_event, ctx) => warn(ctx, obstacle));
		return;
	}

	// Opened by whichever hook comes first, since a host that embeds Pi may never fire session_start.
	let session: Session | undefined;
	const open = (ctx: ExtensionContext): Session => {
		if (!session) {
			session = new Session(pi, ctx);
			hook(syncTools)(undefined, ctx);
		}
		session.useContext(ctx);
		return session;
	};
	const hook =
		<Event, Result>(handler: (session: Session, event: Event) => Result) =>
		(event: Event, ctx: ExtensionContext): Result | undefined => {
			const opened = open(ctx);
			followRunner(opened, event);
			return opened.guarded(() => handler(opened, event));
		};
	const showStatus = hook((opened) => opened.showStatus());
	const refresh = hook((opened) => {
		opened.showStatus();
		updateAnnouncement(opened);
	});

	watchRunners();
	pi.on("session_start", showStatus);
	pi.on("session_start", hook(announcePending));
	pi.on("session_start", (_event, ctx) => {
		if (ctx.mode === "tui") ctx.ui.addAutocompleteProvider(withTabForDcp);
	});
	pi.on("before_agent_start", hook(syncTools));
	pi.on("agent_start", hook(endAnnouncement));
	pi.on("context", hook(pruneRequest));
	pi.on("context_with_system", removeFolded);
	pi.on("context_with_system", hook(addOwed));
	pi.on("before_provider_request", hook(markRequest));
	pi.on("cache_warming_decision", hook(warmAsPiAlone));
	pi.on("message_end", hook(storeReply));
	pi.on("tool_call", hook(checkToolCall));
	pi.on("session_before_compact", hook(beforeCompaction));
	pi.on("session_compact", hook(afterCompaction));
	pi.on("session_compact", refresh);
	pi.on("turn_start", hook(carryPins));
	pi.on(
		"session_before_tree",
		hook((opened) => {
			opened.catchUp();
			opened.tools.remember();
		}),
	);
	pi.on("session_tree", refresh);
	pi.on("model_select", refresh);
	pi.on("agent_end", hook(retryRefused));
	pi.on("agent_end", hook(watchForOverflow));
	pi.on("agent_settled", hook(afterRun));
	pi.on("agent_settled", hook(carryPins));
	pi.on("agent_settled", hook(settle));
	pi.on("session_shutdown", hook(shutDown));

	pi.registerFlag(OFF_FLAG, { type: "boolean", description: "Turn pi-dcp off for this run" });
	pi.registerEntryRenderer(ENTRY_TYPE, (entry, { expanded }, theme) =>
		renderEntry(entry.data, expanded, theme, session?.settings.config),
	);

	// Commands, panels and replay load on first use, which keeps them out of Pi's start.
	const commands = () => import("./lib/pi/commands/dcp.ts");
	pi.registerCommand("dcp", {
		description: "Context pruning: see what it did, and steer it",
		handler: async (line, ctx) => (await commands()).runDcp(open(ctx), line, ctx),
		getArgumentCompletions: async (typed) => (session ? (await commands()).completeDcp(session, typed) : null),
	});
}
